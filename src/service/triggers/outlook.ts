import { checkTriggerNeeds } from "../../authoring/check.ts";
import { findMostCost } from "../../authoring/report/most-cost.ts";
import { reportTriggers } from "../../authoring/report/triggers.ts";
import { DeptError, isStoreError } from "../../base/errors.ts";
import { preflight } from "../../engine/preflight.ts";
import type { Worker } from "../../engine/worker.ts";
import { Limits } from "../../policy/limits.ts";

export interface Outlook {
  most_cost_per_day: { usd: number | null; because: string } | null;
  /** What keeps its team from starting, whatever the event. Each is a cause and a remedy. */
  obstacles: string[];
  missing_keys: string[];
}

const UNKNOWN: Outlook = { most_cost_per_day: null, obstacles: [], missing_keys: [] };

/** Whether a trigger's next run can start, and the most that its runs can cost. */
export async function readOutlook(worker: Worker, slug: string): Promise<Outlook> {
  const { project } = worker;
  const name = project.catalog.triggers.get(slug)?.value.run;
  if (name === undefined) return UNKNOWN;
  try {
    const loaded = await worker.loadTeam(name);
    const { team } = loaded;
    const { errors, missingKeys } = await preflight(project, team, {});
    const needs = checkTriggerNeeds(project.catalog, loaded)
      .filter(({ file }) => file === project.catalog.triggerFiles.get(slug))
      .map(({ message, remedy }) => `${message}\n${remedy}`);
    const outlook = {
      ...UNKNOWN,
      obstacles: [...errors, ...needs],
      missing_keys: worker.isQueueOnly ? [] : missingKeys,
    };
    if (errors.length > 0) return outlook;
    const ofRun = await findMostCost(project, team, new Limits(team, {}, project.maxDailyUsd));
    const [report] = await reportTriggers(project, name, ofRun, slug);
    return { ...outlook, most_cost_per_day: report?.most_cost_per_day ?? null };
  } catch (error) {
    if (!(error instanceof DeptError) || isStoreError(error)) throw error;
    return { ...UNKNOWN, obstacles: [error.message] };
  }
}
