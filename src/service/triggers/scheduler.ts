import { openSchedule, readSchedule } from "../../definitions/schedule.ts";
import type { Worker } from "../../engine/worker.ts";
import { Admission } from "../../jobs/admission.ts";
import { type JobHandler, RetryLater } from "../../jobs/consumer.ts";
import type { Timing, TriggerState } from "../../journal/trigger-store.ts";
import { fireTrigger, nameFiring, refreshTrigger } from "./fire.ts";
import { announceMissed } from "./missed.ts";
import { type Occurrence, planOccurrences, skip } from "./occurrences.ts";

const AT_ONCE = 16;
/** Occurrences that one job starts. */
const BATCH = 50;
const SYNC_MS = 60_000;
const WAIT_MS = { least: 500, most: 30_000 };
/** For this long, a schedule whose file is not here is left to other servers, which may have newer files. */
const FOREIGN_MS = 10 * 60_000;

const STOPPED: Timing = { schedule: null, timezone: null, next_at: null, wake_at: null };

/** The last occurrence that started a run, else the one before `at`. A run that was fired by hand takes nothing from the next. */
export async function findPrevious({ project, store }: Worker, slug: string, at: number): Promise<number> {
  const [last] = await store.triggers.listFirings(slug, {
    limit: 1,
    outcome: "started",
    source: "schedule",
    before: at,
  });
  const written = readSchedule(project.catalog, slug);
  if (last || !written) return last?.at ?? at;
  const { schedule } = await openSchedule(written, await store.triggers.find(slug));
  return schedule.findPrevious(at) ?? at;
}

/**
 * Runs schedules. An occurrence is first put on record, in the commit that moves its schedule on, and only then is its
 * run started, under its key. So no crash loses one, and no two servers start one twice. Times are the store's.
 */
export class Scheduler {
  readonly #worker: Worker;
  readonly #began = performance.now();
  #synced?: { project: unknown; at: number };
  #foreign = new Set<string>();

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  get #uptime(): number {
    return Math.round(performance.now() - this.#began);
  }

  readonly handler: JobHandler = {
    queue: "schedule",
    admission: new Admission({ places: AT_ONCE, share: () => AT_ONCE, spare: () => 0 }),
    work: async ({ subject }) => {
      await refreshTrigger(this.#worker, subject);
      if (this.#worker.project.catalog.triggerFiles.has(subject)) return this.step(subject);
      this.#foreign.add(subject);
      throw new RetryLater("Another server may have its file.");
    },
    giveUp: (slug) => this.#worker.store.triggers.wake(slug),
    listSkippedGroups: () => [...this.#foreign],
  };

  /** Syncs once the files have been read again, and now and then, since a server with older files may have undone it. */
  async syncIfDue(): Promise<void> {
    const { project } = this.#worker;
    if (this.#synced?.project === project && this.#uptime - this.#synced.at < SYNC_MS) return;
    await this.sync();
    this.#synced = { project, at: this.#uptime };
  }

  /** Brings the store's schedules in line with the files. */
  async sync(): Promise<void> {
    const { project, store } = this.#worker;
    const { catalog } = project;
    const states = new Map((await store.triggers.list()).map((state) => [state.slug, state]));
    const foreign = [...states.values()].filter(({ slug, schedule }) => schedule && !catalog.triggerFiles.has(slug));
    this.#foreign = new Set(foreign.map(({ slug }) => slug));
    // Broken settings may hide the zone, which would pass for an edit.
    if (project.settingsErrors.length > 0) return;
    const changed = [...catalog.triggers.keys()].filter(
      (slug) => readSchedule(catalog, slug) !== (states.get(slug)?.schedule ?? null),
    );
    await Promise.all(changed.map((slug) => this.advance(slug)));
    if (foreign.length === 0 || catalog.dir === undefined || this.#uptime < FOREIGN_MS) return;
    const overdue = (await store.triggers.readClock()) - FOREIGN_MS;
    await Promise.all(foreign.filter(({ wake_at }) => (wake_at ?? 0) < overdue).map((state) => this.#stop(state)));
  }

  async #stop(state: TriggerState): Promise<void> {
    const { triggers } = this.#worker.store;
    await triggers.skipQueued(state.slug, "removed", "Its schedule was taken out of the files.");
    await triggers.advance(state, STOPPED, []);
  }

  /** What a schedule's job does. A test gives `now`. */
  async step(slug: string, now?: number): Promise<void> {
    await this.advance(slug, now, await this.#startQueued(slug));
  }

  /** Gives how long to wait before the next one is tried. The longer a run has been open, the less often it is looked at. */
  async #startQueued(slug: string): Promise<number> {
    const worker = this.#worker;
    const { store } = worker;
    const mayOverlap = worker.project.catalog.triggers.get(slug)?.value.overlap === "allow";
    for (const { at } of await store.triggers.listQueued(slug, BATCH)) {
      const open = mayOverlap ? undefined : await store.triggers.findOpenRun(slug);
      if (open) return Math.round(Math.min(Math.max((Date.now() - open.started_at) / 10, WAIT_MS.least), WAIT_MS.most));
      await fireTrigger(worker, slug, {
        source: "schedule",
        key: String(at),
        at,
        previous: await findPrevious(worker, slug, at),
      });
    }
    return 0;
  }

  /** Puts the occurrences that are due on record, and sets the schedule's next job. */
  async advance(slug: string, given?: number, waitMs = 0): Promise<void> {
    const { project, store } = this.#worker;
    const { catalog } = project;
    const state = (await store.triggers.find(slug)) ?? { ...STOPPED, slug, revision: 0, paused_by: null };
    const inFiles = project.settingsErrors.length > 0 ? undefined : readSchedule(catalog, slug);
    // While a file has errors, its occurrences still come, and each is refused on record.
    const written = inFiles === undefined ? state.schedule : inFiles;
    if (written === null) return state.schedule === null ? undefined : this.#stop(state);
    const now = given ?? (await store.triggers.readClock());
    const { schedule, timezone } = await openSchedule(written, state);
    const queued = await store.triggers.listQueued(slug);
    const isEdited = written !== state.schedule;
    const first = state.next_at ?? Number.POSITIVE_INFINITY;
    let occurrences: Occurrence[] = [];
    if (first <= now && isEdited) {
      occurrences = [skip(first, "edited", "The schedule was edited before this occurrence was made up for.")];
    } else if (first <= now) {
      const { catch_up, overlap } = catalog.triggers.get(slug)?.value ?? {};
      const facts = { now, upSince: now - this.#uptime, pausedBy: state.paused_by, queued: queued.length };
      const openRun = (await store.triggers.findOpenRun(slug))?.id;
      occurrences = planOccurrences(schedule, first, { ...facts, openRun, catch_up, overlap });
    }
    // An edited schedule counts from now, so it never fires for a time that was not in it then.
    const next_at = isEdited || first <= now ? (schedule.findNext(now) ?? null) : state.next_at;
    const isWaiting = queued.length > 0 || occurrences.some(({ outcome }) => outcome === "queued");
    const wake_at = isWaiting ? Math.min(now + waitMs, next_at ?? Number.POSITIVE_INFINITY) : next_at;
    const firings = occurrences.map((one) => ({
      ...one,
      key: nameFiring(slug, String(one.at)),
      source: "schedule" as const,
      run: null,
    }));
    const timing = { schedule: written, timezone, next_at, wake_at };
    await store.triggers.advance(state, timing, firings, announceMissed(project, slug, firings));
  }
}
