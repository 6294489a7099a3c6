import { appendFileSync, closeSync, fsyncSync, mkdirSync, openSync, rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { refuse } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import type { Group } from "../../base/lists.ts";
import { makeStateFolder } from "../../base/state-folder.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { usesModel } from "../../definitions/compile/team.ts";
import { defaultModel } from "../../definitions/providers/providers.ts";
import { checkModelName } from "../../engine/check-models.ts";
import { requirePrerequisites } from "../../engine/preflight.ts";
import type { LoadedTeam } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { checkOverrides } from "../../policy/limits.ts";
import { type Case, readDataset } from "./cases.ts";
import { type EvaluationFolder, getFolder, replaceJson, type StoredTerms } from "./folder.ts";
import { loadJudge } from "./judge.ts";
import { pinMergedAgent, refuseMerge } from "./merge.ts";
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

export interface Evaluation {
  worker: Worker;
  folder: EvaluationFolder;
  terms: StoredTerms;
  /** The pinned team of each arm. */
  teams: Group<LoadedTeam>;
}

type LoadedArm = LoadedTeam & { arm: Arm };

async function loadArm(worker: Worker, request: EvaluationRequest, against: string): Promise<LoadedArm> {
  const isModel = against.includes("/");
  const isMerged = against === "merged" && !worker.project.catalog.files.has(against);
  const name = (isModel || isMerged ? request.name : against).normalize();
  const model = isModel ? against : request.model;
  checkModelName(model);
  let listed = await worker.loadTeam(name);
  if (isMerged) {
    // It would have a day's max_amount of its own, beside the members'.
    if (request.writes === "allowed") refuseMerge(listed.team, "it would make real writes");
    listed = await worker.project.loadPin(pinMergedAgent(listed.team, model, worker.project.kits));
  }
  const kind = isMerged ? "merged" : listed.team.isDepartment ? "department" : "agent";
  const label = isMerged ? `${name} as one agent` : isModel ? `${name} on ${model}` : name;
  return { ...listed, arm: { label, name, kind, model, definition: listed.pin.hash } };
}

async function loadArms(worker: Worker, request: EvaluationRequest): Promise<Group<LoadedArm>> {
  const { name, against = [] } = request;
  if (against.length >= MAX_ARMS) refuse("There are too many arms.", `Give --against at most ${MAX_ARMS - 1} times.`);
  await worker.loadTeam(name.normalize());
  const all: Group<LoadedArm> = [await loadArm(worker, request, name)];
  for (const other of against) {
    const next = await loadArm(worker, request, other);
    if (all.some(({ arm }) => arm.definition === next.arm.definition && arm.model === next.arm.model))
      refuse(`${next.arm.label} is in the evaluation twice.`, "Give --against another team, another model, or merged.");
    all.push(next);
  }
  return all;
}

/** Throws unless this process can run every arm and the judge. Returns the warnings. */
export async function checkRunnable({ worker: { project }, terms, teams }: Evaluation): Promise<string[]> {
  const check = (team: Team, model?: string) => requirePrerequisites(project, team, { model, host_models: [] });
  const warnings: string[] = [];
  for (const [index, { team }] of teams.entries()) {
    checkOverrides(team, terms.limits);
    warnings.push(...(await check(team, terms.arms[index]?.model)));
    for (const { alias, agent } of terms.writes === "allowed" ? [] : team.members.values()) {
      const cause = `Dept cannot hold back the writes of ${alias}, so a case that needs it will be unjudged.`;
      if (!usesModel(agent)) warnings.push(`${cause}\nPass --allow-writes to let it work.`);
    }
  }
  if (terms.judge_model) warnings.push(...(await check((await loadJudge(project)).team, terms.judge_model)));
  return [...new Set(warnings)];
}

/** The evaluation runs on this copy, so that a resume has the same cases whatever has become of the dataset. */
async function copyCases({ project }: Worker, folder: EvaluationFolder, cases: AsyncIterable<Case>) {
  const found = { count: 0, hasJudge: false, namesMembers: false };
  const secrets = project.secrets();
  const mask = (_key: string, value: unknown): unknown => (typeof value === "string" ? secrets.mask(value) : value);
  const file = openSync(folder.cases, "w");
  try {
    for await (const one of cases) {
      appendFileSync(file, `${JSON.stringify(one, mask)}\n`);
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
  const teams = await loadArms(worker, request);
  const folder = getFolder(dir, newId("eval"));
  makeStateFolder(worker.project.host.stateDir);
  mkdirSync(folder.path, { recursive: true });
  try {
    const found = await copyCases(worker, folder, readDataset(dataset, { arms: teams, vars }));
    if (found.count * repeats * teams.length > MAX_ATTEMPTS)
      refuse("That is more than 1,000,000 runs.", "Use fewer cases, repeats or arms.");
    const judge = found.hasJudge ? (request.judge ?? defaultModel(project.value, env) ?? request.model) : undefined;
    if (found.hasJudge && !judge) refuse("No model is set for the judge.", "Name one with --judge <provider/model>.");
    const terms: StoredTerms = {
      id: folder.id,
      started_at: new Date().toISOString(),
      dataset,
      cases: found.count,
      repeats,
      arms: teams.map(({ arm }) => arm),
      budget_usd: budget ?? DEFAULT_BUDGET_USD,
      writes,
      judge_model: judge,
      limits,
      skips_routes: found.namesMembers && !sharesMembers(teams.map(({ team }) => team)),
    };
    await checkRunnable({ worker, folder, terms, teams });
    for (const { pin } of teams) await worker.store.saveDefinition(pin);
    replaceJson(folder.terms, terms);
    return folder.id;
  } catch (error) {
    rmSync(folder.path, { recursive: true, force: true });
    throw error;
  }
}
