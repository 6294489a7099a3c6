import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf, refuseErrors } from "../base/errors.ts";
import type { ProjectOptions } from "../engine/project.ts";
import { FILES_MS, type Worker } from "../engine/worker.ts";
import { createPoller, type PollerLog } from "./poller.ts";

export const STORE_MS = 250;
const LISTINGS_MS = 10_000;
const REPEAT_ERROR_MS = 60_000;

/** What a process that stays up does unasked. A chore that fails is tried again, and logs one error once a minute. */
class Chores {
  readonly #log: Logger;
  readonly #stopping = new AbortController();
  readonly #loops: Promise<void>[] = [];

  constructor(log: Logger) {
    this.#log = log;
  }

  every(ms: number, what: string, chore: () => unknown): void {
    const { signal } = this.#stopping;
    const loop = async (): Promise<void> => {
      let logged: { error: string; at: number } | undefined;
      while (!signal.aborted) {
        try {
          await chore();
          logged = undefined;
        } catch (thrown) {
          const error = messageOf(thrown);
          if (error !== logged?.error || Date.now() - logged.at > REPEAT_ERROR_MS) {
            logged = { error, at: Date.now() };
            this.#log.error({ error }, `could not ${what}`);
          }
        }
        await sleep(ms, undefined, { signal }).catch(() => {});
      }
    };
    this.#loops.push(loop());
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#loops);
  }
}

export interface WorkOptions extends ProjectOptions {
  dir: string;
  /** Beyond this many at work, queued and interrupted runs wait their turn, or another process. */
  maxRuns?: number;
}

/** Takes up runs, and follows the files. */
export function startWork(worker: Worker, log: Logger, options: WorkOptions): Chores {
  const logProblems = (): void => {
    for (const { severity, ...problem } of worker.project.catalog.problems)
      log[severity === "error" ? "error" : "warn"](problem, "problem in the files");
  };
  logProblems();
  worker.onReload = () => {
    log.info("files reloaded");
    logProblems();
  };
  worker.onNameReused = (name) => log.warn({ name }, "another team has this name, so its exposure and grants are gone");
  worker.onRest = (run, status, failure) =>
    failure ? log.error({ run, error: messageOf(failure) }, "run dropped") : log.info({ run, status }, "run at rest");
  const heard: PollerLog = {
    tookUp: (run) => log.info({ run }, "run taken up"),
    cannot: (run, error) => log.error({ run, error: messageOf(error) }, "run cannot go on here"),
  };
  const attend = createPoller(worker, heard, options.maxRuns);
  const chores = new Chores(log);
  chores.every(STORE_MS, "take up runs", () => worker.isDraining || attend());
  chores.every(FILES_MS, "reload the files", () => worker.refresh());
  // In a rolling deployment, a server with the older files may have noted a new team as missing.
  chores.every(LISTINGS_MS, "note the teams that are listed", () => worker.refresh().then(() => worker.reconcile()));
  chores.every(FILES_MS, "start new runs", () => refuseErrors(worker.project.settingsErrors));
  return chores;
}

/** Starts no more runs, and gives those at work `drainMs` to come to rest. */
export async function drain(worker: Worker, log: Logger, drainMs: number): Promise<void> {
  worker.isDraining = true;
  log.info({ runs: worker.size }, "draining");
  await Promise.race([worker.idle(), sleep(drainMs, undefined, { ref: false })]);
}
