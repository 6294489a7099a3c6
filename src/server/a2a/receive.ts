import { type Message, Role, type SendMessageRequest } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { DeptError, refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import type { Run } from "../../engine/run.ts";
import type { TraceContext } from "../../journal/events.ts";
import { hasEnded } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { Subscriber } from "../../journal/subscription-store.ts";
import type { Caller } from "../../service/caller.ts";
import { requireTaken } from "./media.ts";
import { filesIn, inputIn, textIn } from "./parts.ts";
import { addSubscriber, subscriberFor } from "./push-configs.ts";
import { awaitedIn, checkDetail, findTask, historyOf, type Standing, standingOf } from "./task.ts";

const MAX_ID_LENGTH = 256;

function checkedMessage({ message }: SendMessageRequest): Message {
  if (!message?.parts.length) refuse("There is no message, or it has no parts.", "Send at least one part.");
  if (!message.messageId || message.messageId.length > MAX_ID_LENGTH) {
    refuse(
      "The messageId is missing or too long.",
      `Give each message its own, of at most ${MAX_ID_LENGTH} characters.`,
    );
  }
  if (message.role !== Role.ROLE_USER) refuse("The message's role is not the user's.", "Send it as the user.");
  return message;
}

/** Whether each value is text is checked where the run starts. */
function varsIn({ metadata, message }: SendMessageRequest): Record<string, string> {
  const given = [message?.metadata?.vars ?? {}, metadata?.vars ?? {}];
  if (!given.every(isRecord)) refuse("metadata.vars is not an object.", "Give each var's name and its text.");
  return { ...given[0], ...given[1] } as Record<string, string>;
}

/** Why a run cannot be driven here is the operator's to hear, so it travels only as the error's cause. */
export async function comeToRest(run: Run): Promise<void> {
  await run.result().catch((cause) => {
    const error = new DeptError("unavailable", `The task ${run.id} cannot go on just now.`, "Ask for it again later.");
    throw Object.assign(error, { cause });
  });
}

/** An answer is mail before it is an event. Until it is one, a repeat of it cannot be told from a new message. */
async function standingWithAnswers(caller: Caller, run: Run): Promise<Standing> {
  const standing = await standingOf(caller, run);
  const { result, events } = standing;
  const isInMail = [...fold(events).pendings.values()].some(
    ({ pending, decision }) =>
      pending.kind === "question" && !decision && !result.pending.some(({ id }) => id === pending.id),
  );
  if (!isInMail) return standing;
  for await (const { type } of caller.events(run, { after: result.last_event_id }))
    if (type === "pending.closed") break;
  return standingOf(caller, run);
}

async function goOnWith(caller: Caller, run: Run, message: Message, subscribers: Subscriber[]): Promise<void> {
  const { messageId, contextId } = message;
  const isRepeat = (standing: Standing): boolean =>
    historyOf(standing).some((earlier) => earlier.role === Role.ROLE_USER && earlier.messageId === messageId);
  const standing = await standingWithAnswers(caller, run);
  const { result } = standing;
  if (contextId && contextId !== result.context_id) {
    refuse("That task belongs to another context.", "Give the task's own contextId, or none.");
  }
  if (isRepeat(standing)) return;
  const awaited = awaitedIn(result);
  if (!awaited) {
    const cause = hasEnded(result.status) ? "The task has ended." : "The task is at work, and has asked nothing.";
    throw new UnsupportedOperationError(`${cause}\nTo go on with the conversation, send its contextId and no taskId.`);
  }
  if (awaited.kind === "question" && filesIn(message).length > 0) {
    throw new ContentTypeNotSupportedError("An answer cannot carry a file.\nAnswer with text or data.");
  }
  const text = textIn(message);
  for (const subscriber of subscribers) await addSubscriber(caller.worker, run.id, subscriber);
  try {
    await caller.decide(awaited.id, { verdict: "answered", text, message_id: messageId });
  } catch (error) {
    const code = error instanceof DeptError && error.code;
    // The refusal is on record. Taking that in wakes the run for a moment, which is no news to the caller.
    if (code === "forbidden" && awaited.kind !== "question") return comeToRest(run);
    if (code !== "conflict") throw error;
    if (isRepeat(await standingWithAnswers(caller, run))) return;
    throw new UnsupportedOperationError("The question has just been settled.\nGet the task to see how it stands.");
  }
}

/** Starts a task with the message, or gives it to the task that it names. A message seen before does neither. */
export async function receive(
  caller: Caller,
  target: string,
  request: SendMessageRequest,
  version: string,
  trace?: TraceContext,
): Promise<Run> {
  const message = checkedMessage(request);
  const { messageId, taskId, contextId } = message;
  checkDetail(request.configuration ?? {});
  const config = request.configuration?.taskPushNotificationConfig;
  const subscribers = config ? [subscriberFor(caller.worker, config, version)] : [];
  if (taskId) {
    const run = await findTask(caller, target, taskId);
    await goOnWith(caller, run, message, subscribers);
    return run;
  }
  const files = filesIn(message);
  await requireTaken(caller.worker, target, files);
  return caller.start(target, inputIn(message), {
    request: { via: "a2a", key: messageId, message_id: messageId, trace },
    context: contextId || undefined,
    vars: varsIn(request),
    files,
    subscribers,
  });
}
