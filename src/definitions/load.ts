import { existsSync } from "node:fs";
import { join } from "node:path";
import type { z } from "zod";
import { byPlace, type Problem, refuse } from "../base/errors.ts";
import { MAX_FILE_BYTES } from "../base/input-limits.ts";
import { isName, NAME_RULE } from "../base/names.ts";
import { readTextFile } from "../base/read-text.ts";
import type { Catalog } from "./catalog.ts";
import { checkAccess, checkEndpoint, collectBindings, type SlotOwner } from "./check/access.ts";
import { checkAgent, checkCodingAgent } from "./check/agent.ts";
import { checkDepartment } from "./check/department.ts";
import { checkNotify } from "./check/notify.ts";
import { checkAgentDeciders, checkPeople, checkStepDeciders } from "./check/people.ts";
import { checkProviders } from "./check/providers.ts";
import { checkSlackApps } from "./check/slack.ts";
import { checkSubAgents } from "./check/sub-agents.ts";
import { type KitDefinition, selectKits } from "./kit.ts";
import { loadTriggers } from "./load-triggers.ts";
import { discover, type FileKind, findNamed, isFolder, type Kind, type Listing } from "./parse/discover.ts";
import { DATA_EXTENSIONS, readSource } from "./parse/read-source.ts";
import { fileError, reportTo, type Source, within } from "./parse/source.ts";
import { validate } from "./parse/validate.ts";
import type { Env } from "./providers/providers.ts";
import { type AgentDefinition, createAgentSchema } from "./schemas/agent.ts";
import { type DepartmentDefinition, departmentSchema } from "./schemas/department.ts";
import { createProjectSchema, type ProjectDefinition } from "./schemas/project.ts";
import type { TriggerDefinition } from "./schemas/trigger.ts";

export interface CatalogOptions<Agent = unknown, Project = unknown> {
  /** The project's folder. Default: the working directory, unless definitions are given as objects. */
  dir?: string;
  /** Stands in for dept.yaml. */
  project?: Project;
  /** By slug, beside those in the folder. */
  agents?: Record<string, Agent>;
  departments?: Record<string, DepartmentDefinition>;
  triggers?: Record<string, TriggerDefinition>;
  /** Where keys are looked up, ahead of the folder's .env. Default: process.env. */
  env?: Env;
}

interface LoadOptions<Kit = KitDefinition> extends CatalogOptions {
  kits: readonly Kit[];
  /** They stay in force while the settings file has errors, which are still reported. */
  earlierSettings?: Source<ProjectDefinition>;
}

/** A text that stands in for a file, which need not exist. */
export interface Draft extends Listing<FileKind> {
  text: string;
  /** The file that it stands in for, when that has another name. */
  replaces?: string;
}

const SETTINGS_FILES = DATA_EXTENSIONS.map((extension) => `dept${extension}`);

const inline = <T>(file: string, value: T): Source<T> => ({ file, value, lineOf: () => 1 });

/** Gives nothing for a project that is made of objects alone. */
export const findProjectFolder = ({ dir, agents }: CatalogOptions): string | undefined =>
  dir ?? (agents ? undefined : ".");

async function readDotenv(dir: string | undefined): Promise<Env> {
  if (dir === undefined || !existsSync(join(dir, ".env")) || isFolder(join(dir, ".env"))) return {};
  const text = await readTextFile(join(dir, ".env"), ".env", MAX_FILE_BYTES);
  const { parse } = await import("dotenv");
  // The default parser takes quadratic time over blank lines.
  return parse(text, { fast: true });
}

async function loadProject(options: LoadOptions, problems: Problem[]): Promise<Source<ProjectDefinition>> {
  const { dir, kits } = options;
  const [file, second] = dir === undefined || options.project ? [] : findNamed(dir, ["dept"]);
  if (file && second) {
    problems.push(fileError(file, `The project's settings are in both ${file} and ${second}.`, "Keep one of them."));
  }
  // Running on without the limits and prices that somebody wrote would be worse than refusing.
  const [misnamed] = dir === undefined || options.project || file ? [] : findNamed(dir, SETTINGS_FILES, [".txt"]);
  if (misnamed) {
    problems.push(
      fileError(misnamed, "This file is not read, because of its extension.", "Remove .txt from its name."),
    );
    return inline(misnamed, {});
  }
  const source = dir && file ? await readSource(dir, file, problems) : inline("dept.yaml", options.project);
  const project = source && validate(createProjectSchema(kits), { ...source, value: source.value ?? {} }, problems);
  if (!project) return inline(file ?? "dept.yaml", {});

  const report = reportTo(problems, project);
  checkProviders(project.value, report);
  checkNotify(project.value, report);
  checkSlackApps(project.value, report);
  checkPeople(project.value.people, within(report, "people"));
  project.value.webhooks?.forEach(({ url }, index) => {
    checkEndpoint({ url }, {}, project.value, within(report, "webhooks", index));
  });
  for (const kit of kits) kit.checkProject?.(project.value, report);
  return project;
}

