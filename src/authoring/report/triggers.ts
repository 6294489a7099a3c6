import { roundUsd } from "../../base/money.ts";
import { plural } from "../../base/text.ts";
import { openSchedule, readSchedule, type Schedule } from "../../definitions/schedule.ts";
import { describeSource, listKinds, nameTriggerCaller } from "../../definitions/schemas/trigger.ts";
import type { Project } from "../../engine/project.ts";
import { describeWebhookSource } from "../../engine/trigger-request.ts";

const DAY_MS = 86_400_000;
/** A schedule with more times in a day is bounded by its quota. */
const MOST_COUNTED = 100;

type Cost = { usd: number | null; because: string };

export type TriggerReport = Awaited<ReturnType<typeof reportTriggers>>[number];

/** Cron gives each of its days the same times. The next occurrence may come late in its day, so the next such day counts too. */
function countDaily(schedule: Schedule, next: number): number {
  const count = (from?: number): number =>
    from ? schedule.listFirst(from, from + DAY_MS - 1, MOST_COUNTED + 1).length : 0;
  return Math.max(count(next), count(schedule.findNext(next + DAY_MS - 1)));
}

/** The lowest of the bounds that hold on a UTC day. `runs` is the most that start on one. */
function findDailyCost(project: Project, slug: string, ofRun: Cost, runs = Number.POSITIVE_INFINITY): Cost {
  if (!ofRun.usd) return ofRun;
  const bounds = [
    { usd: project.getQuota(undefined, nameTriggerCaller(slug)).value, because: "its quota" },
    { usd: project.maxDailyUsd ?? Number.POSITIVE_INFINITY, because: "max_daily_usd of the project" },
    { usd: roundUsd(runs * ofRun.usd), because: `${plural(runs, "run")}, unless one is made up for or fired by hand` },
  ];
  return bounds.reduce((least, bound) => (bound.usd < least.usd ? bound : least));
}

/** The triggers that start one team, or `only` one of them. `ofRun` is the most that one of its runs can cost. */
export async function reportTriggers(project: Project, team: string, ofRun: Cost, only?: string) {
  const { catalog } = project;
  const own = [...catalog.triggers].filter(([slug, { value }]) => value.run === team && slug === (only ?? slug));
  return Promise.all(
    own.map(async ([slug, { file, value: trigger }]) => {
      const written = readSchedule(catalog, slug);
      const { schedule, timezone = null } = written ? await openSchedule(written) : {};
      const next = schedule?.findNext(Date.now());
      const daily = schedule && next && trigger.catch_up !== "all" ? countDaily(schedule, next) : undefined;
      return {
        name: slug,
        file,
        kind: listKinds(trigger)[0],
        run: team,
        on: describeSource(slug, trigger),
        timezone,
        next_at: next === undefined ? null : new Date(next).toISOString(),
        most_cost_per_day: findDailyCost(project, slug, ofRun, daily && daily <= MOST_COUNTED ? daily : undefined),
      };
    }),
  );
}

/** The outside text that its triggers bring to a team. */
export function listOutsideFeeds({ catalog }: Project, team: string): string[] {
  return [...catalog.triggers].flatMap(([slug, { value }]) => {
    if (value.run !== team) return [];
    if (value.webhook) return describeWebhookSource(slug);
    return value.chat?.guests ? `guests' messages to the trigger ${slug}` : [];
  });
}
