import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../definitions/errors.ts";
import type { ProjectOptions } from "../runtime/project.ts";
import { attendant } from "../runtime/service/attendant.ts";
import { Courier, type CourierLog } from "../runtime/service/courier.ts";
import { reloader } from "../runtime/service/reload.ts";
import { pushComposer } from "./a2a/push.ts";
import type { Site } from "./site.ts";
import { webhookComposer } from "./webhooks.ts";

const STORE_MS = 250;
const FILES_MS = 500;
const RATES_MS = 60_000;

export function logProblems({ worker, log }: Site): void {
  for (const { severity, ...problem } of worker.project.catalog.problems) {
    log[severity === "error" ? "error" : "warn"](problem, "problem in the files");
  }
}

/** Starts all that a server does unasked. Gives the function that ends it. */
export function startChores(site: Site, files: ProjectOptions & { dir: string }, stamp: string): () => Promise<void> {
  const { worker, log, rates } = site;
  const stopping = new AbortController();
  const { signal } = stopping;
  const every = async (ms: number, what: string, chore: () => unknown): Promise<void> => {
    while (!signal.aborted) {
      try {
        await chore();
      } catch (error) {
        log.error({ error: messageOf(error) }, `could not ${what}`);
      }
      await sleep(ms, undefined, { signal }).catch(() => {});
    }
  };

  const attend = attendant(worker, {
    tookUp: (run) => log.info({ run }, "run taken up"),
    cannot: (run, error) => log.error({ run, error: messageOf(error) }, "run cannot go on here"),
  });
  const failed: CourierLog["failed"] = ({ run, kind }, error, isGivenUp) =>
    log[isGivenUp ? "error" : "warn"]({ run, kind, error }, isGivenUp ? "delivery given up" : "delivery failed");
  const couriers = [
    new Courier(worker, "webhook", webhookComposer(worker), { failed }),
    new Courier(worker, "a2a", pushComposer(worker), { failed }),
  ];
  const reload = reloader(worker, files, stamp);
  const chores = [
    every(STORE_MS, "take up runs", () => worker.isDraining || attend()),
    ...couriers.map((courier) => every(STORE_MS, "deliver news", () => courier.round())),
    every(RATES_MS, "forget idle callers", () => rates.forgetIdle()),
    every(FILES_MS, "reload the files, so the earlier ones stay in force", async () => {
      if (!(await reload())) return;
      log.info("files reloaded");
      logProblems(site);
    }),
  ];
  return async () => {
    stopping.abort();
    await Promise.all([...chores, ...couriers.map((courier) => courier.stop())]);
  };
}
