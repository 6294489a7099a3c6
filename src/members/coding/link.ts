import type { Socket } from "node:net";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type AnyMessage,
  type ClientConnection,
  client,
  MessageTooLargeError,
  ndJsonStream,
  type PromptResponse,
  RequestError,
  type RequestPermissionRequest,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import { unlessAborted } from "../../base/abort.ts";
import { NumberQuoter } from "../../base/exact-numbers.ts";
import { isRecord } from "../../base/input-limits.ts";
import { JsonCount, MAX_MESSAGE_VALUES } from "../../base/json-count.ts";
import type { Secrets } from "../../net/secrets.ts";
import { captureStderr, type Program } from "../../policy/programs.ts";

const MAX_MESSAGE_MIB = 8;
const MAX_OUTPUT_MIB = 128;
/** How long a program has to end by itself, once its input or its output is closed. */
const EXIT_MS = 1000;

const USED: unknown[] = ["agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "usage_update"];

/** The library prints a complaint for each kind of update that is newer than itself, so it is given only those in use. */
function dropUnusedUpdates(): TransformStream<AnyMessage, AnyMessage> {
  return new TransformStream({
    transform(message, controller) {
      const params = "method" in message && message.method === "session/update" && message.params;
      const update = isRecord(params) && params.update;
      if (!isRecord(update) || USED.includes(update.sessionUpdate)) controller.enqueue(message);
    },
  });
}

export interface Asking extends RequestPermissionRequest {
  /** Only ever for this once. Where the program offers no such choice, it is told that the request is canceled. */
  answer(choice?: "allow_once" | "reject_once"): void;
}

export type Heard =
  | { type: "update"; update: SessionUpdate }
  | { type: "asking"; asking: Asking }
  | { type: "stopped"; response: PromptResponse }
  | { type: "error"; error: RequestError }
  | { type: "gone" };

/**
 * A coding agent's program, with all that it says in one queue. It knows no task, so it can outlast a run's code.
 * The program is offered no files and no terminal: it uses its own.
 */
export class Link {
  readonly #program: Program;
  readonly #connection: ClientConnection;
  readonly #queue: Heard[] = [];
  readonly #stderr: () => string;
  #wake = (): void => {};
  #excess?: string;
  #line = new JsonCount();

  constructor(program: Program, secrets: Secrets) {
    this.#program = program;
    this.#stderr = captureStderr(program, secrets);
    const { stdin, stdout } = program.child;
    const output = this.#bounded(stdout);
    const stream = ndJsonStream(Writable.toWeb(stdin), output, { maxMessageBytes: MAX_MESSAGE_MIB * 2 ** 20 });
    this.#connection = client({ name: "dept" })
      .onNotification("session/update", ({ params: { update } }) => this.#put({ type: "update", update }))
      .onRequest("session/request_permission", async ({ params }) => {
        const kind = await new Promise((answer) => this.#put({ type: "asking", asking: { ...params, answer } }));
        const optionId = params.options.find((option) => option.kind === kind)?.optionId;
        return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
      })
      .connect({ ...stream, readable: stream.readable.pipeThrough(dropUnusedUpdates()) });
    this.#connection.closed.then(() => this.#put({ type: "gone" }));
    // Something that it started outside its group may hold its output open.
    program.child.once("exit", () => setTimeout(() => this.#connection.close(), EXIT_MS).unref());
  }

  #bounded(stdout: AsyncIterable<Buffer>): ReadableStream<Uint8Array> {
    const chunks = stdout[Symbol.asyncIterator]();
    const quoter = new NumberQuoter();
    let bytes = 0;
    return new ReadableStream({
      pull: async (controller) => {
        const { done, value } = await chunks.next();
        bytes += done ? 0 : value.length;
        if (bytes > MAX_OUTPUT_MIB * 2 ** 20) this.#excess = `it wrote more than ${MAX_OUTPUT_MIB} MiB`;
        if (!done && this.#crowds(value)) this.#excess = `it sent a message of more than ${MAX_MESSAGE_VALUES} values`;
        if (done) controller.close();
        // After a mere close, the library would parse the line that was begun.
        else if (this.#excess) controller.error(new Error(this.#excess));
        else controller.enqueue(quoter.addBytes(value));
      },
    });
  }

  /** Whether these bytes take a message past its limit of values. */
  #crowds(bytes: Buffer): boolean {
    const parts = bytes.toString("latin1").split("\n");
    return parts.some((part, at) => {
      if (at > 0) this.#line = new JsonCount();
      return this.#line.add(part).values > MAX_MESSAGE_VALUES;
    });
  }

  /** The library hands a response over sooner than the updates before it, so what ends a turn is queued a moment late. */
  #put(heard: Heard): void {
    const put = (): void => {
      this.#queue.push(heard);
      this.#wake();
    };
    if (heard.type === "update" || heard.type === "asking") put();
    else setImmediate(put);
  }

  get agent(): ClientConnection["agent"] {
    return this.#connection.agent;
  }

  get isOpen(): boolean {
    return !this.#connection.signal.aborted;
  }

  /** The end of the turn comes through `next`. */
  expect(turn: Promise<PromptResponse>): void {
    turn.then(
      (response) => this.#put({ type: "stopped", response }),
      (error) => error instanceof RequestError && this.#put({ type: "error", error }),
    );
  }

  async next(signal: AbortSignal): Promise<Heard> {
    signal.throwIfAborted();
    while (this.#queue.length === 0) await unlessAborted(new Promise<void>((wake) => (this.#wake = wake)), signal);
    return this.#queue.shift() as Heard;
  }

  /** Takes all that is queued. */
  drain(): Heard[] {
    return this.#queue.splice(0);
  }

  /** While false, the program does not keep Dept's own process alive. */
  set isAwaited(isAwaited: boolean) {
    const { child } = this.#program;
    for (const handle of [child, ...(child.stdio as unknown as Socket[])]) handle[isAwaited ? "ref" : "unref"]();
  }

  /** Ends the program and all that it started. With `isPolite`, it first has a moment to save its session. */
  async close(isPolite = false): Promise<void> {
    const { child, ended, kill } = this.#program;
    this.isAwaited = true;
    if (isPolite) {
      child.stdin.end();
      await Promise.race([ended, sleep(EXIT_MS, undefined, { ref: false })]);
    }
    this.#connection.close();
    kill();
    await ended;
  }

  /** Says why the connection has ended, and ends the program too. */
  async causeOfEnd(): Promise<string> {
    const isTooLarge = this.#connection.signal.reason instanceof MessageTooLargeError;
    const excess = isTooLarge ? `it sent a message larger than ${MAX_MESSAGE_MIB} MiB` : this.#excess;
    await this.close(!excess);
    const { code, signal } = await this.#program.ended;
    return this.withStderr(excess ?? (signal ? `it was ended by ${signal}` : `it ended with status ${code}`));
  }

  withStderr(cause: string): string {
    const said = this.#stderr();
    return said ? `${cause}. The end of its stderr: ${said}` : `${cause}.`;
  }
}
