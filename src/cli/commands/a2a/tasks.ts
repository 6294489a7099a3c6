import type { Command } from "commander";
import { parseCount } from "../../options.ts";
import type { ListFlags } from "./calls.ts";
import { type PeerFlags, peerCommand } from "./peer-flags.ts";

/** All that talks to a peer is loaded only when it is needed. */
const calls = () => import("./calls.ts");

export function addTasks(a2a: Command): void {
  const group = a2a.command("tasks").description("look after the tasks that a peer does for you");
  const add = (verb: "get" | "subscribe" | "cancel", description: string): Command =>
    peerCommand(group, verb, description)
      .argument("<id>", "the task's id")
      .action(async (target: string, id: string, flags: PeerFlags & { wait?: boolean }, command: Command) =>
        (await calls()).showTask(command, [target, id], flags, flags.wait ? "wait" : verb),
      );
  add("get", "show a task").option("--wait", "first wait until it ends, or needs a person");
  peerCommand(group, "list", "list your tasks")
    .option("--context <id>", "only those of this conversation")
    .option("-n, --limit <count>", "at most this many", parseCount)
    .option("--page <token>", "go on from an earlier list")
    .action(async (target: string, flags: ListFlags, command: Command) =>
      (await calls()).listTasks(command, target, flags),
    );
  add("cancel", "cancel a task");
  add("subscribe", "show a task's work as it comes, until it ends or asks a question");
}
