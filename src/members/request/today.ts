import { record, type Task } from "../../policy/task.ts";

const DAY = { weekday: "long", year: "numeric", month: "2-digit", day: "2-digit" } as const;

/** By zone, since a format is slow to make. */
const formats = new Map<string, Intl.DateTimeFormat>();

function describeDay({ run }: Task, at: number): string {
  const timeZone = run.state.start.timezone ?? run.host.timezone;
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en", { ...DAY, timeZone });
  formats.set(timeZone, format);
  const parts = format.formatToParts(at).map(({ type, value }) => [type, value]);
  const { weekday, year, month, day } = Object.fromEntries(parts);
  return `Today is ${weekday} ${year}-${month}-${day} (${timeZone}).`;
}

const TODAY = /\n\nToday is \w+ [\d-]+ \([^()\s]+\)\.$/;

/** The day on which the task began goes last, and with no time of day, so that all before it stays in a provider's cache. */
export function withToday(task: Task, instructions: string): string {
  return `${instructions}\n\n${describeDay(task, task.state.startedAt)}`;
}

export function withoutToday(instructions: string): string {
  return instructions.replace(TODAY, "");
}

/** A task's instructions never change, so one that has waited past midnight is told the new day in a message. */
export function tellNewDay(task: Task): void {
  const { history, startedAt, summary } = task.state;
  const stillSent = history.slice(summary?.covers);
  const told = stillSent.findLast((entry) => entry.role === "user" && entry.kind === "date");
  const text = describeDay(task, Date.now());
  if (text !== (told?.role === "user" ? told.text : describeDay(task, startedAt))) {
    record(task, { type: "task.told", kind: "date", text });
  }
}
