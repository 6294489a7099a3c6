import type { Schedule } from "../../definitions/schedule.ts";
import type { TriggerDefinition } from "../../definitions/schemas/trigger.ts";
import type { Firing } from "../../journal/trigger-store.ts";

/** The most occurrences that wait for their turn, and so the most that `catch_up: all` makes up for. */
export const MAX_QUEUED = 1000;
/** The most skips of one outage that get a line each. */
const MAX_LISTED = 100;
/** An occurrence that is found later than this was missed, even by a process that was there, as on a laptop that slept. */
const LATE_MS = 60_000;

export type Occurrence = Pick<Firing, "at" | "outcome" | "reason" | "note">;

export interface Situation extends Pick<TriggerDefinition, "catch_up" | "overlap"> {
  now: number;
  /** Since when this process has been running schedules. */
  upSince: number;
  pausedBy: string | null;
  /** How many earlier occurrences wait for their turn. */
  queued: number;
  /** The trigger's last run, if it has not ended. */
  openRun?: string;
}

export const skip = (at: number, reason: string, note: string): Occurrence => ({
  at,
  outcome: "skipped",
  reason,
  note,
});

/** Says what becomes of each occurrence from `first` until now. */
export function planOccurrences(schedule: Schedule, first: number, situation: Situation): Occurrence[] {
  const { now, upSince, pausedBy, openRun, catch_up = "latest", overlap = "skip" } = situation;
  if (first > now) return [];
  const times = schedule.listLast(first, now, catch_up === "all" ? MAX_QUEUED : MAX_LISTED);
  const missedBefore = Math.max(upSince, now - LATE_MS);
  const latestMissed = times.findLast((at) => at < missedBefore);
  const [reason, cause] = pausedBy
    ? ["paused", `The trigger was paused by ${pausedBy}.`]
    : ["downtime", "No server was running."];
  let { queued } = situation;

  const decide = (at: number): Occurrence => {
    const isMissed = at < missedBefore;
    const isMadeUp = isMissed && (catch_up === "all" || (catch_up === "latest" && at === latestMissed));
    if (pausedBy || (isMissed && !isMadeUp)) return skip(at, reason, cause);
    // Those that are all made up for come at once, and would otherwise skip each other.
    if (overlap === "skip" && !(isMissed && catch_up === "all") && (openRun || queued > 0)) {
      return skip(at, "overlap", `The last run${openRun ? `, ${openRun},` : ""} had not ended.`);
    }
    if (queued >= MAX_QUEUED) return skip(at, "overlap", `${MAX_QUEUED} occurrences were waiting already.`);
    queued += 1;
    return { at, outcome: "queued", reason: null, note: null };
  };

  const [oldest = first] = times;
  const span = `${cause} This stands for every occurrence before ${new Date(oldest).toISOString()}.`;
  return [...(oldest > first ? [skip(first, reason, span)] : []), ...times.map(decide)];
}
