import type { DeptError } from "../base/errors.ts";
import { byPlace, formatProblem, type Problem } from "../base/errors.ts";
import { refuseEmpty } from "../definitions/catalog.ts";
import { listTeamProblems } from "../definitions/compile/pin.ts";
import { listResources } from "../definitions/compile/programs.ts";
import { getConnectCommand } from "../definitions/compile/slots.ts";
import type { Team } from "../definitions/compile/team.ts";
import { isUsedInToolSteps } from "../definitions/compile/team-needs.ts";
import type { Peers } from "../definitions/compile/wiring.ts";
import { reportTo } from "../definitions/parse/source.ts";
import { NO_MODEL_REMEDY } from "../definitions/providers/providers.ts";
import { listSecretVariables } from "../definitions/schemas/webhook.ts";
import { checkModelNames, checkTeamModels, listMissingPrompts } from "../engine/check-models.ts";
import { describeMissingKeys } from "../engine/preflight.ts";
import type { LoadedTeam, Project } from "../engine/project.ts";
import type { SignInStatus } from "../engine/sign-in.ts";
import { checkChannels } from "./check-channels.ts";
import { reportProxies } from "./report/proxies.ts";
import { buildTeamReport, type TeamReport } from "./report/team-report.ts";

const hasError = (problems: Problem[]): boolean => problems.some(({ severity }) => severity === "error");

/** Teams share agents and models, so one fault can be met many times: as an error in one, and a warning in another. */
function removeDuplicates(problems: Problem[]): Problem[] {
  const getKey = ({ file, line, remedy }: Problem): string => `${file}:${line} ${remedy}`;
  const errors = new Set(problems.filter(({ severity }) => severity === "error").map(getKey));
  const kept = problems.filter((problem) => problem.severity === "error" || !errors.has(getKey(problem)));
  return [...new Map(kept.map((problem) => [formatProblem(problem), problem])).values()].sort(byPlace);
}

/** Programs still run on a machine with no sandbox, so its operator must be told what they can then read. */
async function checkSandbox({ catalog, host }: Project): Promise<Problem[]> {
  const { file, value, lineOf } = catalog.project;
  const { programs } = listResources(value, catalog.kits);
  const key = programs.find(({ command, unsandboxed }) => command !== undefined && !unsandboxed)?.key;
  const fault = key && (await (await import("../policy/sandbox/hiding.ts")).findHidingFault(host));
  if (!key || !fault) return [];
  const message = `These programs can read .env and the store, since there is no sandbox here: ${fault}.`;
  const remedy =
    "On Linux, install bubblewrap and allow it user namespaces. To accept it, give each `unsandboxed: true`.";
  return [{ severity: "warning", file, line: lineOf([key]), message, remedy }];
}

function checkSigningSecrets(project: Project): Problem[] {
  return [...project.catalog.triggers.values()].flatMap(({ file, value: { webhook } }): Problem[] => {
    const names = webhook ? listSecretVariables(webhook) : [];
    if (!webhook || names.some((name) => project.getSigningSecret(name))) return [];
    const message = `${names.join(" or ")} is not set, so ${file} refuses every delivery.`;
    return [
      { severity: "warning", file: ".env", line: 1, message, remedy: `Put the signing secret for ${file} in .env.` },
    ];
  });
}

async function inspectAgents({ catalog, kits, host }: Project, files: Set<string>): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const kit of kits) {
    const agents = [...catalog.agents.values()].filter(({ file, value }) => files.has(file) && kit.isUsedBy(value));
    if (kit.inspect && agents.length > 0) problems.push(...(await kit.inspect(agents, host.dir)));
  }
  return problems;
}

function warnOfSignIn({ catalog }: Project, signIn: SignInStatus): Problem[] {
  const source = catalog.agents.get(signIn.agent);
  if (!source || signIn.status !== "needs_sign_in") return [];
  const line = source.lineOf([
    "credential_slots",
    source.value.credential_slots?.findIndex(({ ref }) => ref === signIn.slot) ?? 0,
  ]);
  const message = `A run that uses the slot "${signIn.slot}" will wait for a sign-in. ${signIn.note}`;
  return [{ severity: "warning", file: source.file, line, message, remedy: `Run \`${getConnectCommand(signIn)}\`.` }];
}

