import { checkTriggerNeeds } from "../../authoring/check.ts";
import { findMostCost } from "../../authoring/report/most-cost.ts";
import { reportTriggers } from "../../authoring/report/triggers.ts";
import { DeptError, isStoreError } from "../../base/errors.ts";
import { groupBy } from "../../base/lists.ts";
import { listChannelVariables } from "../../definitions/schemas/channels.ts";
import type { TriggerDefinition } from "../../definitions/schemas/trigger.ts";
import { preflight } from "../../engine/preflight.ts";
import type { Worker } from "../../engine/worker.ts";
import { Limits } from "../../policy/limits.ts";

/** What keeps a team from starting, whatever the event. `needs` are the faults of single triggers, by their files. */
async function inspectTeam(worker: Worker, name: string) {
  const { project } = worker;
  try {
    const loaded = await worker.loadTeam(name);
    const { errors, missingKeys } = await preflight(project, loaded.team, {});
    const needs = checkTriggerNeeds(project.catalog, loaded);
    return { team: loaded.team, errors, needs, missingKeys: worker.isQueueOnly ? [] : missingKeys };
  } catch (error) {
    if (!(error instanceof DeptError) || isStoreError(error)) throw error;
    return { errors: [error.message], needs: [], missingKeys: [] };
  }
}

/** A chat is sent no message while its Slack app lacks a key. */
function listMissingChannelKeys({ project: { catalog } }: Worker, { chat }: TriggerDefinition): string[] {
  const channel = chat && catalog.project.value.channels?.[chat.channel];
  return channel ? listChannelVariables(channel).flatMap(([, name]) => (catalog.env[name]?.trim() ? [] : name)) : [];
}

/** The slugs of the triggers that can start no run now. */
export async function listBlocked(worker: Worker): Promise<string[]> {
  const blocked: string[] = [];
  for (const [name, own] of groupBy([...worker.project.catalog.triggers], ([, { value }]) => value.run)) {
    const { errors, missingKeys, needs } = await inspectTeam(worker, name);
    const isStuck = errors.length + missingKeys.length > 0;
    for (const [slug, { file, value }] of own) {
      const lacksVar = needs.some((need) => need.file === file);
      if (isStuck || lacksVar || listMissingChannelKeys(worker, value).length > 0) blocked.push(slug);
    }
  }
  return blocked;
}

/** Why a trigger's next run would be refused, and the most that its runs can cost. */
export async function readOutlook(worker: Worker, slug: string) {
  const { project } = worker;
  const source = project.catalog.triggers.get(slug);
  if (!source) return { obstacles: [], missing_keys: [], most_cost_per_day: null };
  const { team, errors, missingKeys, needs } = await inspectTeam(worker, source.value.run);
  const own = needs.filter(({ file }) => file === source.file).map(({ message, remedy }) => `${message}\n${remedy}`);
  const ofRun =
    team && errors.length === 0 && (await findMostCost(project, team, new Limits(team, {}, project.maxDailyUsd)));
  const [report] = ofRun ? await reportTriggers(project, source.value.run, ofRun, slug) : [];
  return {
    obstacles: [...errors, ...own],
    missing_keys: [...missingKeys, ...listMissingChannelKeys(worker, source.value)],
    most_cost_per_day: report?.most_cost_per_day ?? null,
  };
}
