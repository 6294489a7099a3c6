import { MAX_PROMPT_BYTES } from "../../definitions/input-limits.ts";
import type { Charge, RemoteRest } from "../../journal/events.ts";
import type { OpenMessage } from "../../journal/journal.ts";
import { callersOf } from "../../journal/state.ts";
import { type Gate, hasOutputRails, openGate, passRails } from "../../policy/rails.ts";
import { record, type Task } from "../../policy/task.ts";

import type { Update } from "./picture.ts";
import { progressReader } from "./progress.ts";
import { cardUrlOf } from "./reach.ts";

const NO_USAGE = { input_tokens: 0, output_tokens: 0 };

/**
 * A remote agent's reply on its way through the output rails. It is recorded as a model's reply with no known price,
 * so that every reader of a run shows it live, and drops it when it is discarded.
 */
export class Reply {
  readonly #task: Task;
  readonly #charge: Charge;
  readonly #open: OpenMessage;
  readonly #gate: Gate;
  readonly #progressIn: (update: Update) => string;
  /** What the gate has been given. */
  #heard = "";
  /** The peer has changed text that was already shown. */
  #isRewritten = false;
  #isSettled = false;
  #progressed = 0;

  constructor(task: Task) {
    const { run, state, member } = task;
    const message = `${state.origin.task}#${state.requests + 1}`;
    const callers = callersOf(run.state, state);
    record(task, {
      type: "model.requested",
      message,
      agent: member.slug,
      callers: callers.length > 0 ? callers : undefined,
      model: `a2a/${new URL(cardUrlOf(member)).host}`,
      reserved: NO_USAGE,
      reserved_usd: 0,
      bytes: 0,
    });
    this.#task = task;
    this.#charge = { message, usage: NO_USAGE, cost_usd: 0, unpriced: true };
    this.#open = { origin: state.origin, after: run.state.lastId, text: [], reasoning: [] };
    this.#gate = openGate(task, "output");
    this.#progressIn = progressReader(run.secrets);
    run.journal.open.set(message, this.#open);
  }

  #show(kind: "text" | "reasoning", chunk: string): void {
    if (!chunk) return;
    this.#open[kind].push(chunk);
    this.#task.run.journal.notify();
  }

  /** `added` is the end of `text`, when the rest is known to be as it was. */
  hear(text: string, added?: string): void {
    this.#isRewritten ||= added === undefined && !text.startsWith(this.#heard);
    if (this.#isRewritten) return;
    const chunk = added ?? text.slice(this.#heard.length);
    this.#heard = text;
    if (chunk) this.#show("text", this.#gate.push(chunk));
  }

  /** What a peer says of its work is no part of its answer. Like a model's reasoning, it is hidden under rails. */
  progress(update: Update): void {
    const text = this.#progressIn(update);
    this.#progressed += text.length;
    if (hasOutputRails(this.#task.member) || this.#progressed > MAX_PROMPT_BYTES) return;
    this.#show("reasoning", text);
  }

  #settle(): void {
    this.#isSettled = true;
    this.#task.run.journal.open.delete(this.#charge.message);
  }

  async finish(whole: string, remote: RemoteRest): Promise<void> {
    const task = this.#task;
    this.hear(whole);
    if (this.#isRewritten) {
      const text = await passRails(task, "output", whole);
      this.drop("it was rewritten", "lost");
      return new Reply(task).vouch(text, remote);
    }
    this.#show("text", await this.#gate.end());
    this.vouch(this.#open.text.join(""), remote);
  }

  /** For text that needs no rail, or has passed them. */
  vouch(text: string, remote: RemoteRest): void {
    record(this.#task, {
      type: "model.replied",
      ...this.#charge,
      parts: [{ type: "text", text }],
      finish: "stop",
      remote,
    });
    this.#settle();
  }

  /** With "end", the text so far is the task's partial work. */
  drop(error: string, next: "end" | "lost"): void {
    if (this.#isSettled) return;
    record(this.#task, { type: "model.failed", ...this.#charge, error, text: this.#open.text.join(""), next });
    this.#settle();
  }
}
