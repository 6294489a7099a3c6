import cronstrue from "cronstrue";
import { type Plan, readPlan, WEEKDAYS } from "./plan.ts";

const LIST = new Intl.ListFormat("en-GB");
const ORDINALS = new Intl.PluralRules("en", { type: "ordinal" });
const ENDINGS: Partial<Record<Intl.LDMLPluralRule, string>> = { one: "st", two: "nd", few: "rd" };
const RELATIVE = new Intl.RelativeTimeFormat("en");
/** Each unit, with its length in seconds and the count from which the next one is used. */
const UNITS = [
  ["minute", 60, 60],
  ["hour", 3600, 36],
  ["day", 86_400, 60],
  ["month", 2_629_800, Number.POSITIVE_INFINITY],
] as const;

export const getOwnZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** "Berlin time" for Europe/Berlin. A zone that is no place keeps its name. */
export function nameZone(zone: string): string {
  if (/^(Etc\/)?(UTC|GMT)$/i.test(zone)) return "UTC";
  return /^(?!Etc\/).+\//.test(zone) ? `${zone.split("/").at(-1)?.replaceAll("_", " ")} time` : zone;
}

export const nameMonthDay = (day: number | "L"): string =>
  day === "L" ? "last day" : `${day}${ENDINGS[ORDINALS.select(day)] ?? "th"}`;

function describePlan(plan: Plan): string {
  if (plan.every === "minutes") return `Every ${plan.step} minutes`;
  if (plan.every === "hour")
    return plan.minute === 0 ? "Every hour, on the hour" : `Every hour, at ${plan.minute} past`;
  if (plan.every === "day") return `Every day at ${plan.time}`;
  if (plan.every === "month") {
    const months = plan.day !== "L" && plan.day > 28 ? "each month that has one," : "every month";
    return `On the ${nameMonthDay(plan.day)} of ${months} at ${plan.time}`;
  }
  if (plan.weekdays.join("") === "12345") return `Monday to Friday at ${plan.time}`;
  return `Every ${LIST.format(plan.weekdays.map((day) => WEEKDAYS[day] ?? ""))} at ${plan.time}`;
}

function describeCron(cron: string): string {
  try {
    return cronstrue.toString(cron, { use24HourTimeFormat: true });
  } catch {
    return `On the schedule ${cron}`;
  }
}

/** Such as "Every Monday at 08:00, Berlin time". The zone is left out where it makes no difference. */
export function describeSchedule(cron: string, zone?: string | null): string {
  const plan = readPlan(cron);
  const words = plan ? describePlan(plan) : describeCron(cron);
  const isAnywhere = plan?.every === "minutes" || /^Every (\d+ )?(second|minute)s?$/.test(words);
  return zone && !isAnywhere ? `${words}, ${nameZone(zone)}` : words;
}

/** Such as "in 3 days" or "2 hours ago". */
export function formatRelative(at: string | number, now = Date.now()): string {
  const secs = (new Date(at).getTime() - now) / 1000;
  if (Math.abs(secs) < 60) return secs > 0 ? "in under a minute" : "just now";
  const [unit, length] = UNITS.find(([, size, most]) => Math.round(Math.abs(secs) / size) < most) ?? UNITS[3];
  return RELATIVE.format(Math.sign(secs) * Math.round(Math.abs(secs) / length), unit);
}

/** Such as "Mon 4 Jan, 08:00". Seconds are shown when there are any, and the year when it is not this one. */
export function formatInZone(at: string | number, timeZone: string, now = Date.now()): string {
  const time = new Date(at);
  const write = (options: Intl.DateTimeFormatOptions, moment = time): string =>
    moment.toLocaleString("en-GB", { ...options, timeZone });
  const year = write({ year: "numeric" });
  const date = [write({ weekday: "short" }), write({ day: "numeric", month: "short" })];
  if (year !== write({ year: "numeric" }, new Date(now))) date.push(year);
  return `${date.join(" ")}, ${write({ timeStyle: time.getUTCSeconds() === 0 ? "short" : "medium" })}`;
}

/** The same moment on the reader's clock, with its date if that is another. Nothing where it reads the same. */
export function formatOwnTime(at: string | number, zone: string, ownZone = getOwnZone()): string | undefined {
  const [date, time] = formatInZone(at, zone).split(", ");
  const [ownDate, ownTime] = formatInZone(at, ownZone).split(", ");
  if (ownDate !== date) return `${ownDate}, ${ownTime} your time`;
  return ownTime === time ? undefined : `${ownTime} your time`;
}
