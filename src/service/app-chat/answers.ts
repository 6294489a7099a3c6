import { refuse } from "../../base/errors.ts";
import type { JournalEvent } from "../../journal/events.ts";
import { decideOwnPending, getOwnRun } from "../scopes/scope.ts";
import { type AppChat, type Reply, selectOwn, unlessLate } from "./chat.ts";

/** A message of the user's that answered a question, and the reply that it got. */
export interface Answer extends Reply {
  messageId: string;
}

/** An answer's reply begins where the run had come to rest. */
export async function listAnswers({ scope }: AppChat, run: string): Promise<Answer[]> {
  let after = 0;
  return (await scope.worker.store.readAllOutlined(run)).flatMap((event: JournalEvent) => {
    if (event.type === "run.waiting") after = event.id;
    const messageId = event.type === "pending.closed" && event.decision.message_id;
    return messageId ? [{ run, after, messageId }] : [];
  });
}

/** An answer is in the run's inbox before it is an event. Until then, a repeat of it would pass for a new message. */
export async function awaitAnswers({ scope }: AppChat, run: string): Promise<void> {
  const { store } = scope.worker;
  const events = await store.readAllOutlined(run);
  const unread = new Set<string>();
  for (const event of events) {
    if (event.type === "pending.opened" && event.pending.kind === "question") unread.add(event.pending.id);
    if (event.type === "pending.closed") unread.delete(event.pending_id);
  }
  if (unread.size === 0) return;
  for (const { id } of await store.pendings({ run })) unread.delete(id);
  if (unread.size === 0) return;
  for await (const event of (await getOwnRun(scope, run)).events({ after: events.at(-1)?.id })) {
    if (event.type === "pending.closed") return;
  }
}

/** The question that the user was asked as the run came to rest. */
export async function findQuestion(chat: AppChat, run: string): Promise<string | undefined> {
  const open = await chat.scope.worker.store.pendings({ run });
  return (await selectOwn(chat, open)).find(({ kind }) => kind === "question")?.id;
}

/** False when the question has just been settled. */
export function answerQuestion(
  { scope }: AppChat,
  question: string,
  { text, files, messageId }: { text: string; files: unknown[]; messageId: string },
): Promise<boolean> {
  if (files.length > 0) refuse("The answer to a question cannot carry a file.", "Answer in words, and send it after.");
  return unlessLate(decideOwnPending(scope, question, { verdict: "answered", text, message_id: messageId }));
}