function add(catalog: Catalog, agentSchema: z.ZodType<AgentDefinition>, listing: Listing, source?: Source): void {
  const { slug, file } = listing;
  const { problems } = catalog;
  if (!isName(slug)) problems.push(fileError(file, `"${slug}" is not a valid slug.`, `Rename it. ${NAME_RULE}`));
  const taken = catalog.files.get(slug);
  if (taken) {
    const remedy = "Rename one of them: agents and departments share one set of slugs.";
    problems.push(fileError(taken.file, `The slug "${slug}" is also used by ${file}.`, remedy));
    return;
  }
  catalog.files.set(slug, listing);
  if (!source) return;
  if (listing.kind === "agent") {
    const agent = validate(agentSchema, source, problems);
    if (agent) catalog.agents.set(slug, agent);
  } else {
    const department = validate(departmentSchema, source, problems);
    if (department) catalog.departments.set(slug, department);
  }
}

/** Loads and checks everything. Faults are collected in `problems`, so that one bad file hides no other. */
export async function loadCatalog<Kit extends KitDefinition>(
  options: LoadOptions<Kit>,
  ...given: (Draft | undefined)[]
): Promise<Catalog<Kit>> {
  const dir = findProjectFolder(options);
  if (dir !== undefined && !isFolder(dir)) {
    refuse(`There is no folder ${dir}.`, "Check the path, or create a project with `dept init`.");
  }
  const problems: Problem[] = [];
  const dotenv = await readDotenv(dir);
  const overrides = Object.entries(options.env ?? process.env).filter(([name, value]) => value || !dotenv[name]);
  const env = { ...dotenv, ...Object.fromEntries(overrides) };
  const read = await loadProject({ ...options, dir }, problems);
  const settingsAreSound = problems.every(({ severity }) => severity !== "error");
  const project = settingsAreSound ? read : { ...(options.earlierSettings ?? read), file: read.file };
  const { kits } = options;
  const agents: Catalog["agents"] = new Map();
  const departments: Catalog["departments"] = new Map();
  const catalog: Catalog<Kit> = {
    dir,
    kits,
    env,
    dotenv,
    project,
    problems,
    files: new Map(),
    agents,
    departments,
    triggerFiles: new Map(),
    triggers: new Map(),
  };

  const agentSchema = createAgentSchema<KitDefinition>(kits);
  const drafts = given.filter((draft) => draft !== undefined);
  const replaced = new Set(drafts.map(({ file, replaces }) => replaces ?? file));
  for (const kind of ["agent", "department"] satisfies Kind[]) {
    for (const listing of dir === undefined ? [] : discover(dir, kind, problems)) {
      if (!replaced.has(listing.file))
        add(catalog, agentSchema, listing, await readSource(dir as string, listing.file, problems));
    }
    for (const draft of drafts.filter((one) => one.kind === kind)) {
      add(catalog, agentSchema, { ...draft, kind }, await readSource(dir as string, draft.file, problems, draft.text));
    }
    for (const [slug, value] of Object.entries(options[`${kind}s`] ?? {})) {
      const file = `${kind}s.${slug}`;
      add(catalog, agentSchema, { slug, kind, file }, inline(file, value));
    }
  }

  const found: Problem[] = [];
  const owners: Source<SlotOwner>[] = [...agents.values(), ...departments.values()];
  const bindings = collectBindings(owners);
  for (const owner of owners) checkAccess(owner.value, bindings, catalog, reportTo(found, owner));
  for (const [slug, source] of agents) {
    const { file, value: agent } = source;
    const subject = { agent, slug, file, dir: dir ?? ".", project: project.value, kits };
    const report = reportTo(found, source);
    await checkAgent(subject, report);
    // Unreadable settings declare nothing, which would be blamed on every agent that names something.
    if (settingsAreSound) {
      for (const kit of selectKits(kits, agent)) await kit.check?.(subject, report);
      checkCodingAgent(agent, project.value, report);
      checkAgentDeciders(subject, project.value.people, report);
    }
    checkSubAgents(agent, catalog, within(report, "sub_agents"));
  }
  for (const team of departments.values()) {
    await checkDepartment(team.value, catalog, reportTo(found, team));
    if (settingsAreSound) checkStepDeciders(team.value, project.value.people, reportTo(found, team));
  }
  // Unreadable settings allow no private host, which would be blamed on every tool that uses one.
  for (const problem of found)
    if (settingsAreSound || !problem.remedy.includes("allow_private")) problems.push(problem);
  await loadTriggers(
    catalog,
    options.triggers,
    drafts.filter(({ kind }) => kind === "trigger"),
  );
  problems.sort(byPlace);
  return catalog;
}
