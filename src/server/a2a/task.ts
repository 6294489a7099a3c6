import { type Message, Role, StreamResponse, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { V03PushNotificationSerializer } from "@a2a-js/sdk/compat/v0_3/server";
import { TaskNotFoundError } from "@a2a-js/sdk/errors";
import { DeptError, refuse } from "../../base/errors.ts";
import type { RunStatus } from "../../journal/events.ts";
import type { CallerPending, CallerResult } from "../../service/caller-view.ts";
import type { PushRenderer } from "../../service/notifications/push.ts";
import type { Transcript } from "../../service/transcript.ts";
import type { Endpoint, Run } from "../endpoint.ts";
import { listArtifacts, toPart } from "./parts.ts";

/** A run that waits with a question is input-required instead. A2A has no state for stopped work. */
export const STATES: Record<RunStatus, TaskState> = {
  working: TaskState.TASK_STATE_WORKING,
  waiting: TaskState.TASK_STATE_AUTH_REQUIRED,
  completed: TaskState.TASK_STATE_COMPLETED,
  stopped: TaskState.TASK_STATE_FAILED,
  failed: TaskState.TASK_STATE_FAILED,
  canceled: TaskState.TASK_STATE_CANCELED,
};

export interface Detail {
  historyLength?: number;
  includeArtifacts?: boolean;
}

type Ids = Pick<CallerResult, "run_id" | "context_id">;

export async function findTask({ client, team }: Endpoint, id: string): Promise<Run> {
  if (!id) refuse("The task's id is missing.", "Give the id that the task came with.");
  return client.runs.get(id, team).catch((error) => {
    const isMissing = error instanceof DeptError && error.code === "not_found";
    throw isMissing ? new TaskNotFoundError("There is no such task.\nCheck its id.") : error;
  });
}

export function toMessage(role: Role, { run_id, context_id }: Ids, messageId: string, content: unknown): Message {
  const rest = { metadata: undefined, extensions: [], referenceTaskIds: [] };
  return { messageId, taskId: run_id, contextId: context_id, role, parts: [toPart(content)], ...rest };
}

/** The one that a message to the task goes to. A question comes first, as only that is the caller's to settle. */
export function findAwaited({ status, pending }: CallerResult): CallerPending | undefined {
  return status === "waiting" ? (pending.find(({ kind }) => kind === "question") ?? pending[0]) : undefined;
}

function describeWait({ kind, question = "" }: CallerPending): string {
  if (kind === "question") return question;
  const what = {
    approval: "approve an action",
    outcome_unknown: "check whether an action took effect",
    sign_in: "sign in to a service",
  }[kind];
  return `A person on this server's side must ${what}. No message can do that. The task goes on once they have.`;
}

function describeEnd({ reason, degraded, partial }: CallerResult): string | undefined {
  if (degraded) return "This is an answer, but some of the work behind it did not complete.";
  const attached = partial ? " What it had by then is attached, marked as partial." : "";
  return reason ? reason.message + attached : undefined;
}

function toStatus({ result, changedAt }: Transcript): TaskStatus {
  const awaited = findAwaited(result);
  const words = awaited ? describeWait(awaited) : describeEnd(result);
  const id = awaited?.id ?? `${result.run_id}-${result.last_event_id}`;
  return {
    state: awaited?.kind === "question" ? TaskState.TASK_STATE_INPUT_REQUIRED : STATES[result.status],
    message: words === undefined ? undefined : toMessage(Role.ROLE_AGENT, result, id, words),
    timestamp: changedAt,
  };
}

function toHistory({ result, messages }: Transcript): Message[] {
  return messages.map(({ id, from, content }) =>
    toMessage(from === "caller" ? Role.ROLE_USER : Role.ROLE_AGENT, result, id, content),
  );
}

/** Named in camelCase, as all of A2A's JSON is. */
export function toMetadata(result: CallerResult): Record<string, unknown> {
  const { run_id, status, degraded, partial, reason, cost_usd, usage, scripted } = result;
  const { input_tokens, output_tokens, estimated, unpriced } = usage;
  return {
    runId: run_id,
    status,
    degraded,
    partial,
    reason,
    waitingFor: findAwaited(result)?.kind ?? null,
    scripted,
    ...(degraded && { gaps: result.gaps.map(({ code, message }) => ({ code, message })) }),
    costUsd: cost_usd,
    assumedUsd: result.assumed_usd,
    usage: { inputTokens: input_tokens, outputTokens: output_tokens, estimated, unpriced },
  };
}

export function checkDetail({ historyLength = 0 }: Detail): void {
  if (!Number.isInteger(historyLength) || historyLength < 0) {
    refuse("historyLength is not a count.", "Give 0 or more, or leave it out.");
  }
}

export async function toTask(transcript: Transcript, detail: Detail = {}): Promise<Task> {
  const { historyLength = Number.POSITIVE_INFINITY, includeArtifacts = true } = detail;
  const { result } = transcript;
  return {
    id: result.run_id,
    contextId: result.context_id,
    status: toStatus(transcript),
    artifacts: includeArtifacts ? await listArtifacts(transcript) : [],
    history: historyLength === 0 ? [] : toHistory(transcript).slice(-historyLength),
    metadata: toMetadata(result),
  };
}

/** A notification holds the whole task but for its history. */
export const renderPush: PushRenderer = async (transcript, version) => {
  const update: StreamResponse = { payload: { $case: "task", value: await toTask(transcript, { historyLength: 0 }) } };
  if (version === "0.3") return new V03PushNotificationSerializer().serialize(update);
  return { body: JSON.stringify(StreamResponse.toJSON(update)), contentType: "application/a2a+json" };
};
