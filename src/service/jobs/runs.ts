import type { Logger } from "pino";
import { getMessage, isStoreError } from "../../base/errors.ts";
import { setAside } from "../../engine/aside/set-aside.ts";
import { NeedsProgram } from "../../engine/preflight.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Admission } from "../../jobs/admission.ts";
import { type JobHandler, RetryLater } from "../../jobs/consumer.ts";
import type { SuspectDriver } from "../quarantine/quarantine.ts";

/** Drives the run until it comes to rest, unless a live process has it. One that cannot go on here is put back. */
async function advance(worker: Worker, quarantine: SuspectDriver, log: Logger, run: string): Promise<void> {
  let isTaken = false;
  try {
    isTaken = !(await quarantine.drive(run)) && (await worker.claim(run, worker.continueRun));
  } catch (error) {
    if (isStoreError(error) || error instanceof RetryLater) throw error;
    if (error instanceof NeedsProgram) log.info({ run, cause: error.summary }, "run left for its program");
    else log.error({ run, error: getMessage(error) }, "run cannot go on here");
  }
  if (isTaken) log.info({ run }, "run taken up");
  await worker.driving(run)?.done;
  // This job is about to end, and may be the one that the run's last owner left.
  if (!isTaken) await worker.store.enqueue(run);
}

export function createRunHandler(
  worker: Worker,
  admission: Admission,
  quarantine: SuspectDriver,
  log: Logger,
): JobHandler {
  return {
    queue: "run",
    admission,
    work: ({ subject }) => advance(worker, quarantine, log, subject),
    async giveUp(run) {
      if (await setAside(worker, run, "No process could take it up, at any of its tries."))
        log.error({ run }, "run set aside");
    },
    listSkippedGroups: () => worker.obstacles.list(),
  };
}

/** Enqueues the runs of processes that have died, and takes up again those that this one dropped while the store failed. */
export async function recoverRuns(worker: Worker, quarantine: SuspectDriver, log: Logger): Promise<void> {
  const { store } = worker;
  const dead = (await store.listDeadOwners()).filter((id) => id !== worker.owner.id);
  quarantine.killSilent(dead);
  const runs = dead.length > 0 ? await store.freeRuns(dead) : 0;
  if (runs > 0) {
    log.warn({ runs }, "runs freed from a dead process");
    worker.onQueued?.();
  }
  await worker.releaseDropped();
}
