import type { Logger } from "pino";
import { setAside } from "../../engine/aside/set-aside.ts";
import type { Worker } from "../../engine/worker.ts";
import type { SuspectDriver } from "./quarantine.ts";

/** The two that made it a suspect, and as many more as a child process is allowed. */
const MAX_CRASHES = 6;

/**
 * An app's functions exist only in its own process, so no child can drive its suspects. It drives them itself, one at a
 * time, so that a run which kills the app takes no other suspect with it, and is set aside in the end.
 */
export function createInPlaceDriver(worker: Worker, log: Logger): SuspectDriver {
  const { store } = worker;
  let turns: Promise<unknown> = Promise.resolve();

  async function driveAlone(run: string): Promise<void> {
    const record = worker.isDraining ? undefined : await store.suspects.record(run);
    if (!record || (await store.run(run))?.owned) return;
    const { crashes } = record;
    if (crashes >= MAX_CRASHES) {
      const cause = `The process that drove this run ended ${crashes} times in a row.`;
      if (await setAside(worker, run, cause)) log.error({ run, cause }, "run set aside");
      return;
    }
    log.warn({ run, crashes }, "run is a suspect");
    await worker.claim(run, worker.continueRun);
    await worker.driving(run)?.done;
  }

  const idle = async (): Promise<void> => void (await turns);
  return {
    async drive(run) {
      if (!(await store.suspects.record(run))) return false;
      const driving = turns.then(() => driveAlone(run));
      turns = driving.catch(() => {});
      await driving;
      return true;
    },
    idle,
    stop: idle,
    killSilent: () => {},
  };
}
