import { DeptError, refuse } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { findLikelyPerson } from "../../definitions/people.ts";
import { cleanTaskText } from "../../engine/intake.ts";
import { fold } from "../../journal/fold.ts";
import { decideOwnPending, getOwnRun, type Scope, type View, type VisibleRun } from "../scopes/scope.ts";
import { latestAlone, wholeChat } from "./brief.ts";
import { type Chat, type ChatRequest, readChat } from "./chat.ts";
import { digestTurns, findContext, findReferredRun, findRetriedRun } from "./history.ts";
import { findLineage } from "./lineage.ts";
import type { Reference } from "./reply.ts";

/** The run whose result is the reply to a request. */
export interface ChatRun<V extends View> {
  run: VisibleRun<V>;
  /** The last event from before this request. */
  after?: number;
  /** The message did no more than ask how the run stands. */
  isLook?: boolean;
}

async function start<V extends View>(chat: Chat<V>, context: string | undefined, lead?: string): Promise<ChatRun<V>> {
  const { scope, team, prefix, idempotencyKey: key, trace } = chat;
  const { input, files } = context === undefined ? wholeChat(chat) : latestAlone(chat, lead);
  const vars = context === undefined ? chat.vars : chat.fixedVars;
  const options = { files, context: context ?? newId(prefix), vars };
  const run = await scope.startRun(team, input, options, {
    // Anyone can write `user`, but it only ever keeps a person from deciding.
    startedBy: chat.user ? findLikelyPerson(scope.worker.project.catalog.project.value.people, chat.user) : undefined,
    lineage: await findLineage(chat, context),
    request: { via: "chat", key, digest: digestTurns(chat, chat.turns), trace },
  });
  return { run: scope.show.run(run) };
}

/** False when the question is no longer open. */
async function answer({ scope, latest }: Chat, question: string): Promise<boolean> {
  if (latest.files.length > 0)
    refuse("The answer to a question cannot carry a file.", "Answer in words, and send it after.");
  try {
    await decideOwnPending(scope, question, { verdict: "answered", text: latest.text, via: "chat" });
    return true;
  } catch (error) {
    if (error instanceof DeptError && error.code === "conflict") return false;
    throw error;
  }
}

/**
 * An answer that is sent again gets the same run. Other words, as after an edit, cannot take the first back, so they
 * are a follow-up in the same context, where the team sees what it has already done.
 */
async function returnToRun<V extends View>(chat: Chat<V>, { run: id, question }: Reference): Promise<ChatRun<V>> {
  const { scope, latest, turns } = chat;
  const run = await getOwnRun(scope, id);
  const state = fold(await scope.worker.store.readAllOutlined(id));
  const { pendings, lastId: after } = state;
  const asked = question === undefined ? undefined : pendings.get(question);
  if (asked?.pending.kind !== "question") return { run, after, isLook: true };
  const { pending, decision } = asked;
  if (!decision) return { run, after, isLook: !(await answer(chat, pending.id)) };
  if (decision.by !== scope.name) return { run, after, isLook: true };
  if (decision.text === (await cleanTaskText(scope.worker, state, asked.task, latest.text))) return { run, after };
  const isEdit = turns[turns.indexOf(latest) - 1]?.role !== "user";
  const lead = isEdit ? `I change my answer to the question "${pending.question}" to this:\n\n` : "";
  return start(chat, run.contextId, lead);
}

export async function sendChat<V extends View>(scope: Scope<V>, request: ChatRequest): Promise<ChatRun<V>> {
  await scope.admit(request.team);
  const chat = await readChat(scope, request);
  const retried = chat.isRetry && chat.idempotencyKey === undefined ? await findRetriedRun(chat) : undefined;
  if (retried) return { run: await getOwnRun(scope, retried) };
  const referred = await findReferredRun(chat, chat.turns);
  return referred ? returnToRun(chat, referred) : start(chat, await findContext(chat));
}
