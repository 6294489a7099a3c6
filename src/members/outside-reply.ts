import { MAX_PROMPT_BYTES } from "../base/input-limits.ts";
import type { CallPart, Charge, ModelReplied } from "../journal/events.ts";
import { NO_USAGE } from "../journal/events.ts";
import type { OpenMessage } from "../journal/journal.ts";
import { hasOutputRails, openRails, type RailFilter } from "../policy/rails/rails.ts";
import { record, recordRequest, type Task } from "../policy/task.ts";

export type Reported = Partial<Omit<Charge, "message">>;

const NOTHING_KNOWN = { usage: NO_USAGE, cost_usd: 0, unpriced: true };

/**
 * The reply of a remote or coding agent on its way through the output rails. It is recorded as a model's reply with no
 * known price, so that every reader of a run shows it live, and drops it when it is discarded.
 */
export class OutsideReply {
  readonly message: string;
  protected readonly task: Task;
  readonly #open: OpenMessage;
  readonly #gate: RailFilter;
  #isSettled = false;
  #thought = 0;

  constructor(task: Task, model: string) {
    this.task = task;
    this.message = `${task.state.origin.task}#${task.state.requests + 1}`;
    this.#open = recordRequest(task, { message: this.message, model, reserved: NO_USAGE, reserved_usd: 0, bytes: 0 });
    this.#gate = openRails(task, "output");
  }

  #show(kind: "text" | "reasoning", chunk: string): void {
    if (!chunk) return;
    this.#open[kind].push(chunk);
    this.task.run.journal.notify();
  }

  say(chunk: string): void {
    if (chunk) this.#show("text", this.#gate.push(chunk));
  }

  /** For masked text that is no part of the answer. Like a model's reasoning, it is hidden under rails. */
  think(text: string): void {
    this.#thought += text.length;
    if (!hasOutputRails(this.task.member) && this.#thought <= MAX_PROMPT_BYTES) this.#show("reasoning", text);
  }

  /** Gives all that was said, once the rails have passed it. */
  async end(): Promise<string> {
    this.#show("text", await this.#gate.end());
    return this.#open.text.join("");
  }

  #close(): void {
    this.#isSettled = true;
    this.task.run.journal.open.delete(this.message);
  }

  /** For text that needs no rail, or has passed them. */
  settle(text: string, more: Reported & Pick<ModelReplied, "remote"> = {}, calls: CallPart[] = []): void {
    const parts = [{ type: "text", text } as const, ...calls];
    const message = this.message;
    record(this.task, { type: "model.replied", message, ...NOTHING_KNOWN, parts, finish: "stop", ...more });
    this.#close();
  }

  /** With "end", the text so far is the task's partial work. */
  drop(error: string, next: "end" | "lost", reported: Reported = {}): void {
    if (this.#isSettled) return;
    const { message } = this;
    const text = this.#open.text.join("");
    record(this.task, { type: "model.failed", message, ...NOTHING_KNOWN, ...reported, error, text, next });
    this.#close();
  }
}
