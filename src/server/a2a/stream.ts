import { Role, type StreamResponse, type Task, TaskState } from "@a2a-js/sdk";
import { UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { DeptError } from "../../base/errors.ts";
import { hasEnded, type Outcome } from "../../journal/events.ts";
import type { CallerEvent } from "../../service/caller-view.ts";
import type { Endpoint, Run } from "../endpoint.ts";
import { toMessage, toTask } from "./task.ts";

export interface Following {
  historyLength?: number;
  /** A subscriber stays through the wait that it finds, and through any wait that is not for its own answer. */
  isSubscriber: boolean;
  /** Ends the stream, and not the run. */
  signal?: AbortSignal;
}

function describeEvent(event: CallerEvent): string | undefined {
  const { member } = event;
  switch (event.type) {
    case "text.delta":
      return event.text as string;
    case "task.started":
      return `${member} has started.`;
    case "tool.started":
      return `${member} is using ${event.tool}.`;
    case "model.failed":
      return event.next === "end" ? undefined : `A reply of ${member} was cut off, and is discarded.`;
    case "task.ended":
      return `${member}: ${(event.outcome as Outcome).status}.`;
    default:
      return undefined;
  }
}

function statusUpdate({ id, contextId }: Task, status: Task["status"], metadata: Task["metadata"]): StreamResponse {
  return { payload: { $case: "statusUpdate", value: { taskId: id, contextId, status, metadata } } };
}

/** No reply is known to be the answer until the run has ended, so all that members write is only a status. */
function toProgress(task: Task, event: CallerEvent): StreamResponse | undefined {
  const words = describeEvent(event);
  if (words === undefined) return undefined;
  const { type, member, parent, message: reply, offset } = event;
  const id = `${task.id}-${event.id ?? `${reply}-${offset}`}`;
  const message = toMessage(Role.ROLE_AGENT, { run_id: task.id, context_id: task.contextId }, id, words);
  const timestamp = new Date((event.at as number | undefined) ?? Date.now()).toISOString();
  const metadata = { event: type, member, task: event.task, parent, reply, offset };
  return statusUpdate(task, { state: TaskState.TASK_STATE_WORKING, message, timestamp }, metadata);
}

function* listFinalUpdates(task: Task): Iterable<StreamResponse> {
  for (const artifact of task.artifacts) {
    const ids = { taskId: task.id, contextId: task.contextId };
    const value = { ...ids, artifact, append: false, lastChunk: true, metadata: undefined };
    yield { payload: { $case: "artifactUpdate", value } };
  }
  yield statusUpdate(task, task.status, task.metadata);
}

/** A stream lasts long, so it keeps none of the journal. */
async function look({ client }: Endpoint, run: Run, historyLength: number | undefined) {
  const transcript = await client.runs.transcript(run.id);
  const { status, last_event_id: lastId } = transcript.result;
  const task = await toTask(transcript, { historyLength });
  return { task, status, lastId, changedAt: transcript.changedAt };
}

/** The task, then its members' progress, then its artifacts and the status in which it has come to rest. */
export async function* streamTask(endpoint: Endpoint, run: Run, how: Following): AsyncGenerator<StreamResponse, void> {
  const { historyLength, isSubscriber, signal } = how;
  let { task, status, changedAt, lastId: after } = await look(endpoint, run, historyLength);
  if (isSubscriber && hasEnded(status)) throw new UnsupportedOperationError("The task has ended.\nGet it instead.");
  yield { payload: { $case: "task", value: task } };
  if (status !== "working" && !isSubscriber) {
    yield statusUpdate(task, task.status, task.metadata);
    return;
  }
  /** The id of the status message that the client saw last, when that told of a wait. */
  let told = task.status?.message?.messageId;
  for (;;) {
    if (status === "waiting") await endpoint.client.runs.waitForChange(run.id, changedAt, signal);
    for await (const event of run.events({ after, signal })) {
      after = event.id ?? after;
      const progress = toProgress(task, event);
      if (!progress) continue;
      told = undefined;
      yield progress;
    }
    if (signal?.aborted) return;
    ({ task, status, changedAt } = await look(endpoint, run, 0));
    if (hasEnded(status)) return yield* listFinalUpdates(task);
    if (status === "waiting" && task.status?.message?.messageId !== told) {
      told = task.status?.message?.messageId;
      yield* listFinalUpdates(task);
      if (!isSubscriber || task.status?.state === TaskState.TASK_STATE_INPUT_REQUIRED) return;
    }
    if (endpoint.service.isStopping) throw new DeptError("unavailable", "The server is stopping.", "Subscribe again.");
  }
}