/** An agent that is there for tool steps need not be able to run alone, so it is asked for no prompt and no model. */
async function checkModelUse(project: Project, team: Team, isNamed: boolean): Promise<Problem[]> {
  const { catalog } = project;
  const isForSteps = isUsedInToolSteps(catalog, team.name);
  const ofPrompts = listMissingPrompts(team).flatMap(({ slug, ...text }): Problem[] => {
    const isAlone = slug === team.name;
    if (isAlone && isForSteps) return [];
    const source = catalog.departments.get(team.name) ?? catalog.agents.get(team.name);
    const at = catalog.departments.get(team.name)?.value.members.findIndex(({ agent }) => agent === slug);
    const path = at !== undefined ? ["members", at, "agent"] : isAlone ? ["system_prompt"] : [];
    return [
      { severity: isAlone ? "warning" : "error", file: team.file, line: source?.lineOf(path) ?? 1, path, ...text },
    ];
  });
  const ofModels = await checkTeamModels(project, team);
  return [...ofPrompts, ...ofModels.filter(({ remedy }) => isNamed || !isForSteps || remedy !== NO_MODEL_REMEDY)];
}

/** Otherwise the first run would be refused, perhaps a week later. */
export function checkTriggerNeeds({ triggers }: Project["catalog"], { team, vars }: LoadedTeam): Problem[] {
  const problems: Problem[] = [];
  for (const source of triggers.values()) {
    const { run, vars: given = {}, chat } = source.value;
    const missing =
      run === team.name ? vars.filter((name) => !Object.hasOwn(given, name) && !(chat && name === "user")) : [];
    if (missing.length === 0) continue;
    reportTo(problems, source).error(
      ["vars"],
      `${run} needs a value for ${missing.join(", ")}.`,
      "Give its CEL in `vars`.",
    );
  }
  return problems;
}

interface CheckOptions {
  /** Adds the kits' checks that are too slow to follow every edit, such as opening each document. */
  isThorough?: boolean;
  /** Why the store could not be read, so that nothing is known of stored secrets and grants. */
  storeFailure?: DeptError;
  signIns?: SignInStatus[];
}

function checkKeys({ catalog }: Project, teams: TeamReport[], storeFailure?: DeptError): Problem[] {
  const missing = [...new Set(teams.flatMap((team) => team.missing_keys))];
  const known = storeFailure ? missing.filter((label) => !label.includes("/")) : missing;
  const problems = describeMissingKeys(known).map((text): Problem => {
    const [message = "", remedy = ""] = text.split("\n");
    return { severity: "warning", file: ".env", line: 1, message, remedy };
  });
  if (!storeFailure) return problems;
  const { file, lineOf } = catalog.project;
  const message = `Stored secrets, sign-ins and grants were not checked. ${storeFailure.summary}`;
  return [
    ...problems,
    { severity: "warning", file, line: lineOf(["store"]), message, remedy: storeFailure.remedy ?? "" },
  ];
}

/**
 * Checks the files, or those of one team and its `peers`, with no network. Keys are set per machine, so they only warn.
 * `teams` has a report for each one whose files have no errors.
 */
export async function checkProject(project: Project, name?: string, peers?: Peers, options: CheckOptions = {}) {
  const { catalog } = project;
  const problems = [...(name === undefined ? catalog.problems : listTeamProblems(catalog, name, peers))];
  if (problems.length === 0) refuseEmpty(catalog);
  if (name === undefined) problems.push(...(await checkModelNames(project)), ...(await checkSandbox(project)));
  if (name === undefined) problems.push(...checkSigningSecrets(project));
  if (name === undefined) problems.push(...checkChannels(catalog));
  const teams: TeamReport[] = [];
  const agentFiles = new Set<string>();
  for (const listing of catalog.files.values()) {
    const { slug } = listing;
    if ((name ?? slug) !== slug || hasError(listTeamProblems(catalog, slug, peers))) continue;
    const listed = await project.loadTeam(slug, peers);
    const { team } = listed;
    for (const { file } of team.members.values()) agentFiles.add(file);
    const modelProblems = await checkModelUse(project, team, name !== undefined);
    problems.push(...modelProblems, ...checkTriggerNeeds(catalog, listed));
    if (!hasError(modelProblems)) teams.push(await buildTeamReport(project, listing, listed));
  }
  if (options.isThorough) problems.push(...(await inspectAgents(project, agentFiles)));
  const ofSignIns = (options.signIns ?? []).flatMap((signIn) => warnOfSignIn(project, signIn));
  problems.push(...ofSignIns.filter(({ file }) => agentFiles.has(file)));
  problems.push(...checkKeys(project, teams, options.storeFailure));
  const { proxy, problems: ofProxies } = reportProxies(catalog.env);
  return { ok: !hasError(problems), problems: removeDuplicates([...problems, ...ofProxies]), teams, proxy };
}
