import { DeptError, refuse } from "../base/errors.ts";
import { explainHowToSetKeys, isUnreadableLabel } from "../definitions/compile/slots.ts";
import type { Member, Team } from "../definitions/compile/team.ts";
import { needsModel } from "../definitions/compile/team.ts";
import { listUsedKeys } from "../definitions/compile/team-needs.ts";
import { isToolsOnly } from "../definitions/compile/wiring.ts";
import { selectKits } from "../definitions/kit.ts";
import { NO_MODEL_REMEDY } from "../definitions/providers/providers.ts";
import { isAmong } from "../definitions/tool-traits.ts";
import type { Trial } from "../journal/events.ts";
import { listMemberModels } from "../members/request/prepare.ts";
import { listMissingPrompts, listScripts } from "./check-models.ts";
import type { Project } from "./project.ts";

export interface PreflightOptions {
  model?: string;
  trial?: Trial;
  host_models?: string[];
}

/** What can be known of a run before it spends anything. Each message is "cause\nremedy". */
export interface Preflight {
  /** These stop a run in any process. */
  errors: string[];
  /** Variables that this process lacks, and cannot drive the run without. */
  missingKeys: string[];
  /** Tools whose functions only another program can have. */
  missingFunctions: string[];
  warnings: string[];
  hostModels: string[];
}

/** The run is for a process that has functions or models which this one was not given. */
export class NeedsProgram extends DeptError {
  constructor(summary: string) {
    super(
      "usage",
      summary,
      "Only a program that passes that to open() can do the work. With `work: true`, it takes such runs up by itself.",
    );
  }
}

function describeMissingFunctions({ host }: Project, { agent, slug, deniedTools, stepTools }: Member): string[] {
  return (agent.tools ?? [])
    .filter(({ name }) => stepTools?.includes(name) ?? true)
    .filter(({ name, action }) => !action && !isAmong(name, deniedTools) && !host.findFunction(slug, name))
    .map(
      ({ name }) =>
        `The tool "${name}" of ${slug} has no action, and this process has no function for it.\nGive it an action, or use a program that passes it to open() in \`functions\`.`,
    );
}

export async function preflight(project: Project, team: Team, terms: PreflightOptions): Promise<Preflight> {
  const found: Preflight = { errors: [], missingKeys: [], missingFunctions: [], warnings: [], hostModels: [] };
  const add = (kind: keyof Preflight, text: string): void => {
    if (!found[kind].includes(text)) found[kind].push(text);
  };
  for (const { message, remedy } of listMissingPrompts(team)) add("errors", `${message}\n${remedy}`);
  const withNoModel: string[] = [];
  // A test needs no key, no sandbox and no price.
  for (const member of terms.trial?.reach === "nothing" ? [] : team.members.values()) {
    for (const { env, set } of listUsedKeys(member, project.host.settings, project.host.env))
      if (!set) add("missingKeys", env);
    for (const error of describeMissingFunctions(project, member)) add("missingFunctions", error);
    for (const kit of selectKits(project.kits, member.agent)) {
      const refusal = await kit.preflight?.(member.agent, member.slug, project.host);
      if (refusal) add("errors", refusal.message);
    }
    if (!needsModel(member) || isToolsOnly(member.agent)) continue;
    if (!(terms.model ?? member.agent.model ?? team.model)) {
      withNoModel.push(member.alias);
      continue;
    }
    for (const [index, name] of listMemberModels(team, member, terms).entries()) {
      await project.models.resolve(name).catch((error) => {
        if (!(error instanceof DeptError)) throw error;
        add("errors", error.message);
      });
      if (project.models.isHost(name)) add("hostModels", name);
      const key = project.models.missingKey(name);
      if (key && index === 0) add("missingKeys", key);
      else if (key) add("warnings", `The fallback model ${name} has no key.\nSet ${key}.`);
    }
  }
  if (withNoModel.length > 0) {
    const scripts = project.catalog.dir === undefined ? [] : listScripts(project.catalog.dir);
    const offer = scripts[0] ? `\nTo try it with no key, pass --model ${scripts[0].model}.` : "";
    add("errors", `No model is set for ${withNoModel.join(", ")}.\n${NO_MODEL_REMEDY}${offer}`);
  }
  return found;
}

export function describeMissingKeys(keys: string[]): string[] {
  const describe = (some: string[], fault: string): string[] =>
    some.length > 0
      ? [`${some.join(", ")} ${some.length === 1 ? "is" : "are"} ${fault}.\n${explainHowToSetKeys(some)}`]
      : [];
  const unset = keys.filter((key) => !isUnreadableLabel(key));
  return [...describe(unset, "not set"), ...describe(keys.filter(isUnreadableLabel), "unreadable here")];
}

/** Each message is a summary with its remedy on the following lines. Several make one error with no remedy of its own. */
export function refuseAll(messages: string[]): void {
  if (messages.length > 1) throw new DeptError("usage", messages.join("\n"));
  const [summary, ...remedy] = messages[0]?.split("\n") ?? [];
  if (summary) refuse(summary, remedy.join("\n"));
}

/** Throws unless this process has all that the run needs. Gives the warnings. */
export async function requirePrerequisites(project: Project, team: Team, terms: PreflightOptions): Promise<string[]> {
  const lacking = terms.host_models?.filter((name) => !project.models.isHost(name)).join(", ");
  if (lacking) throw new NeedsProgram(`The run uses ${lacking}, which a program supplied.`);
  const { errors, missingKeys, missingFunctions, warnings } = await preflight(project, team, terms);
  if (missingFunctions.length > 0)
    throw new NeedsProgram(missingFunctions.map((text) => text.split("\n")[0]).join(" "));
  refuseAll([...errors, ...describeMissingKeys(missingKeys)]);
  return warnings;
}
