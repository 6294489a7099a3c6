import { DeptError, refuse } from "../../base/errors.ts";
import { refuseEmpty } from "../../definitions/catalog.ts";
import { listCallees, type Member, needsModel, type Team } from "../../definitions/compile/team.ts";
import { isUsedInToolSteps } from "../../definitions/compile/team-needs.ts";
import { isToolsOnly } from "../../definitions/compile/wiring.ts";
import { NO_MODEL_REMEDY } from "../../definitions/providers/providers.ts";
import { checkModelName } from "../../engine/check-models.ts";
import type { Worker } from "../../engine/worker.ts";
import { listMemberModels } from "../../members/request/prepare.ts";

export interface DoctorScope {
  /** An agent or a department. Default: the whole project. */
  name?: string;
  /** The one model to check, as if every member used it. */
  model?: string;
}

/** A model, and what the project asks of it. */
export interface ModelUse {
  model: string;
  /** An agent is here once for each team that it works in. */
  members: Member[];
  /** Some member is given tools, which includes those with which it delegates. */
  needsTools: boolean;
}

function hasTools(member: Member): boolean {
  const { tools = [], ask_user, output_files } = member.agent;
  return Boolean(tools.length + listCallees(member).length + member.kits.length || ask_user || output_files);
}

/** An error in one team's files does not keep the other teams' models from being checked. */
async function loadTeams(worker: Worker, name: string | undefined): Promise<{ teams: Team[]; broken: string[] }> {
  if (name !== undefined) return { teams: [(await worker.loadTeam(name.normalize())).team], broken: [] };
  const teams: Team[] = [];
  const broken: string[] = [];
  for (const slug of worker.project.catalog.files.keys()) {
    try {
      teams.push((await worker.loadTeam(slug)).team);
    } catch (error) {
      if (!(error instanceof DeptError) || error.code !== "definition") throw error;
      broken.push(slug);
    }
  }
  return { teams, broken };
}

/** Lists each distinct model once. Throws when there is none to check. */
export async function findModelsInUse(worker: Worker, { name, model }: DoctorScope) {
  checkModelName(model);
  const { catalog } = worker.project;
  if (name === undefined && !(model ?? catalog.project.value.model)) refuseEmpty(catalog);
  const { teams, broken } = await loadTeams(worker, name);
  const uses = new Map<string, ModelUse>();
  const addModel = (model: string): ModelUse => {
    const use = uses.get(model) ?? { model, members: [], needsTools: false };
    uses.set(model, use);
    return use;
  };
  // A default that comes only from a key in the environment is not paid for unless an agent would use it.
  const first = model ?? (name === undefined ? catalog.project.value.model : undefined);
  if (first) addModel(first);

  const withNoModel = new Set<string>();
  for (const team of teams) {
    const isForSteps = name === undefined && isUsedInToolSteps(catalog, team.name);
    for (const member of [...team.members.values()].filter(needsModel)) {
      if (isToolsOnly(member.agent)) continue;
      if (!(model ?? member.agent.model ?? team.model)) {
        if (!isForSteps) withNoModel.add(member.slug);
        continue;
      }
      for (const use of (model ? [model] : listMemberModels(team, member, {})).map(addModel)) {
        use.members.push(member);
        use.needsTools ||= hasTools(member);
      }
    }
  }

  const problems: string[] = [];
  if (broken.length > 0)
    problems.push(`The files of ${broken.join(", ")} have errors.\nRun \`dept check\` to see them.`);
  if (withNoModel.size > 0) problems.push(`No model is set for ${[...withNoModel].join(", ")}.\n${NO_MODEL_REMEDY}`);
  if (uses.size > 0) return { uses: [...uses.values()], problems };
  if (problems.length > 0) throw new DeptError("usage", problems.join("\n"));
  refuse(
    "Tool steps need no model, and remote and coding agents bring their own, so there is none to check.",
    "Name one with --model.",
  );
}
