import { DeptError, type Problem, refuseErrors } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import type { Filed, Source } from "../parse/source.ts";
import { defaultModel } from "../providers/providers.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { WrittenLimits } from "../schemas/common.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";
import { listAgentSlugs, listReachable, type Peers } from "./wiring.ts";

/** What a run keeps of the files. It is in the files' own format, so there is only one format to keep stable. */
export interface Pinned {
  name: string;
  department?: Filed<DepartmentDefinition>;
  agents: { slug: string; file: string; value: AgentDefinition }[];
  /** For an agent that runs alone: the grants that it and those it reaches had, and the departments among them. */
  peers?: Peers;
  departments?: { slug: string; file: string; value: DepartmentDefinition }[];
  model?: string;
  limits?: WrittenLimits;
}

export interface Pin {
  hash: string;
  json: string;
}

export function createPin(pinned: Pinned): Pin {
  const json = JSON.stringify(pinned);
  return { hash: sha256(json), json };
}

function listUsedSlugs(catalog: Catalog, name: string, peers?: Peers): string[] {
  const reached = listReachable(name, catalog.agents, listAgentSlugs(catalog), peers);
  const members = reached.flatMap((slug) => catalog.departments.get(slug)?.value.members ?? []);
  return [...new Set([...reached, ...members.map(({ agent }) => agent)])];
}

type Grant = { agent: string; target: string };

/** The grants that a run of `name` can come to use. One for a name that has left the files is passed over. */
export function selectPeers(catalog: Catalog, name: string, grants: Grant[]): Peers | undefined {
  const all = new Map<string, string[]>();
  for (const { agent, target } of grants)
    if (catalog.files.has(target)) all.set(agent, [...(all.get(agent) ?? []), target]);
  if (all.size === 0) return undefined;
  const reached = listReachable(name, catalog.agents, listAgentSlugs(catalog), Object.fromEntries(all));
  const used = [...all].filter(([slug]) => reached.includes(slug) && catalog.agents.has(slug));
  return used.length > 0 ? Object.fromEntries(used) : undefined;
}

/** The problems in the files that a run of `name` would use. Throws when there is no such name. */
export function listTeamProblems(catalog: Catalog, name: string, peers?: Peers): Problem[] {
  if (!catalog.files.has(name)) {
    const slugs = [...catalog.files.keys()];
    const ifEmpty = "This folder lists none. Create a project with `dept init`, or point to one with -C <dir>.";
    const remedy = slugs.length > 0 ? suggest(name, slugs) : ifEmpty;
    throw new DeptError("not_found", `There is no agent or department "${name}".`, remedy);
  }
  const files = listUsedSlugs(catalog, name, peers).map((slug) => catalog.files.get(slug)?.file);
  return catalog.problems.filter(({ file }) => file === catalog.project.file || files.includes(file));
}

/** Refuses a team whose own files have errors. Errors in files that it does not use do not stop it. */
export function pin(catalog: Catalog, name: string, peers?: Peers): Pin {
  refuseErrors(listTeamProblems(catalog, name, peers));
  const department = catalog.departments.get(name);
  const used = <Value>(sources: Map<string, Source<Value>>): { slug: string; file: string; value: Value }[] =>
    listUsedSlugs(catalog, name, peers).flatMap((slug) => {
      const source = sources.get(slug);
      return source ? [{ slug, file: source.file, value: source.value }] : [];
    });
  return createPin({
    name,
    department: department && { file: department.file, value: department.value },
    agents: used(catalog.agents),
    peers,
    departments: peers && used(catalog.departments),
    model: defaultModel(catalog.project.value, catalog.env),
    limits: catalog.project.value.limits,
  });
}
