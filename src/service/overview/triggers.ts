import type { Worker } from "../../engine/worker.ts";
import { showTrigger } from "../triggers/listing.ts";
import { MEANT_SKIPS } from "../triggers/missed.ts";
import { FRESH_MS, LOOK_BACK_MS, toIso } from "./periods.ts";

const MAX_NEXT = 4;
const MAX_MISSED = 20;

async function listMissed({ store }: Worker, slugs: string[], now: number) {
  const rows = slugs.length > 0 ? await store.overview.listMisses(slugs, now - LOOK_BACK_MS, MEANT_SKIPS) : [];
  const open = rows.filter(({ last_at, started_at }) => now - last_at < FRESH_MS || last_at > (started_at ?? 0));
  return Promise.all(
    open.slice(0, MAX_MISSED).map(async ({ slug, count, last_at }) => {
      const last = await store.overview.findMiss(slug, last_at, MEANT_SKIPS);
      return {
        name: slug,
        count,
        last_at: toIso(last_at),
        is_refused: last?.outcome === "refused",
        note: last?.note ?? "",
      };
    }),
  );
}

/** The stored times choose the next few, so the work does not grow with the number of schedules. */
export async function readTriggers(worker: Worker, now: number) {
  const { triggers, triggerFiles } = worker.project.catalog;
  const states = new Map((await worker.store.triggers.list()).map((state) => [state.slug, state]));
  const slugs = [...triggerFiles.keys()];
  const getDueAt = (slug: string): number => states.get(slug)?.next_at ?? Number.MAX_SAFE_INTEGER;
  const soonest = slugs
    .filter((slug) => triggers.get(slug)?.value.schedule && !states.get(slug)?.paused_by)
    .sort((a, b) => getDueAt(a) - getDueAt(b))
    .slice(0, MAX_NEXT);
  const shown = await Promise.all(soonest.map((slug) => showTrigger(worker, slug)));
  return {
    count: slugs.length,
    next: shown
      .flatMap(({ name, on, timezone, next_at }) => (next_at && on ? { name, on, timezone, next_at } : []))
      .sort((a, b) => Date.parse(a.next_at) - Date.parse(b.next_at)),
    paused: slugs.flatMap((name) => {
      const by = states.get(name)?.paused_by;
      return by ? { name, by } : [];
    }),
    missed: await listMissed(worker, slugs, now),
  };
}
