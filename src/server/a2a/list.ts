import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState } from "@a2a-js/sdk";
import { DeptError, refuse } from "../../base/errors.ts";
import type { RunStatus } from "../../journal/events.ts";
import type { RunSearch } from "../../service/operations/runs.ts";
import type { Endpoint } from "../endpoint.ts";
import { checkDetail, STATES, toTask } from "./task.ts";

const DEFAULT_PAGE = 50;
const MAX_PAGE = 100;
/** A page ends early once its files come to this, so that one request cannot make the server hold a hundred tasks' files. */
const MAX_PAGE_BYTES = 16 * 2 ** 20;

function inState(state: TaskState): Pick<RunSearch, "status" | "hasQuestion"> {
  if (!state) return {};
  if (state === TaskState.UNRECOGNIZED) refuse("That is not a task's state.", "Give one such as TASK_STATE_WORKING.");
  if (state === TaskState.TASK_STATE_INPUT_REQUIRED) return { status: "waiting", hasQuestion: true };
  if (state === TaskState.TASK_STATE_AUTH_REQUIRED) return { status: "waiting", hasQuestion: false };
  return { status: (Object.keys(STATES) as RunStatus[]).filter((status) => STATES[status] === state) };
}

function parseTime(timestamp: string): number {
  const time = /^\d{4}-\d\d-\d\dT/.test(timestamp) ? Date.parse(timestamp) : Number.NaN;
  return Number.isNaN(time) ? refuse("statusTimestampAfter is not a time.", "Write it as 2026-01-31T09:00:00Z.") : time;
}

const refuseToken = (): never => refuse("That is not a page token.", "Give the nextPageToken of the page before.");

/** A token is the last task of the page before, and its time then: it may have changed and moved to the front since. */
function parsePageToken(token: string): Pick<RunSearch, "before" | "changedUntil"> {
  if (!token) return {};
  const [, before, time] = /^(\w+)-(\d{1,15})$/.exec(token) ?? refuseToken();
  return { before, changedUntil: Number(time) };
}

/** The latest change first. */
export async function listTasks({ client, team }: Endpoint, request: ListTasksRequest): Promise<ListTasksResponse> {
  const { contextId, pageToken, statusTimestampAfter, historyLength } = request;
  const { pageSize = DEFAULT_PAGE, includeArtifacts = false } = request;
  checkDetail(request);
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > MAX_PAGE) {
    refuse("pageSize is out of range.", `Give 1 to ${MAX_PAGE}.`);
  }
  await client.catalog.admit(team);
  const search = {
    name: team,
    context: contextId || undefined,
    changedSince: statusTimestampAfter ? parseTime(statusTimestampAfter) : undefined,
    limit: pageSize + 1,
    ...inState(request.status),
    ...parsePageToken(pageToken),
  };
  const { changes: rows, total: totalSize } = await client.runs.listChanges(search).catch((error) => {
    if (!(error instanceof DeptError && error.code === "not_found")) throw error;
    return refuseToken();
  });

  const tasks: Task[] = [];
  let bytes = 0;
  for (const { run_id } of rows.slice(0, pageSize)) {
    const transcript = await client.runs.transcript(run_id);
    tasks.push(await toTask(transcript, { historyLength, includeArtifacts }));
    for (const file of includeArtifacts ? transcript.result.files : []) bytes += "size" in file ? file.size : 0;
    if (bytes >= MAX_PAGE_BYTES) break;
  }
  const last = rows.length > tasks.length ? rows[tasks.length - 1] : undefined;
  return { tasks, pageSize, totalSize, nextPageToken: last ? `${last.run_id}-${Date.parse(last.changed_at)}` : "" };
}
