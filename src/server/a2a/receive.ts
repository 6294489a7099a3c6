import { type Message, Role, type SendMessageRequest } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { DeptError, refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { hasEnded } from "../../journal/events.ts";
import type { PushConfig } from "../../service/notifications/push-config.ts";
import type { Transcript } from "../../service/transcript.ts";
import type { Endpoint, Run } from "../endpoint.ts";
import { requireReadable } from "./media.ts";
import { readFiles, readInput, readText } from "./parts.ts";
import { checkDetail, findAwaited, findTask } from "./task.ts";

const MAX_ID_LENGTH = 256;

function checkedMessage({ message }: SendMessageRequest): Message {
  if (!message?.parts.length) refuse("There is no message, or it has no parts.", "Send at least one part.");
  if (!message.messageId || message.messageId.length > MAX_ID_LENGTH) {
    const remedy = `Give each message its own, of at most ${MAX_ID_LENGTH} characters.`;
    refuse("The messageId is missing or too long.", remedy);
  }
  if (message.role !== Role.ROLE_USER) refuse("The message's role is not the user's.", "Send it as the user.");
  return message;
}

/** Whether each value is text is checked where the run starts. */
function readVars({ metadata, message }: SendMessageRequest): Record<string, string> {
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

async function continueTask({ client }: Endpoint, run: Run, message: Message, push?: PushConfig): Promise<void> {
  const { messageId, contextId } = message;
  const readTranscript = (): Promise<Transcript> => client.runs.transcript(run.id, { withAnswers: true });
  const isRepeat = ({ messages }: Transcript): boolean =>
    messages.some(({ from, id }) => from === "caller" && id === messageId);
  const transcript = await readTranscript();
  const { result } = transcript;
  if (contextId && contextId !== result.context_id) {
    refuse("That task belongs to another context.", "Give the task's own contextId, or none.");
  }
  if (isRepeat(transcript)) return;
  const awaited = findAwaited(result);
  if (!awaited) {
    const cause = hasEnded(result.status) ? "The task has ended." : "The task is at work, and has asked nothing.";
    throw new UnsupportedOperationError(`${cause}\nTo go on with the conversation, send its contextId and no taskId.`);
  }
  if (awaited.kind === "question" && readFiles(message).length > 0) {
    throw new ContentTypeNotSupportedError("An answer cannot carry a file.\nAnswer with text or data.");
  }
  const text = readText(message);
  if (push) await client.subscriptions.add(run.id, push);
  try {
    await client.pendings.decide(awaited.id, { verdict: "answered", text, via: "a2a", message_id: messageId });
  } catch (error) {
    const code = error instanceof DeptError && error.code;
    // The refusal is on record. Taking that in wakes the run for a moment, and the caller need not hear of that.
    if (code === "forbidden" && awaited.kind !== "question") return comeToRest(run);
    if (code !== "conflict") throw error;
    if (isRepeat(await readTranscript())) return;
    throw new UnsupportedOperationError("The question has just been settled.\nGet the task to see how it stands.");
  }
}

/** Starts a task with the message, or gives it to the task that it names. A message seen before does neither. */
export async function receive(endpoint: Endpoint, request: SendMessageRequest, version: string): Promise<Run> {
  const message = checkedMessage(request);
  const { messageId, taskId, contextId } = message;
  checkDetail(request.configuration ?? {});
  const config = request.configuration?.taskPushNotificationConfig;
  const push = config && { ...config, version };
  if (taskId) {
    const run = await findTask(endpoint, taskId);
    await continueTask(endpoint, run, message, push);
    return run;
  }
  const { service, client, team, trace } = endpoint;
  const files = readFiles(message);
  await requireReadable(service, team, files);
  const options = { context: contextId || undefined, vars: readVars(request), files };
  const delivery = { via: "a2a", key: messageId, message_id: messageId, trace, push } as const;
  return client.runs.start(team, readInput(message), options, delivery);
}
