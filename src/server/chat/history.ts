import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Run } from "../../engine/run.ts";
import type { RunRow } from "../../journal/store.ts";
import { readStart } from "../../policy/ledger.ts";
import { contextNameOf, resultForCaller } from "../../service/caller-view.ts";
import type { Chat } from "./chat.ts";
import { isNote, type Turn } from "./messages.ts";
import { type Reference, referenceIn, replyOf } from "./reply.ts";

/** Of the runs that were asked the very same, how many are compared with the reply. */
const MOST_COMPARED = 8;
/** A client retries within seconds, so a run that came to rest longer ago was another request's. */
const RETRY_MS = 60_000;

export function digestWithNotes({ scope }: Chat, turns: Turn[]): string {
  return sha256([scope, ...turns.map(({ digest }) => digest)].join());
}

/** A run is found by this. It leaves the system messages out, since a client may put the time in them. */
export function digestOf(chat: Chat, turns: Turn[]): string {
  return digestWithNotes(
    chat,
    turns.filter((turn) => !isNote(turn)),
  );
}

const isInScope = ({ scope }: Chat, context: string): boolean => contextNameOf(context).startsWith(scope);

/** Newest first, whatever their system messages. A run of format 1 is found by the digest of all its messages. */
export async function runsStartedOn(chat: Chat, turns: Turn[]): Promise<RunRow[]> {
  const { caller, name } = chat;
  const found = [...new Set([digestOf(chat, turns), digestWithNotes(chat, turns)])].map(async (digest) =>
    caller.worker.store.runs(await caller.own({ names: [name], digest, limit: MOST_COMPARED })),
  );
  return (await Promise.all(found)).flat();
}

export async function runsStartedExactlyOn(chat: Chat, turns: Turn[]): Promise<RunRow[]> {
  const runs = await runsStartedOn(chat, turns);
  const starts = await Promise.all(runs.map(({ run_id }) => readStart(chat.caller.worker.store, run_id)));
  const wanted = digestWithNotes(chat, turns);
  return runs.filter((_run, at) => (starts[at]?.chat?.with_notes ?? starts[at]?.request?.digest) === wanted);
}

/** The run that an earlier attempt at this request started. */
export async function retriedRun(chat: Chat): Promise<Run | undefined> {
  for (const { run_id, status, changed_at } of await runsStartedExactlyOn(chat, chat.turns)) {
    if (status === "working" || Date.now() - Date.parse(changed_at) < RETRY_MS) return chat.caller.get(run_id);
  }
  return undefined;
}

/** The run that the last reply among `turns` left unfinished. Anyone else's is the same as none. */
export async function referredRun(chat: Chat, turns: Turn[]): Promise<(Reference & { view: Run }) | undefined> {
  const reference = referenceIn(turns.findLast(({ role }) => role === "assistant")?.text ?? "");
  if (!reference) return undefined;
  const view = await chat.caller.get(reference.run, chat.name).catch((error) => {
    if (error instanceof DeptError && error.code === "not_found") return undefined;
    throw error;
  });
  return view && isInScope(chat, view.contextId) ? { ...reference, view } : undefined;
}

/** With no reply in the history, the run must have given none: it failed, or the user stopped it. */
async function endsWith({ caller, baseUrl }: Chat, run: Run, reply: Turn | undefined): Promise<boolean> {
  const [last] = await caller.worker.store.runs({ context: run.contextId, limit: 1 });
  if (last?.run_id !== run.id) return false;
  if (!reply) return last.status === "failed" || last.status === "canceled";
  return replyOf(resultForCaller(await run.snapshot()), baseUrl).trim() === reply.text.trim();
}

/** The name of the context that holds just the turns before the latest. After an edit or a regenerate there is none. */
export async function contextOf(chat: Chat): Promise<string | undefined> {
  const before = chat.turns.slice(0, -1);
  if (chat.turns.at(-1) !== chat.latest || !before.some(({ role }) => role === "user")) return undefined;
  const reply = before.at(-1)?.role === "assistant" ? before.pop() : undefined;
  const { view } = (await referredRun(chat, before)) ?? {};
  if (view && (await endsWith(chat, view, reply))) return contextNameOf(view.contextId);
  for (const { run_id, context_id } of await runsStartedExactlyOn(chat, before)) {
    if (await endsWith(chat, await chat.caller.get(run_id), reply)) return contextNameOf(context_id);
  }
  return undefined;
}

/** The context that answered the message before the latest, though it may have gone on since. */
export async function findPredecessor(chat: Chat): Promise<string | undefined> {
  const before = chat.turns.slice(0, chat.turns.indexOf(chat.latest));
  const referred = await referredRun(chat, before);
  if (referred) return referred.view.contextId;
  const asked = before.findLastIndex(({ role }) => role === "user");
  if (asked === -1) return undefined;
  const runs = await runsStartedOn(chat, before.slice(0, asked + 1));
  const reply = before.findLast(({ role }) => role === "assistant")?.text.trim();
  for (const { run_id, context_id } of runs) {
    const result = resultForCaller(await (await chat.caller.get(run_id)).snapshot());
    if (replyOf(result, chat.baseUrl).trim() === reply) return context_id;
  }
  // With another reply and no `user`, it is another person's conversation.
  return chat.isAnonymous ? undefined : runs[0]?.context_id;
}
