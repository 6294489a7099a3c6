import { DeptError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { cleanTaskText } from "../../engine/intake.ts";
import type { Run } from "../../engine/run.ts";
import { fold } from "../../journal/fold.ts";
import { contextNameOf } from "../../service/caller-view.ts";
import { latestAlone, wholeChat } from "./brief.ts";
import type { Chat } from "./chat.ts";
import { contextOf, digestOf, referredRun, retriedRun } from "./history.ts";
import { findLineage } from "./origin.ts";

/** The run whose rest is the reply to a request. */
export interface Engagement {
  run: Run;
  /** The last event from before this request. */
  after?: number;
  /** The message did no more than ask how the run stands. */
  isLook?: boolean;
}

async function start(chat: Chat, context: string | undefined, lead?: string): Promise<Engagement> {
  const { caller, name, scope } = chat;
  const { input, files } = context === undefined ? wholeChat(chat) : latestAlone(chat, lead);
  const run = await caller.start(name, input, {
    files,
    context: context ?? newId(scope),
    vars: context === undefined ? chat.vars : chat.fixedVars,
    lineage: await findLineage(chat, context),
    request: { via: "chat", key: chat.idempotencyKey, digest: digestOf(chat, chat.turns), trace: chat.trace },
  });
  return { run };
}

/** False when the question is no longer open. */
async function answer({ caller, latest }: Chat, question: string): Promise<boolean> {
  if (latest.files.length > 0) {
    throw new DeptError(
      "usage",
      "The answer to a question cannot carry a file.",
      "Answer in words, and send it after.",
    );
  }
  try {
    await caller.decide(question, { verdict: "answered", text: latest.text });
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
async function comeBack(chat: Chat, run: Run, question: string | undefined): Promise<Engagement> {
  const { caller, latest, turns } = chat;
  const state = fold(await caller.worker.store.read(run.id));
  const { pendings, lastId: after } = state;
  const asked = question === undefined ? undefined : pendings.get(question);
  if (asked?.pending.kind !== "question") return { run, after, isLook: true };
  const { pending, decision } = asked;
  if (!decision) return { run, after, isLook: !(await answer(chat, pending.id)) };
  if (decision.by !== caller.name) return { run, after, isLook: true };
  if (decision.text === (await cleanTaskText(caller.worker, state, asked.task, latest.text))) return { run, after };
  const isEdit = turns[turns.indexOf(latest) - 1]?.role !== "user";
  const lead = isEdit ? `I change my answer to the question "${pending.question}" to this:\n\n` : "";
  return start(chat, contextNameOf(run.contextId), lead);
}

/** Starts a run only for a message that is neither a retry, nor an answer, nor a look at a run that waited. */
export async function engage(chat: Chat): Promise<Engagement> {
  const retried = chat.isRetry && chat.idempotencyKey === undefined ? await retriedRun(chat) : undefined;
  if (retried) return { run: retried };
  const referred = await referredRun(chat, chat.turns);
  return referred ? comeBack(chat, referred.view, referred.question) : start(chat, await contextOf(chat));
}
