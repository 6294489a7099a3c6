import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSchedule } from "../../src/definitions/schedule.ts";
import { readPlan, writePlan } from "../../web/src/triggers/plan.ts";
import { describeSchedule, formatInZone, formatOwnTime, formatRelative } from "../../web/src/triggers/times.ts";

const NOW = Date.parse("2027-01-01T07:00:00Z");

test.each([
  ["0 8 * * MON", "Every Monday at 08:00, Berlin time"],
  ["30 17 * * 1-5", "Monday to Friday at 17:30, Berlin time"],
  ["0 8 * * 7,wed,1", "Every Monday, Wednesday and Sunday at 08:00, Berlin time"],
  ["5 0 * * *", "Every day at 00:05, Berlin time"],
  ["0 8 22 * *", "On the 22nd of every month at 08:00, Berlin time"],
  ["0 8 31 * *", "On the 31st of each month that has one, at 08:00, Berlin time"],
  ["0 8 L * *", "On the last day of every month at 08:00, Berlin time"],
  ["*/15 * * * *", "Every 15 minutes"],
  ["* * * * * *", "Every second"],
  ["0 8 * * MON#2", "At 08:00, on the second Monday of the month, Berlin time"],
  ["0 8 1 * MON", "At 08:00, on day 1 of the month, and on Monday, Berlin time"],
  ["0 8 1 * +MON", "On the schedule 0 8 1 * +MON, Berlin time"],
])("the web UI words %s as %s", (cron, words) => {
  expect(describeSchedule(cron, "Europe/Berlin")).toBe(words);
});

test("a schedule that the form reads as a simple choice has the same times when it is written again", async () => {
  const field = (...options) => fc.constantFrom("*", "*", ...options);
  const weekdays = field("0", "7", "mon", "1-5", "5-7", "FRI-SUN", "SAT,SUN", "MON#2", "0-6", "5L", "1-5/2");
  const crons = fc.tuple(
    field("0", "07", "59", "*/15", "*/7"),
    field("0", "23", "8,9"),
    field("1", "31", "L"),
    weekdays,
  );
  const listTimes = async (cron) => (await parseSchedule(cron, "UTC")).listFirst(NOW, Number.POSITIVE_INFINITY, 9);
  const simple = fc
    .sample(crons, { seed: 1, numRuns: 400 })
    .map(([minute, hour, day, weekday]) => `${minute} ${hour} ${day} * ${weekday}`)
    .filter(readPlan);

  expect(new Set(simple.map((cron) => readPlan(cron).every)).size).toBe(5);
  for (const cron of new Set(simple))
    expect(await listTimes(writePlan(readPlan(cron))), cron).toEqual(await listTimes(cron));
});

test("a time is given from now, in the schedule's zone, and on the reader's clock where that differs", () => {
  const minutes = [-1440 * 3, -0.5, 0.5, 59.9, 1440, 1440 * 3, 1440 * 365];
  expect(minutes.map((count) => formatRelative(NOW + count * 60_000, NOW)).join("; ")).toBe(
    "3 days ago; just now; in under a minute; in 1 hour; in 24 hours; in 3 days; in 12 months",
  );
  expect(formatInZone("2027-01-04T07:00:00Z", "Europe/Berlin", NOW)).toBe("Mon 4 Jan, 08:00");
  expect(formatInZone("2027-12-31T23:00:05Z", "Europe/Berlin", NOW)).toBe("Sat 1 Jan 2028, 00:00:05");
  expect(formatOwnTime(NOW, "Europe/Berlin", "Europe/Paris")).toBeUndefined();
  expect(formatOwnTime(NOW, "Europe/Berlin", "Asia/Kolkata")).toBe("12:30 your time");
  expect(formatOwnTime(NOW, "Europe/Berlin", "America/Los_Angeles")).toMatch(/^Thu 31 Dec.*23:00 your time$/);
});
