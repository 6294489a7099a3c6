import { DeptError } from "../base/errors.ts";
import { type OpenOptions, openWorker } from "../engine/open.ts";
import { drain, startWork, type WorkOptions } from "./background.ts";
import { type LogOptions, logOf } from "./log.ts";

export interface Working {
  /** Gives the runs at work `drainMs` to come to rest, and leaves the others for another process. */
  close(drainMs?: number): Promise<void>;
}

/** Drives queued and interrupted runs, and listens on no port. */
export async function work(options: OpenOptions & WorkOptions & LogOptions): Promise<Working> {
  const worker = await openWorker(options);
  if (worker.project.catalog.files.size === 0) {
    await worker.close();
    const remedy =
      "A worker needs the project's files, for its providers, prices and programs. Point to them with -C <dir>.";
    throw new DeptError("not_found", "This folder lists no agent or department.", remedy);
  }
  const log = logOf(worker, options);
  log.info({ worker: worker.owner.id }, "working");
  const chores = startWork(worker, log, options);
  return {
    async close(drainMs = 0) {
      await drain(worker, log, drainMs);
      await chores.stop();
      await worker.close();
      log.info("stopped");
    },
  };
}
