import type { Secrets } from "../../net/secrets.ts";

/** What a command prints, with secrets masked. */
export class Output {
  readonly #secrets: Secrets;
  readonly #decoder = new TextDecoder();
  #text = "";

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  add(bytes: Buffer): void {
    this.#text += this.#decoder.decode(bytes, { stream: true });
  }

  /** A command that was stopped may have printed half of a secret, which is then left out. */
  finish(isWhole: boolean): string {
    return isWhole ? this.#secrets.mask(this.#text + this.#decoder.decode()) : this.#secrets.maskSoFar(this.#text).safe;
  }
}
