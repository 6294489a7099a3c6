import { join } from "node:path";
import { DeptError, type Problem, refuse } from "../base/errors.ts";
import type { Team } from "../definitions/compile/team.ts";
import { needsModel } from "../definitions/compile/team.ts";
import { isToolsOnly } from "../definitions/compile/wiring.ts";
import { listEntries, stripExtension } from "../definitions/parse/discover.ts";
import type { Source } from "../definitions/parse/source.ts";
import { NO_MODEL_REMEDY, SCRIPTED } from "../definitions/providers/providers.ts";
import type { AgentDefinition } from "../definitions/schemas/agent.ts";
import { modelName } from "../definitions/schemas/common.ts";
import type { Project } from "./project.ts";

/** A model's name, and where it is written. */
interface Mention {
  model: string;
  file: string;
  line: number;
  path?: Problem["path"];
}

function findMentions({ file, value, lineOf }: Source<Pick<AgentDefinition, "model" | "fallback_models">>): Mention[] {
  const mention = (model: string, ...path: (string | number)[]): Mention => ({ model, file, line: lineOf(path), path });
  const fallbacks = (value.fallback_models ?? []).map((model, index) => mention(model, "fallback_models", index));
  return value.model ? [mention(value.model, "model"), ...fallbacks] : fallbacks;
}

/** A fault in a script is placed in the script, and any other where the model is named. */
async function checkMention({ models }: Project, { model, file, line, path }: Mention): Promise<Problem[]> {
  try {
    await models.resolve(model);
    return [];
  } catch (error) {
    if (!(error instanceof DeptError)) throw error;
    const remedy = error.remedy?.replaceAll("\n", " ") ?? "";
    if (error.problems.length > 0) return error.problems;
    return [{ severity: "error", file, line, path, message: error.summary, remedy }];
  }
}

export function listScripts(dir: string): Mention[] {
  return listEntries(join(dir, SCRIPTED)).flatMap((entry) => {
    const stem = stripExtension(entry);
    return stem ? [{ model: `${SCRIPTED}/${stem}`, file: `${SCRIPTED}/${entry}`, line: 1 }] : [];
  });
}

/** Every model that a file names, and every script, since --model can choose any of those. */
export async function checkModelNames(project: Project): Promise<Problem[]> {
  const { dir, project: settings, agents } = project.catalog;
  const scripts = dir === undefined ? [] : listScripts(dir);
  const mentions = [...[settings, ...agents.values()].flatMap(findMentions), ...scripts];
  return (await Promise.all(mentions.map((mention) => checkMention(project, mention)))).flat();
}

async function checkUse(project: Project, mention: Mention): Promise<Problem[]> {
  const problems = await checkMention(project, mention);
  const { model, file, line, path } = mention;
  const key = path?.[0] === "fallback_models" && project.models.missingKey(model);
  if (problems.length > 0 || !key) return problems;
  const message = `The fallback model ${model} has no key.`;
  return [{ severity: "warning", file, line, path, message, remedy: `Set ${key}.` }];
}

/** The members that a model would have to play with no instructions. No run of such a team can start. */
export function listMissingPrompts({ members }: Team): { slug: string; message: string; remedy: string }[] {
  return [...members.values()]
    .filter((member) => needsModel(member) && isToolsOnly(member.agent))
    .map(({ slug, file }) => ({
      slug,
      message: `"system_prompt" is missing, so only a workflow's tool steps can use ${slug}.`,
      remedy: `To give it work of its own, add the key "system_prompt" to ${file}.`,
    }));
}

/** The models that a run of this team would use. One that is not named only warns, since --model can name it. */
export async function checkTeamModels(project: Project, team: Team): Promise<Problem[]> {
  const { project: settings, agents } = project.catalog;
  const problems: Problem[] = [];
  for (const member of team.members.values()) {
    if (!needsModel(member) || isToolsOnly(member.agent)) continue;
    const mentions = findMentions(agents.get(member.slug) as Source<AgentDefinition>);
    const place = { file: settings.file, line: settings.lineOf(["model"]) };
    if (!member.agent.model) {
      if (team.model) mentions.push({ model: team.model, ...place });
      else problems.push({ severity: "warning", ...place, message: "No model is set.", remedy: NO_MODEL_REMEDY });
    }
    for (const mention of mentions) problems.push(...(await checkUse(project, mention)));
  }
  return problems;
}

/** For a model that is given with a request, where no schema has seen it. */
export function checkModelName(model: string | undefined): void {
  if (model === undefined || modelName.safeParse(model).success) return;
  refuse(`"${model}" is not a model.`, "Write provider/model, such as anthropic/claude-sonnet-5-5.");
}
