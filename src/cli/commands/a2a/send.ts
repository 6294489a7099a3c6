import { type Command, Option } from "commander";
import { collect, pairs } from "../../options.ts";
import type { SendFlags } from "./calls.ts";
import { type PeerFlags, peerCommand } from "./peer-flags.ts";

/** All that talks to a peer is loaded only when it is needed. */
const calls = () => import("./calls.ts");

export function addCard(a2a: Command): void {
  peerCommand(a2a, "card", "print a peer's agent card").action(
    async (target: string, flags: PeerFlags, command: Command) => (await calls()).showCard(command, target, flags),
  );
}

export function addSend(a2a: Command): void {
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
}
