import { record, type Task } from "../../policy/task.ts";

const MINUTE_MS = 60_000;

/** By zone. Formatting is slow, and nearly every request asks about the same minute as the one before. */
const calendars = new Map<string, { format: Intl.DateTimeFormat; minute?: number; text?: string }>();

function describeDay({ run }: Task, at: number): string {
  const timeZone = run.state.start.timezone ?? run.host.timezone;
  const calendar = calendars.get(timeZone) ?? {
    format: new Intl.DateTimeFormat("en", {
      timeZone,
      weekday: "long",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
    }),
  };
  const minute = Math.floor(at / MINUTE_MS);
  if (calendar.text && calendar.minute === minute) return calendar.text;
  const parts = calendar.format.formatToParts(at).map(({ type, value }) => [type, value]);
  const { weekday, year, month, day } = Object.fromEntries(parts);
  const text = `Today is ${weekday} ${year}-${month}-${day} (${timeZone}).`;
  calendars.set(timeZone, { format: calendar.format, minute, text });
  return text;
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
