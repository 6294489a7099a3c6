import { randomUUID } from "node:crypto";
import { ListTasksRequest } from "@a2a-js/sdk";
import type { Command } from "commander";
import {
  follow,
  followAfterSend,
  lookUp,
  retryRead,
  sendAndRead,
  type Watcher,
} from "../../../members/remote/follow.ts";
import type { Connected, OutgoingMessage } from "../../../members/remote/peer.ts";
import { PeerError } from "../../../members/remote/peer-error.ts";
import { TaskTracker, toUpdate } from "../../../members/remote/task-tracker.ts";
import { EXIT } from "../../exit-codes.ts";
import { exactJson, note, oneLine, print, printJson } from "../../output.ts";
import { printTable } from "../../table.ts";
import { readParts } from "./message-parts.ts";
import { getExitCode, getStatus, TaskView } from "./show-task.ts";
import { type PeerFlags, UNENDING, withPeer } from "./with-peer.ts";

export interface SendFlags extends PeerFlags {
  stream?: boolean;
  async?: boolean;
  inputFile?: string;
  attach?: string[];
  context?: string;
  task?: string;
  var?: Record<string, string>;
  messageId?: string;
}

export interface ListFlags extends PeerFlags {
  context?: string;
  limit?: number;
  page?: string;
}

export function showCard(command: Command, target: string, flags: PeerFlags): Promise<void> {
  return withPeer(command, target, flags, async (link) => print(exactJson(await link.card(), 2)));
}

async function cancelTask({ peer }: Connected, tracker: TaskTracker): Promise<void> {
  const request = { tenant: "", id: tracker.taskId, metadata: undefined };
  tracker.apply(toUpdate(await retryRead(UNENDING, (signal) => peer.cancelTask(request, { signal }), 1)));
}

/** For a message to a task that exists. The question that it answers must not be taken for a new one. */
async function trackExistingTask(connected: Connected, id: string): Promise<TaskTracker> {
  const before = new TaskTracker(id);
  const after = { tracker: new TaskTracker(id) };
  const onUpdate: Watcher["onUpdate"] = (_added, update) => {
    if (before.rest !== "input_required") return;
    after.tracker = new TaskTracker(id, before.mark);
    after.tracker.apply(update);
  };
  await lookUp(connected, { tracker: before, signal: UNENDING, onUpdate });
  return after.tracker;
}

/** A message is sent once. What may have become of one whose answer was lost is for the user to judge. */
async function sendOnce(connected: Connected, message: OutgoingMessage, watcher: Watcher): Promise<void> {
  let isAnswered = false;
  const onUpdate: Watcher["onUpdate"] = (added, update) => {
    isAnswered = true;
    return watcher.onUpdate(added, update);
  };
  const error = await sendAndRead(connected, message, { ...watcher, onUpdate });
  if (isAnswered) return;
  if (error && !error.circumstances.isOutcomeUnknown) throw error;
  const remedy = `A peer that knows a repeat will not do the work twice if you send it with --message-id ${message.messageId}.`;
  throw new PeerError(`${oneLine(error?.message ?? "no answer came", 300)}.\nThe message may have arrived. ${remedy}`);
}

export async function send(command: Command, target: string, words: string[], flags: SendFlags): Promise<void> {
  const parts = await readParts(words, flags.inputFile, flags.attach);
  await withPeer(command, target, flags, async (link) => {
    const connected = await link.connect(flags.async);
    const tracker = flags.task ? await trackExistingTask(connected, flags.task) : new TaskTracker();
    const message = {
      parts,
      messageId: flags.messageId ?? randomUUID(),
      taskId: flags.task,
      contextId: flags.context ?? (tracker.contextId || undefined),
      metadata: flags.var && { vars: flags.var },
    };
    const view = new TaskView(link, tracker, flags.stream);
    const interrupt = new AbortController();
    const stop = (): void => interrupt.abort();
    const watcher = { tracker, signal: interrupt.signal, stopsWhenHeld: true, onUpdate: view.onUpdate };
    process.once("SIGINT", stop);
    try {
      await sendOnce({ ...connected, streams: connected.streams && !flags.async }, message, watcher);
      if (!flags.async) await followAfterSend(connected, watcher);
    } catch (error) {
      if (tracker.taskId && !flags.task && !interrupt.signal.aborted) note(oneLine(`The task is ${tracker.taskId}.`));
      if (!interrupt.signal.aborted || !tracker.taskId) throw error;
      await cancelTask(connected, tracker);
    } finally {
      process.off("SIGINT", stop);
    }
    if (flags.async && !link.json && tracker.taskId) return print(oneLine(tracker.taskId));
    view.report();
    process.exitCode = flags.async ? EXIT.completed : getExitCode(tracker);
  });
}

type How = "get" | "wait" | "subscribe" | "cancel";

/** "wait" ends at any wait for a person. "subscribe" shows the work, and stays through a wait for an authorisation. */
export function showTask(command: Command, target: string, id: string, flags: PeerFlags, how: How): Promise<void> {
  return withPeer(command, target, flags, async (link) => {
    const connected = await link.connect();
    const tracker = new TaskTracker(id);
    const view = new TaskView(link, tracker, how === "subscribe");
    const watcher = { tracker, signal: UNENDING, stopsWhenHeld: how === "wait", onUpdate: view.onUpdate };
    if (how === "cancel") await cancelTask(connected, tracker);
    else await (how === "get" ? lookUp : follow)(connected, watcher);
    view.report();
    if (how === "wait" || how === "subscribe") process.exitCode = getExitCode(tracker);
  });
}

export function listTasks(command: Command, target: string, flags: ListFlags): Promise<void> {
  return withPeer(command, target, flags, async (link) => {
    const { peer } = await link.connect();
    const { context: contextId, limit: pageSize, page: pageToken } = flags;
    const request = ListTasksRequest.fromJSON({ contextId, pageSize, pageToken });
    const page = await retryRead(UNENDING, (signal) => peer.listTasks(request, { signal }), 1);
    const tasks = page.tasks.map((task) => {
      const tracker = new TaskTracker();
      tracker.apply(toUpdate(task));
      const at = task.status?.timestamp ?? null;
      return { task_id: task.id, context_id: task.contextId, status: getStatus(tracker), at };
    });
    if (link.json) return printJson({ tasks, next_page: page.nextPageToken || null });
    const rows = tasks.map(({ task_id, status, context_id, at }) => [task_id, status, context_id, at ?? ""]);
    await printTable(["TASK", "STATUS", "CONTEXT", "CHANGED"], rows, "There are no tasks.");
    if (page.nextPageToken) note(oneLine(`There are more. Go on with --page ${page.nextPageToken}`));
  });
}
