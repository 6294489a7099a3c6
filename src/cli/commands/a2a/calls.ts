import { randomUUID } from "node:crypto";
import { ListTasksRequest } from "@a2a-js/sdk";
import type { Command } from "commander";
import { deliver, follow, followOn, lookUp, patiently, type Watcher } from "../../../members/remote/follow.ts";
import type { Connected, Letter } from "../../../members/remote/peer.ts";
import { PeerError } from "../../../members/remote/peer-error.ts";
import { Picture, updateOf } from "../../../members/remote/picture.ts";
import { EXIT } from "../../exit-codes.ts";
import { exactJson, note, oneLine, print, printJson } from "../../output.ts";
import { table } from "../../table.ts";
import { partsFrom } from "./message-parts.ts";
import type { PeerFlags } from "./peer-flags.ts";
import { exitCodeOf, statusOf, TaskView } from "./show-task.ts";
import { UNENDING, withPeer } from "./with-peer.ts";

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
  return withPeer(command, target, flags, async (line) => print(exactJson(await line.card(), 2)));
}

async function cancelIn({ peer }: Connected, picture: Picture): Promise<void> {
  const request = { tenant: "", id: picture.taskId, metadata: undefined };
  picture.apply(updateOf(await patiently(UNENDING, (signal) => peer.cancelTask(request, { signal }), 1)));
}

/** For a message to a task that exists. The question that it answers must not be taken for a new one. */
async function pictureBefore(connected: Connected, id: string): Promise<Picture> {
  const before = new Picture(id);
  const after = { picture: new Picture(id) };
  const onUpdate: Watcher["onUpdate"] = (_added, update) => {
    if (before.rest !== "input_required") return;
    after.picture = new Picture(id, before.mark);
    after.picture.apply(update);
  };
  await lookUp(connected, { picture: before, signal: UNENDING, onUpdate });
  return after.picture;
}

/** A message is sent once. What may have become of one whose answer was lost is for the user to judge. */
async function sendOnce(connected: Connected, letter: Letter, watcher: Watcher): Promise<void> {
  let isAnswered = false;
  const onUpdate: Watcher["onUpdate"] = (added, update) => {
    isAnswered = true;
    return watcher.onUpdate(added, update);
  };
  const error = await deliver(connected, letter, { ...watcher, onUpdate });
  if (isAnswered) return;
  if (error && !error.circumstances.inDoubt) throw error;
  const remedy = `A peer that knows a repeat will not do the work twice if you send it with --message-id ${letter.messageId}.`;
  throw new PeerError(`${oneLine(error?.message ?? "no answer came", 300)}.\nThe message may have arrived. ${remedy}`);
}

export async function send(command: Command, target: string, words: string[], flags: SendFlags): Promise<void> {
  const parts = await partsFrom(words, flags.inputFile, flags.attach);
  await withPeer(command, target, flags, async (line) => {
    const connected = await line.connect(flags.async);
    const picture = flags.task ? await pictureBefore(connected, flags.task) : new Picture();
    const letter = {
      parts,
      messageId: flags.messageId ?? randomUUID(),
      taskId: flags.task,
      contextId: flags.context ?? (picture.contextId || undefined),
      metadata: flags.var && { vars: flags.var },
    };
    const view = new TaskView(line, picture, flags.stream);
    const interrupt = new AbortController();
    const stop = (): void => interrupt.abort();
    const watcher = { picture, signal: interrupt.signal, stopsWhenHeld: true, onUpdate: view.onUpdate };
    process.once("SIGINT", stop);
    try {
      await sendOnce({ ...connected, streams: connected.streams && !flags.async }, letter, watcher);
      if (!flags.async) await followOn(connected, watcher);
    } catch (error) {
      if (picture.taskId && !flags.task && !interrupt.signal.aborted) note(oneLine(`The task is ${picture.taskId}.`));
      if (!interrupt.signal.aborted || !picture.taskId) throw error;
      await cancelIn(connected, picture);
    } finally {
      process.off("SIGINT", stop);
    }
    if (flags.async && !line.json && picture.taskId) return print(oneLine(picture.taskId));
    view.report();
    process.exitCode = flags.async ? EXIT.completed : exitCodeOf(picture);
  });
}

/** "wait" ends at any wait for a person. "subscribe" shows the work, and stays through a wait for an authorisation. */
export function showTask(
  command: Command,
  [target, id]: [string, string],
  flags: PeerFlags,
  how: "get" | "wait" | "subscribe" | "cancel",
): Promise<void> {
  return withPeer(command, target, flags, async (line) => {
    const connected = await line.connect();
    const picture = new Picture(id);
    const view = new TaskView(line, picture, how === "subscribe");
    const watcher = { picture, signal: UNENDING, stopsWhenHeld: how === "wait", onUpdate: view.onUpdate };
    if (how === "cancel") await cancelIn(connected, picture);
    else await (how === "get" ? lookUp : follow)(connected, watcher);
    view.report();
    if (how === "wait" || how === "subscribe") process.exitCode = exitCodeOf(picture);
  });
}

export function listTasks(command: Command, target: string, flags: ListFlags): Promise<void> {
  return withPeer(command, target, flags, async (line) => {
    const { peer } = await line.connect();
    const request = ListTasksRequest.fromJSON({
      contextId: flags.context,
      pageSize: flags.limit,
      pageToken: flags.page,
    });
    const page = await patiently(UNENDING, (signal) => peer.listTasks(request, { signal }), 1);
    const tasks = page.tasks.map((task) => {
      const picture = new Picture();
      picture.apply(updateOf(task));
      return {
        task_id: task.id,
        context_id: task.contextId,
        status: statusOf(picture),
        at: task.status?.timestamp ?? null,
      };
    });
    if (line.json) return printJson({ tasks, next_page: page.nextPageToken || null });
    const rows = tasks.map(({ task_id, status, context_id, at }) => [task_id, status, context_id, at ?? ""]);
    print(rows.length > 0 ? await table(["TASK", "STATUS", "CONTEXT", "CHANGED"], rows) : "There are no tasks.");
    if (page.nextPageToken) note(oneLine(`There are more. Go on with --page ${page.nextPageToken}`));
  });
}
