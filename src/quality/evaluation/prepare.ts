import { appendFileSync, closeSync, fsyncSync, mkdirSync, openSync, rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { refuse } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { makeStateFolder } from "../../base/state-folder.ts";
import { usesModel } from "../../definitions/compile/team.ts";
import { defaultModel } from "../../definitions/providers/providers.ts";
import { checkModelName } from "../../engine/check-models.ts";
import { requirePrerequisites } from "../../engine/preflight.ts";
import type { LoadedTeam } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { checkOverrides } from "../../policy/limits.ts";
import { type Audience, type Case, readDataset } from "./cases.ts";
import { type Folder, getFolder, replaceJson, type StoredTerms } from "./folder.ts";
import { judgePin } from "./judge.ts";
import { cannotMerge, mergedPin } from "./merge.ts";
import { sharesMembers, withoutMembers } from "./routing.ts";
import type { Arm, Terms } from "./types.ts";

const DEFAULT_BUDGET_USD = 5;
const MAX_ARMS = 8;
const MAX_REPEATS = 100;
const MAX_ATTEMPTS = 1_000_000;

export interface EvaluationRequest {
  name: string;
  dataset: string;
  /** Each is a name, a provider/model, or "merged". */
  against?: string[];
  model?: string;
  judge?: string;
  repeats?: number;
  budget?: number;
  vars?: Record<string, string>;
  limits?: Record<string, number>;
  writes: Terms["writes"];
}

/** The teams of an evaluation, as it pinned them. */
export interface Cast {
  arms: Audience["arms"];
  judge: LoadedTeam;
}

async function loadArm(
  worker: Worker,
  request: EvaluationRequest,
  against: string,
): Promise<{ arm: Arm; listed: LoadedTeam }> {
  const isModel = against.includes("/");
  const isMerged = against === "merged" && !worker.project.catalog.files.has(against);
  const name = (isModel || isMerged ? request.name : against).normalize();
  const model = isModel ? against : request.model;
  checkModelName(model);
  let listed = await worker.loadTeam(name);
  if (isMerged) {
    // It would have a day's max_amount of its own, beside the members'.
    if (request.writes === "allowed") cannotMerge(listed.team, "it would make real writes");
    listed = await worker.project.loadPin(mergedPin(listed.team, model, worker.project.kits));
  }
  const kind = isMerged ? "merged" : listed.team.isDepartment ? "department" : "agent";
  const label = isMerged ? `${name} as one agent` : isModel ? `${name} on ${model}` : name;
  return { arm: { label, name, kind, model, definition: listed.pin.hash }, listed };
}

async function loadArms(worker: Worker, request: EvaluationRequest): Promise<{ arms: Arm[]; listed: Cast["arms"] }> {
  const { name, against = [] } = request;
  if (against.length >= MAX_ARMS) refuse("There are too many arms.", `Give --against at most ${MAX_ARMS - 1} times.`);
  await worker.loadTeam(name.normalize());
  const all: { arm: Arm; listed: LoadedTeam }[] = [];
  for (const other of [name, ...against]) {
    const { arm, listed } = await loadArm(worker, request, other);
    if (all.some((known) => known.arm.definition === arm.definition && known.arm.model === arm.model))
      refuse(`${arm.label} is in the evaluation twice.`, "Give --against another team, another model, or merged.");
    all.push({ arm, listed });
  }
  return { arms: all.map(({ arm }) => arm), listed: all.map(({ listed }) => listed) as Cast["arms"] };
}

/** Throws unless this process can run every arm and the judge. Gives the warnings. */
export async function requireCast({ project }: Worker, terms: StoredTerms, cast: Cast): Promise<string[]> {
  const warnings: string[] = [];
  for (const [index, { team }] of cast.arms.entries()) {
    checkOverrides(team, terms.limits);
    const ofArm = { model: terms.arms[index]?.model, host_models: [] };
    warnings.push(...(await requirePrerequisites(project, team, ofArm)));
    for (const { alias, agent } of terms.writes === "allowed" ? [] : team.members.values()) {
      const cause = `Dept cannot hold back the writes of ${alias}, so a case that needs it will be unjudged.`;
      if (!usesModel(agent)) warnings.push(`${cause}\nPass --allow-writes to let it work.`);
    }
  }
  const ofJudge = { model: terms.judge_model, host_models: [] };
  if (terms.judge_model) warnings.push(...(await requirePrerequisites(project, cast.judge.team, ofJudge)));
  return [...new Set(warnings)];
}

/** The evaluation runs on this copy, so that a resume has the same cases whatever has become of the dataset. */
async function copyCases({ project }: Worker, folder: Folder, cases: AsyncIterable<Case>) {
  const found = { count: 0, hasJudge: false, namesMembers: false };
  const secrets = project.secrets();
  const masked = (_key: string, value: unknown): unknown => (typeof value === "string" ? secrets.mask(value) : value);
  const file = openSync(folder.cases, "w");
  try {
    for await (const one of cases) {
      appendFileSync(file, `${JSON.stringify(one, masked)}\n`);
      found.count++;
      found.hasJudge ||= one.judge !== undefined;
      found.namesMembers ||= one.route !== undefined || !isDeepStrictEqual(withoutMembers(one.expect), one.expect);
    }
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
  return found;
}

/** Checks all that can be checked, and only then leaves an evaluation on disk. It spends nothing. */
export async function prepareEvaluation(worker: Worker, request: EvaluationRequest): Promise<string> {
  const { dir = ".", project, env } = worker.project.catalog;
  const { dataset, repeats = 1, budget, writes, vars, limits = {} } = request;
  if (repeats > MAX_REPEATS) refuse("That is too many repeats.", `Give at most ${MAX_REPEATS}.`);
  checkModelName(request.judge);
  const { arms, listed } = await loadArms(worker, request);
  const folder = getFolder(dir, newId("eval"));
  makeStateFolder(worker.project.host.stateDir);
  mkdirSync(folder.path, { recursive: true });
  try {
    const found = await copyCases(worker, folder, readDataset(dataset, { arms: listed, vars }));
    if (found.count * repeats * arms.length > MAX_ATTEMPTS)
      refuse("That is more than 1,000,000 runs.", "Use fewer cases, repeats or arms.");
    const judge = found.hasJudge ? (request.judge ?? defaultModel(project.value, env) ?? request.model) : undefined;
    if (found.hasJudge && !judge) refuse("No model is set for the judge.", "Name one with --judge <provider/model>.");
    const terms: StoredTerms = {
      ...{ id: folder.id, started_at: new Date().toISOString(), dataset, cases: found.count, repeats, arms },
      budget_usd: budget ?? DEFAULT_BUDGET_USD,
      ...{ writes, judge_model: judge, limits },
      skips_routes: found.namesMembers && !sharesMembers(listed.map(({ team }) => team)),
    };
    await requireCast(worker, terms, { arms: listed, judge: await worker.project.loadPin(judgePin()) });
    for (const { pin } of listed) await worker.store.saveDefinition(pin);
    replaceJson(folder.terms, terms);
    return folder.id;
  } catch (error) {
    rmSync(folder.path, { recursive: true, force: true });
    throw error;
  }
}
