import { formatOutput } from "../../members/answer.ts";
import type { ReplyEvent } from "../../service/app-chat/follow.ts";
import type { OpenReply } from "../../service/app-chat/operations.ts";
import type { CallerResult } from "../../service/caller-view.ts";
import { describeShortfall, describeWait, failureText } from "../../service/chat/reply.ts";
import { type Chunk, Parts } from "./parts.ts";
import { nameReply, type Shown } from "./request.ts";

export const UNFINISHED = "The work is not finished yet. It goes on, so reconnect in a moment.";

type Rest = Extract<ReplyEvent, { type: "rest" }>;

/** The message's metadata. The client sends `last_event_id` back, so that it is told nothing twice. */
function describeRun({ run_id, status, degraded, scripted, last_event_id }: CallerResult): Chunk {
  return { type: "message-metadata", messageMetadata: { dept: { run_id, status, degraded, scripted, last_event_id } } };
}

function* showFiles({ files }: CallerResult, filesUrl: string): Iterable<Chunk> {
  for (const file of files) {
    const url = "id" in file ? `${filesUrl}/${file.id}` : file.url;
    // A remote agent chooses its own links.
    if ("id" in file || /^https?:\/\//i.test(url)) {
      yield { type: "file", url, mediaType: file.media_type, providerMetadata: { dept: { name: file.name } } };
    }
  }
}

/** What Dept has to say goes in text parts, so that a page which shows nothing else is still honest. */
function* sayEnding(parts: Parts, { result, question, others }: Rest, filesUrl: string): Iterable<Chunk> {
  const { status } = result;
  if (status === "waiting") {
    if (others.length > 0) yield* parts.say(describeWait(others), "waiting");
    if (question !== undefined) yield* parts.say(question);
  } else if (status === "canceled") yield* parts.say(failureText(result), status);
  else if (status === "completed" || status === "stopped") {
    const answer = formatOutput(result.output);
    if (answer.trim() && answer.trim() !== parts.lastText.trim()) yield* parts.say(answer);
    yield* showFiles(result, filesUrl);
    const shortfall = describeShortfall(result);
    if (shortfall) yield* parts.say(shortfall, result.degraded ? "degraded" : status);
  }
}

function* finish(parts: Parts, rest: Rest, isNews: boolean, filesUrl: string): Iterable<Chunk> {
  const { result, approvals } = rest;
  const { status } = result;
  yield* parts.endTexts();
  if (status !== "working" && status !== "waiting") yield* parts.endTools();
  if (isNews) yield* sayEnding(parts, rest, filesUrl);
  yield* parts.ask(approvals);
  yield describeRun(result);
  if (status === "working" || status === "failed") {
    yield { type: "error", errorText: status === "failed" ? failureText(result) : UNFINISHED };
    return;
  }
  const reasons = { completed: "stop", stopped: "length", canceled: "other", waiting: "other" };
  yield { type: "finish", finishReason: approvals.length > 0 ? "tool-calls" : reasons[status] };
}

/** A reply as an AI SDK UI message stream. With `shown`, it adds to a message that the client has. */
export async function* streamReply(
  reply: OpenReply,
  shown: Shown | undefined,
  filesUrl: string,
  signal: AbortSignal,
): AsyncIterable<Chunk> {
  const parts = new Parts(reply.run, shown ?? { tools: new Map(), responses: [] });
  const messageMetadata = { dept: { run_id: reply.run, status: "working" } };
  yield { type: "start", messageId: shown?.id ?? nameReply(reply), messageMetadata };
  for await (const event of reply.follow(signal)) {
    if (event.type === "rest") yield* finish(parts, event, event.result.last_event_id > reply.after, filesUrl);
    else yield* parts.show(event);
    if ("id" in event) yield { type: "message-metadata", messageMetadata: { dept: { last_event_id: event.id } } };
  }
}
