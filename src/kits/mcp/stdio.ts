import { deserializeMessage, type JSONRPCMessage, serializeMessage } from "@modelcontextprotocol/client";
import { quoteLongNumbers } from "../../base/exact-numbers.ts";
import { hasTooManyValues } from "../../base/json-count.ts";
import type { Secrets } from "../../net/secrets.ts";
import { captureStderr, type Program } from "../../policy/programs.ts";
import { atMost, MAX_ANSWER_BYTES, McpFault, type McpLink, tooCrowded, tooMuch } from "./link.ts";

const GRACE_MS = 400;

/** A server's process, with a message on each line. The SDK's own transport would let it outlive a killed Dept. */
export class StdioLink implements McpLink {
  onmessage?: McpLink["onmessage"];
  onclose?: McpLink["onclose"];
  fault?: McpFault;
  stderr?: () => string;
  readonly #prepare: () => Promise<() => Program>;
  readonly #secrets: Secrets;
  readonly #awaited = new Set<unknown>();
  #program?: Program;
  #ending?: Promise<void>;
  #line = "";
  #bytesSinceAnswer = 0;

  constructor(prepare: () => Promise<() => Program>, secrets: Secrets) {
    this.#prepare = prepare;
    this.#secrets = secrets;
  }

  async start(): Promise<void> {
    const launch = await this.#prepare();
    if (this.#ending) throw new McpFault("was ended");
    const program = launch();
    const { child, ended } = program;
    this.#program = program;
    this.stderr = captureStderr(program, this.#secrets);
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    // Something that it started in a group of its own may hold its pipes open.
    child.once("exit", () => atMost(GRACE_MS, ended).then(program.kill));
    void ended.then(({ code, signal }) => {
      const how = signal ? `was ended by ${signal}` : `exited with status ${code}`;
      const what = code === 127 ? `${how}, which means that a program was not found` : how;
      this.fault ??= new McpFault(what, { isLost: true, isRetryable: true });
      this.onclose?.();
    });
  }

  #read(text: string): void {
    const [first = "", ...rest] = text.split("\n");
    this.#bytesSinceAnswer += Buffer.byteLength(text);
    this.#line += first;
    for (const next of rest) {
      // Many servers print a banner or a log among their messages.
      if (this.#line.trimStart().startsWith("{") && this.#line.includes("jsonrpc")) this.#deliver(this.#line.trim());
      this.#line = next;
    }
    if (this.#bytesSinceAnswer > MAX_ANSWER_BYTES) this.#refuse(tooMuch());
  }

  #refuse(fault: McpFault): void {
    this.fault ??= fault;
    this.#program?.kill();
  }

  #deliver(line: string): void {
    if (hasTooManyValues(line)) {
      this.#refuse(tooCrowded());
      return;
    }
    try {
      // The bounds in a list of tools must stay numbers.
      const message = deserializeMessage(line.includes('"structuredContent"') ? quoteLongNumbers(line) : line);
      if (!("method" in message) && this.#awaited.delete(message.id)) this.#bytesSinceAnswer = 0;
      this.onmessage?.(message);
    } catch {
      // It was not a message after all. If it was meant as an answer, its call runs out of time.
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if ("method" in message && "id" in message) this.#awaited.add(message.id);
    this.#program?.child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    return this.end();
  }

  end(): Promise<void> {
    this.#ending ??= this.#program ? stop(this.#program) : Promise.resolve();
    return this.#ending;
  }
}

/** In the protocol's order, so that a server can tidy up. */
async function stop({ child, ended, terminate, kill }: Program): Promise<void> {
  for (const ask of [() => child.stdin.end(), terminate, kill]) {
    ask();
    await atMost(GRACE_MS, ended);
  }
}
