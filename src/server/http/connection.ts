/** What the program that listens may know or do, beyond what a `Request` offers. Nothing here lets a request in. */
export interface Transport {
  /** Where the request comes from. Only rate limits read it. */
  address?: string;
  /** Closes the connection at once. */
  cut?(): void;
}

/** One request's life, until its answer has been handed over whole or its client has gone. */
export class Connection {
  /** It ended before the whole answer was handed over. */
  isCut = false;
  /** The answer is a stream, which ends the connection itself. */
  isStreaming = false;
  readonly #request: Request;
  #listeners?: (() => void)[] = [];

  constructor(request: Request) {
    // A Request that has been garbage-collected no longer follows its signal.
    this.#request = request;
    if (request.signal.aborted) this.#hangUp();
    else request.signal.addEventListener("abort", this.#hangUp);
  }

  readonly #hangUp = (): void => this.end({ isCut: true });

  /** Calls at once if it has ended. */
  onEnd(listener: () => void): void {
    if (this.#listeners) this.#listeners.push(listener);
    else listener();
  }

  end({ isCut = false } = {}): void {
    const listeners = this.#listeners;
    if (!listeners) return;
    this.#listeners = undefined;
    this.isCut = isCut;
    this.#request.signal.removeEventListener("abort", this.#hangUp);
    for (const listener of listeners) listener();
  }

  /** Aborts when it has ended. */
  watch(): AbortSignal {
    const ended = new AbortController();
    this.onEnd(() => ended.abort());
    return ended.signal;
  }
}
