import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { getMessage } from "../base/errors.ts";

const REPEAT_ERROR_MS = 60_000;

/** Waking costs an idle process more than its tasks do, so they keep to one beat and wake together. Gives the wait for it. */
function findNextBeat(ms: number): number {
  const wait = ms - (performance.now() % ms);
  return Math.ceil(wait < ms / 2 ? wait + ms : wait);
}

/** A task that fails is tried again, and the same error is logged once a minute. */
export class PeriodicTasks {
  readonly #log: Logger;
  readonly #stopping = new AbortController();
  readonly #loops: Promise<void>[] = [];

  constructor(log: Logger) {
    this.#log = log;
    setMaxListeners(Number.POSITIVE_INFINITY, this.#stopping.signal);
  }

  /** Gives a function that logs a failure to do this. */
  reportTo(what: string): (thrown: unknown) => void {
    let logged: { error: string; at: number } | undefined;
    return (thrown) => {
      const error = getMessage(thrown);
      if (error === logged?.error && performance.now() - logged.at < REPEAT_ERROR_MS) return;
      logged = { error, at: performance.now() };
      this.#log.error({ error }, `could not ${what}`);
    };
  }

  every(period: number | (() => number), what: string, task: () => unknown): void {
    const { signal } = this.#stopping;
    const loop = async (): Promise<void> => {
      let report = this.reportTo(what);
      while (!signal.aborted) {
        try {
          await task();
          report = this.reportTo(what);
        } catch (error) {
          report(error);
        }
        await sleep(findNextBeat(typeof period === "number" ? period : period()), undefined, { signal }).catch(
          () => {},
        );
      }
    };
    this.#loops.push(loop());
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#loops);
  }
}
