import type { SealedSecret } from "../store/secrets.ts";

/** Keeps the last reading of a store's secrets, so that a running process can tell when they have changed. */
export class SecretWatch {
  rows: SealedSecret[];
  readonly #read: () => Promise<SealedSecret[]>;
  #current: Promise<void> = Promise.resolve();
  #next?: Promise<void>;

  constructor(rows: SealedSecret[], read: () => Promise<SealedSecret[]>) {
    this.rows = rows;
    this.#read = read;
  }

  /**
   * Resolves after a reading that began after the call. Callers share one, so readings cannot pile up while the store is
   * slow. While it is down, the last reading stands.
   */
  look(): Promise<void> {
    this.#next ??= this.#current.then(async () => {
      [this.#current, this.#next] = [this.#next as Promise<void>, undefined];
      this.rows = await this.#read().catch(() => this.rows);
    });
    return this.#next;
  }
}
