import { createHash } from "node:crypto";
import { refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Team } from "../../definitions/compile/team.ts";
import type { Upload } from "../../engine/files.ts";
import { cancelRun } from "../../engine/handle.ts";
import { blurForDigest } from "../../engine/intake.ts";
import { resumeRun } from "../../engine/resume.ts";
import { checkRequest } from "../../engine/start.ts";
import type { TraceContext } from "../../journal/events.ts";
import { readStart } from "../../policy/ledger.ts";
import { latestAlone } from "../chat/brief.ts";
import { hideCause } from "../scopes/grant.ts";
import { getOwnRun } from "../scopes/scope.ts";
import { answerQuestion, awaitAnswers, findQuestion, listAnswers } from "./answers.ts";
import { type AppChat, findChatRun, findLatestRun, listRuns, type Reply, selectOwn, unlessLate } from "./chat.ts";

const MOST_VERSIONS = 20;
const MOST_WAITING = 20;
const EDIT = "I have edited an earlier message, and take back all that I said from there on. It now reads:\n\n";
/** These are somebody's decision, and no mishap. */
const FINAL = ["denied", "approval_expired", "guardrail"];

export interface UserMessage {
  /** The client's name for it, which an edit keeps. */
  id: string;
  text: string;
  files: Upload[];
  /** What the user did. `send` is also a request that is sent again. */
  action: "send" | "edit" | "regenerate";
  /** The run whose reply the client shows just before it. */
  follows?: string;
  trace?: TraceContext;
}

/** A message, or one of its edits, that has been received before. */
type Version = Reply & { messageId?: string };

/** `place` is the same for a message and its edits. `messageId` begins with it, and differs between them. */
function nameMessage({ context, scope, team }: AppChat, message: UserMessage, reader: Team) {
  const place = sha256(JSON.stringify([scope.getContextId(team, context), message.id]));
  const files = message.files.map(({ name, data }) => [name, createHash("sha256").update(data).digest("hex")]);
  const content = sha256(JSON.stringify([blurForDigest(reader, message.text), files]));
  return { place, messageId: `${place.slice(0, 32)}-${content.slice(0, 32)}` };
}

/** Newest first. A message has either started a run, or answered a question of one of `asking`. */
async function listVersions(chat: AppChat, place: string, asking: string[]): Promise<Version[]> {
  const { store } = chat.scope.worker;
  const started = (await listRuns(chat, { digest: place, limit: MOST_VERSIONS })).map(async ({ run_id }) => {
    return { run: run_id, after: 0, messageId: (await readStart(store, run_id)).request?.message_id };
  });
  const answers = (await Promise.all(asking.map((run) => listAnswers(chat, run)))).flat();
  return [
    ...(await Promise.all(started)),
    ...answers.filter(({ messageId }) => messageId.startsWith(place.slice(0, 32))),
  ];
}

/** Does again what failed in the chat's last run, and nothing that succeeded. */
async function retryIfFailed(chat: AppChat, run: string): Promise<void> {
  const { scope, team } = chat;
  const [last] = await listRuns(chat, { limit: 1 });
  if (last?.run_id !== run || last.status !== "failed" || last.set_aside) return;
  const { reason } = await (await getOwnRun(scope, run)).snapshot();
  if (FINAL.includes(reason?.code ?? "")) return;
  await unlessLate(resumeRun(scope.worker, run, "retry", {})).catch((cause) => hideCause(team, cause));
}

/** A user who writes on has passed over the approvals that they were asked for. What waits for anyone else waits on. */
async function listPassedOver(chat: AppChat): Promise<string[]> {
  const runs: string[] = [];
  for (const { run_id: run } of await listRuns(chat, { status: "waiting", limit: MOST_WAITING })) {
    const open = await chat.scope.worker.store.pendings({ run });
    if (open.length > 0 && (await selectOwn(chat, open)).length === open.length) runs.push(run);
  }
  return runs;
}

/**
 * One message starts one run, or answers one question, however often it is sent. An edit cannot undo what was done, so
 * it is a new message in the same context, under the same caps and record of writes.
 */
export async function sendMessage(chat: AppChat, message: UserMessage): Promise<Reply> {
  const { scope, team, context } = chat;
  if (!message.text.trim() && message.files.length === 0) refuse("The message is empty.", "Write something.");
  const loaded = await scope.loadTeam(team);
  const { place, messageId } = nameMessage(chat, message, loaded.team);
  const latest = await findLatestRun(chat);
  const followed = message.follows === undefined ? undefined : await findChatRun(chat, message.follows);
  if (latest?.status === "working") await awaitAnswers(chat, latest.run_id);
  const asking = new Set([latest, followed].flatMap((row) => row?.run_id ?? []));
  const versions = await listVersions(chat, place, [...asking]);

  // An edit may go back to the words of an earlier one.
  const same = versions.slice(0, message.action === "edit" ? 1 : undefined).find((one) => one.messageId === messageId);
  if (same) {
    if (message.action === "regenerate") await retryIfFailed(chat, same.run);
    return same;
  }
  const isEdit = versions.length > 0;
  if (!isEdit && latest?.status === "waiting" && !latest.moved) {
    const run = latest.run_id;
    const question = await findQuestion(chat, run);
    const { last_event_id: after } = await (await getOwnRun(scope, run)).snapshot();
    // If the run has gone on since it was read, that may have been for this very answer.
    const now = await scope.worker.store.run(run);
    if (now?.status !== "waiting" || now.changed_at !== latest.changed_at) return sendMessage(chat, message);
    if (question) {
      const isTaken = await answerQuestion(chat, question, { ...message, messageId });
      return isTaken ? { run, after } : sendMessage(chat, message);
    }
  }

  const { driver } = loaded.team;
  const takesJson = driver.kind === "graph" && driver.inputSchema !== undefined;
  const { input, files } = latestAlone({ takesJson, latest: message }, isEdit ? EDIT : "");
  const passedOver = await listPassedOver(chat);
  if (passedOver.length > 0) await checkRequest(loaded, input, scope.vars);
  for (const run of passedOver) {
    // A copy of this very request may have just started it.
    if ((await readStart(scope.worker.store, run)).request?.message_id !== messageId)
      await cancelRun(scope.worker, run);
  }
  const key = JSON.stringify([messageId, versions[0]?.run]);
  const request = { via: "app", key, digest: place, message_id: messageId, trace: message.trace } as const;
  return { run: (await scope.startRun(team, input, { context, files }, { request })).id, after: 0 };
}
