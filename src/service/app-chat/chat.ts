import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { requireDecider } from "../../engine/deciders.ts";
import type { Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { RunState } from "../../journal/state.ts";
import type { RunQuery, RunRow } from "../../journal/store.ts";
import type { Scope } from "../scopes/scope.ts";

/** A conversation whose client names it and its messages. Its history is the store's, and never the client's. */
export interface AppChat {
  scope: Scope;
  team: string;
  /** The name of its context. */
  context: string;
}

/** What the team says to one message: a run's events from after the one with the id `after`. */
export interface Reply {
  run: string;
  after: number;
}

export function openChat(scope: Scope, team: string, id: string): AppChat {
  return { scope, team, context: `chat-${sha256(id).slice(0, 24)}` };
}

export function listRuns({ scope, team, context }: AppChat, query: Omit<RunQuery, "context">): Promise<RunRow[]> {
  return scope.worker.store.runs({ ...query, context: scope.getContextId(team, context) });
}

/** A run of another chat is the same as none, even if that chat is this user's. */
export async function findChatRun({ scope, team, context }: AppChat, id: string): Promise<RunRow | undefined> {
  const row = await scope.worker.store.run(id);
  return row && scope.owns(row) && row.context_id === scope.getContextId(team, context) ? row : undefined;
}

/** A run that a person has just let go on comes before a newer one that is over. */
export async function findLatestRun(chat: AppChat): Promise<RunRow | undefined> {
  const [working] = await listRuns(chat, { status: "working", limit: 1 });
  return working ?? (await listRuns(chat, { byChange: true, limit: 1 }))[0];
}

export async function readState({ scope }: AppChat, run: string): Promise<RunState> {
  return fold(await scope.worker.store.readAllOutlined(run));
}

/** Throws what deciding it would, for who is asking. */
export async function requireOwnDecision({ scope }: AppChat, pending: Pending): Promise<void> {
  await scope.admitDecision(pending.id);
  await requireDecider(scope.worker, pending, scope).catch((error) => {
    // Its words name the staff and the files.
    throw isForbidden(error) ? new DeptError("forbidden", "Someone else must decide this.", "Wait for them.") : error;
  });
}

const isForbidden = (error: unknown): boolean => error instanceof DeptError && error.code === "forbidden";

/** Those that the chat's user may decide. */
export async function selectOwn(chat: AppChat, pendings: Pending[]): Promise<Pending[]> {
  const own: Pending[] = [];
  for (const pending of pendings) {
    await requireOwnDecision(chat, pending).then(
      () => own.push(pending),
      (error) => isForbidden(error) || Promise.reject(error),
    );
  }
  return own;
}

/** Gives false in place of the error that says that another request or person came first. */
export function unlessLate(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    (error) => (error instanceof DeptError && error.code === "conflict" ? false : Promise.reject(error)),
  );
}
