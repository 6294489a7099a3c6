import { type Problem, refuseErrors } from "../base/errors.ts";
import type { KitDefinition } from "./kit.ts";
import type { Listing } from "./parse/discover.ts";
import type { Source } from "./parse/source.ts";
import type { Env } from "./providers/providers.ts";
import type { AgentDefinition } from "./schemas/agent.ts";
import type { DepartmentDefinition } from "./schemas/department.ts";
import type { ProjectDefinition } from "./schemas/project.ts";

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
  problems: Problem[];
}

export function refuseBadSettings(catalog: Catalog): void {
  refuseErrors(catalog.problems.filter(({ file }) => file === catalog.project.file));
}
