import type { Project } from "../project.ts";
import type { Worker } from "../worker.ts";

/** Beyond this many at work, queued and interrupted runs wait their turn. */
const MAX_AT_WORK = 2000;
const TRY_AGAIN_MS = 30_000;

export interface AttendantLog {
  tookUp(run: string): void;
  cannot(run: string, error: unknown): void;
}

/** Gives a function that takes up every run that is queued, was interrupted or dropped, or has a pending that has expired. */
export function attendant(worker: Worker, log: AttendantLog): () => Promise<void> {
  const { store } = worker;
  // A run that cannot go on here, as for want of a key, is left alone for a while, or until the files change.
  const tried = new Map<string, { at: number; project: Project }>();
  return async () => {
    await Promise.all((await store.expiredPendings()).map((id) => store.decide(id, { verdict: "expired" })));
    for (const [run, { at, project }] of tried) {
      if (project !== worker.project || Date.now() - at > TRY_AGAIN_MS) tried.delete(run);
    }
    const waiting = [...new Set([...(await store.unattended(worker.owner)), ...worker.dropped])].filter(
      (run) => !tried.has(run),
    );
    const takeUp = async (run: string): Promise<void> => {
      try {
        if (await worker.claim(run, worker.goOn)) log.tookUp(run);
      } catch (error) {
        tried.set(run, { at: Date.now(), project: worker.project });
        log.cannot(run, error);
      }
    };
    await Promise.all(waiting.slice(0, Math.max(0, MAX_AT_WORK - worker.size)).map(takeUp));
  };
}
