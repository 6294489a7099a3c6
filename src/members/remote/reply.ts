import type { RemoteRest } from "../../journal/events.ts";
import { passRails } from "../../policy/rails/rails.ts";
import type { Task } from "../../policy/task.ts";
import { OutsideReply } from "../outside-reply.ts";
import { getCardUrl } from "./connect.ts";
import { createProgressReader } from "./progress.ts";
import type { Update } from "./task-tracker.ts";

/** A remote agent's reply. Unlike a model, a peer may change text that it has already sent. */
export class RemoteReply extends OutsideReply {
  readonly #readProgress: (update: Update) => string;
  /** What the rails have been given. */
  #heard = "";
  #isRewritten = false;

  constructor(task: Task) {
    super(task, `a2a/${new URL(getCardUrl(task.member)).host}`);
    this.#readProgress = createProgressReader(task.run.secrets);
  }

  /** `added` is the end of `text`, when the rest is known to be as it was. */
  hear(text: string, added?: string): void {
    this.#isRewritten ||= added === undefined && !text.startsWith(this.#heard);
    if (this.#isRewritten) return;
    const chunk = added ?? text.slice(this.#heard.length);
    this.#heard = text;
    this.say(chunk);
  }

  /** What a peer says of its work is no part of its answer. */
  progress(update: Update): void {
    this.think(this.#readProgress(update));
  }

  async finish(whole: string, remote: RemoteRest): Promise<void> {
    this.hear(whole);
    if (!this.#isRewritten) return this.settle(await this.end(), { remote });
    const text = await passRails(this.task, "output", whole);
    this.drop("it was rewritten", "lost");
    new RemoteReply(this.task).settle(text, { remote });
  }
}
