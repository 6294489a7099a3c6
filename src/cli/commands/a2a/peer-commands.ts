import { type Command, Option } from "commander";
import { collect, pairs, parseCount } from "../../options.ts";
import type { ListFlags, SendFlags } from "./calls.ts";
import type { PeerFlags } from "./with-peer.ts";

/** A command whose first argument is a peer. */
function peerCommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .argument("<name|url>", "an agent or a department of this project, or the URL of a remote agent or its card")
    .option("--as <agent>", "for a name: the agent that calls, under its own grants and quota")
    .option("--token-env <VAR>", "for a URL: the variable that holds a bearer token for that host");
}

/** All that talks to a peer is loaded only when it is needed. */
const calls = () => import("./calls.ts");

export function addPeerCommands(a2a: Command): void {
  peerCommand(a2a, "card", "print a peer's agent card").action(
    async (target: string, flags: PeerFlags, command: Command) => (await calls()).showCard(command, target, flags),
  );
  peerCommand(a2a, "send", "send a peer a message, and wait for its answer")
    .argument("[text...]", "the message, or - to read it from stdin")
    .option("--stream", "show the work as it comes")
    .addOption(new Option("--async", "print the task's id, and do not wait").conflicts("stream"))
    .option("--input-file <file>", "send this too: .json as data, plain text as text, anything else as a file")
    .option("--attach <file>", "send this as a file; may be repeated", collect)
    .option("--context <id>", "go on with this conversation")
    .option("--task <id>", "answer the question that this task asks")
    .option("--var <name=value>", "a value for a Dept's {vars.name}", pairs(String))
    .option("--message-id <id>", "the message's id, to send it again safely")
    .action(async (target: string, words: string[], flags: SendFlags, command: Command) =>
      (await calls()).send(command, target, words, flags),
    );
  addTasks(a2a);
}

function addTasks(a2a: Command): void {
  const group = a2a.command("tasks").description("look after the tasks that a peer does for you");
  const add = (verb: "get" | "subscribe" | "cancel", description: string): Command =>
    peerCommand(group, verb, description)
      .argument("<id>", "the task's id")
      .action(async (target: string, id: string, flags: PeerFlags & { wait?: boolean }, command: Command) =>
        (await calls()).showTask(command, target, id, flags, flags.wait ? "wait" : verb),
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
