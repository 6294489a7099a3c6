import type { ServerContext } from "@modelcontextprotocol/server";
import type { CallerEvent } from "../../service/caller-view.ts";

const EVERY_MS = 500;
/** It is said again even with no news, for clients whose timeout starts afresh at each notification. */
const REPEAT_MS = 5000;
const MOST_NAMED = 5;

/**
 * Tells a client who is at work. It holds only the present state and sends one notification at a time, so a client
 * that stops reading just misses some.
 */
export class Progress {
  readonly #run: string;
  readonly #request: ServerContext["mcpReq"];
  readonly #timer?: NodeJS.Timeout;
  /** By task. */
  readonly #doing = new Map<string | null, string>();
  #sent = { progress: 0, message: "", at: 0 };
  #isSending = false;

  constructor(run: string, request: ServerContext["mcpReq"]) {
    this.#run = run;
    this.#request = request;
    const token = request._meta?.progressToken;
    if (token === undefined) return;
    this.#timer = setInterval(() => this.#send(token), EVERY_MS);
    // At once, so that a client which loses its connection has the run's id to come back with.
    this.#send(token);
  }

  see({ type, task, member, tool }: CallerEvent): void {
    if (type === "task.ended") this.#doing.delete(task);
    else if (type === "tool.started") this.#doing.set(task, `${member} calls ${tool}`);
    else if (type === "pending.opened") this.#doing.set(task, `${member} waits for a person`);
    else if (type === "task.started" || type === "tool.ended") this.#doing.set(task, `${member} is at work`);
  }

  end(): void {
    clearInterval(this.#timer);
  }

  async #send(progressToken: string | number): Promise<void> {
    const doing = [...new Set(this.#doing.values())].slice(-MOST_NAMED);
    const message = `${doing.join(", ") || "At work"} (${this.#run})`;
    if (this.#isSending || (message === this.#sent.message && Date.now() - this.#sent.at < REPEAT_MS)) return;
    const progress = this.#sent.progress + 1;
    this.#sent = { progress, message, at: Date.now() };
    this.#isSending = true;
    const params = { progressToken, progress, message };
    // It fails only when the connection has gone, which the call learns of by its signal.
    await this.#request.notify({ method: "notifications/progress", params }).catch(() => {});
    this.#isSending = false;
  }
}
