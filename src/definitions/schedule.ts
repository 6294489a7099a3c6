import { getMessage } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { getMachineTimezone } from "../base/timezones.ts";
import type { Catalog } from "./catalog.ts";

/** 29 February can be eight years apart. */
const LONGEST_GAP_MS = 9 * 366 * 86_400_000;

/** The times of a cron expression in one zone, in milliseconds. */
export interface Schedule {
  /** The first one later than `after`. A date such as 30 February has none. */
  findNext(after: number): number | undefined;
  /** The last one earlier than `before`. */
  findPrevious(before: number): number | undefined;
  /** The first `most` from `from` to `to`, both included. */
  listFirst(from: number, to: number, most: number): number[];
  /** The last `most` of them, at a cost that does not grow with how many there are. */
  listLast(from: number, to: number, most: number): number[];
}

/** Throws a one-line cause when the expression is not valid. */
export async function parseSchedule(expression: string, timezone: string): Promise<Schedule> {
  const { Cron } = await import("croner");
  // The library would take it for the date of a single run.
  if (expression.includes(":")) throw new Error("it is a time of day or a date, and not cron");
  const fields = expression.trim().split(/\s+/).length;
  if (fields !== 5 && fields !== 6 && !expression.trim().startsWith("@"))
    throw new Error(`it has ${plural(fields, "field")}`);
  let cron: InstanceType<typeof Cron>;
  try {
    cron = new Cron(expression.trim(), { timezone, mode: "5-or-6-parts", sloppyRanges: true });
  } catch (error) {
    throw new Error(getMessage(error).replace(/^CronPattern: |\.$/g, ""));
  }
  const findNext = (after: number): number | undefined => cron.nextRun(new Date(after))?.getTime();

  function listFirst(from: number, to: number, most: number): number[] {
    const times: number[] = [];
    for (let at = findNext(from - 1); at !== undefined && at <= to && times.length < most; at = findNext(at)) {
      times.push(at);
    }
    return times;
  }

  function listLast(from: number, to: number, most: number): number[] {
    let times: number[] = [];
    for (let end = to, span = 1000; end >= from && times.length < most; span *= 2) {
      const start = Math.max(from, end - span);
      times = [...listFirst(start, end, Number.POSITIVE_INFINITY), ...times];
      end = start - 1;
    }
    return times.slice(-most);
  }

  const findPrevious = (before: number): number | undefined => listLast(before - LONGEST_GAP_MS, before - 1, 1)[0];
  return { findNext, findPrevious, listFirst, listLast };
}

/** What the files say of a trigger's times: nothing while its file is gone or has errors, and null if it has none. */
export function readSchedule({ triggers, project }: Catalog, slug: string): string | null | undefined {
  const trigger = triggers.get(slug)?.value;
  if (!trigger?.schedule) return trigger && null;
  return `${trigger.schedule.trim().split(/\s+/).join(" ")}|${trigger.timezone ?? project.value.timezone ?? ""}`;
}

/** `written` is as `readSchedule` gives it. With no zone in it, the stored one stays. */
export async function openSchedule(written: string, state?: { schedule: string | null; timezone: string | null }) {
  const [expression = "", zone] = written.split("|");
  const timezone = zone || (state?.schedule === written && state.timezone) || getMachineTimezone();
  return { timezone, schedule: await parseSchedule(expression, timezone) };
}
