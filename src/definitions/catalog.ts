import { DeptError, type Problem, refuseErrors } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";
import type { KitDefinition } from "./kit.ts";
import type { Listing } from "./parse/discover.ts";
import type { Source } from "./parse/source.ts";
import type { Env } from "./providers/providers.ts";
import type { AgentDefinition } from "./schemas/agent.ts";
import type { DepartmentDefinition } from "./schemas/department.ts";
import type { ProjectDefinition } from "./schemas/project.ts";
import type { TriggerDefinition } from "./schemas/trigger.ts";

export interface Catalog<Kit = KitDefinition> {
  dir?: string;
  /** The kits whose keys its files may use. */
  kits: readonly Kit[];
  env: Env;
  /** What .env holds, also where `env` overrides it. */
  dotenv: Env;
  project: Source<ProjectDefinition>;
  /** Every slug, also those whose file has errors. */
  files: Map<string, Listing>;
  agents: Map<string, Source<AgentDefinition>>;
  departments: Map<string, Source<DepartmentDefinition>>;
  /** The file of every trigger, by slug. */
  triggerFiles: Map<string, string>;
  /** Only those whose file has no errors. */
  triggers: Map<string, Source<TriggerDefinition>>;
  problems: Problem[];
}

export function requireTriggerFile({ triggerFiles }: Catalog, slug: string): void {
  if (triggerFiles.has(slug)) return;
  const remedy = triggerFiles.size > 0 ? suggest(slug, [...triggerFiles.keys()]) : "Add a file to triggers/.";
  throw new DeptError("not_found", `There is no trigger "${slug}".`, remedy);
}

/** Throws when there is no such trigger, or its file has errors. */
export function getTrigger(catalog: Catalog, slug: string): TriggerDefinition {
  const { triggers, triggerFiles, problems } = catalog;
  requireTriggerFile(catalog, slug);
  if (!triggers.has(slug)) refuseErrors(problems.filter(({ file }) => file === triggerFiles.get(slug)));
  return triggers.get(slug)?.value as TriggerDefinition;
}

export function refuseEmpty({ files }: Catalog): void {
  const remedy = "Create a project with `dept init`, or point to one with -C <dir>.";
  if (files.size === 0) throw new DeptError("not_found", "This folder lists no agent or department.", remedy);
}

/** The departments that have this agent as a member. */
export function listDepartmentsWith({ departments }: Catalog, agent: string): { slug: string; file: string }[] {
  return [...departments]
    .filter(([, { value }]) => value.members.some((member) => member.agent === agent))
    .map(([slug, { file }]) => ({ slug, file }));
}

export function refuseBadSettings(catalog: Catalog): void {
  refuseErrors(catalog.problems.filter(({ file }) => file === catalog.project.file));
}
