import { head } from "../../definitions/text.ts";
import type { Secrets } from "../../policy/secrets.ts";

const [START_LENGTH, END_LENGTH] = [8000, 24_000];

/** The start and the end of what a command prints. Secrets are masked before anything is cut. */
export class Output {
  readonly #secrets: Secrets;
  readonly #decoder = new TextDecoder();
  #held = "";
  #start = "";
  #end = "";
  #length = 0;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  add(bytes: Buffer): void {
    const { safe, held } = this.#secrets.maskSoFar(this.#held + this.#decoder.decode(bytes, { stream: true }));
    this.#held = held;
    this.#keep(safe);
  }

  /** A command that was stopped may have printed half of a secret, which is then left out. */
  finish(isWhole: boolean): string {
    if (isWhole) this.#keep(this.#secrets.mask(this.#held + this.#decoder.decode()));
    const lost = this.#length - this.#start.length - this.#end.length;
    return `${this.#start}${lost > 0 ? `\n[${lost} characters are left out.]\n` : ""}${this.#end}`.toWellFormed();
  }

  #keep(text: string): void {
    const first = this.#end ? "" : head(text, START_LENGTH - this.#start.length);
    this.#start += first;
    this.#end = (this.#end + text.slice(first.length)).slice(-END_LENGTH);
    this.#length += text.length;
  }
}
