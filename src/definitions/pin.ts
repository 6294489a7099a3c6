import { createHash } from "node:crypto";
import type { Catalog } from "./catalog.ts";
import { DeptError, type Problem, refuseErrors } from "./errors.ts";
import { defaultModel } from "./providers.ts";
import type { AgentDefinition } from "./schemas/agent.ts";
import type { WrittenLimits } from "./schemas/common.ts";
import type { DepartmentDefinition } from "./schemas/department.ts";
import { suggest } from "./suggest.ts";
import { listedAgents, spawnableBy } from "./wiring.ts";

/** What a run keeps of the files. It is in the files' own format, so there is only one format to keep stable. */
export interface Pinned {
  name: string;
  department?: { file: string; value: DepartmentDefinition };
  agents: { slug: string; file: string; value: AgentDefinition }[];
  model?: string;
  limits?: WrittenLimits;
}

export interface Pin {
  hash: string;
  json: string;
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function slugsUsedBy(catalog: Catalog, name: string): string[] {
  const members = catalog.departments.get(name)?.value.members;
  if (members) return [...new Set([name, ...members.map(({ agent }) => agent)])];
  const slugs = new Set([name]);
  for (const slug of slugs) {
    const agent = catalog.agents.get(slug)?.value;
    for (const child of agent?.sub_agents ? spawnableBy(slug, agent, listedAgents(catalog)) : []) slugs.add(child);
  }
  return [...slugs];
}

/** The problems in the files that a run of `name` would use. Throws when there is no such name. */
export function problemsOf(catalog: Catalog, name: string): Problem[] {
  if (!catalog.files.has(name)) {
    const slugs = [...catalog.files.keys()];
    const remedy =
      slugs.length > 0
        ? suggest(name, slugs)
        : "This folder lists none. Create a project with `dept init`, or point to one with -C <dir>.";
    throw new DeptError("not_found", `There is no agent or department "${name}".\n${remedy}`);
  }
  const files = [catalog.project.file, ...slugsUsedBy(catalog, name).map((slug) => catalog.files.get(slug)?.file)];
  return catalog.problems.filter(({ file }) => files.includes(file));
}

/** Refuses a team whose own files have errors. Errors in files that it does not use do not stop it. */
export function pin(catalog: Catalog, name: string): Pin {
  refuseErrors(problemsOf(catalog, name));
  const department = catalog.departments.get(name);
  const pinned: Pinned = {
    name,
    department: department && { file: department.file, value: department.value },
    agents: slugsUsedBy(catalog, name).flatMap((slug) => {
      const agent = catalog.agents.get(slug);
      return agent ? [{ slug, file: agent.file, value: agent.value }] : [];
    }),
    model: defaultModel(catalog.project.value, catalog.env),
    limits: catalog.project.value.limits,
  };
  const json = JSON.stringify(pinned);
  return { hash: sha256(json), json };
}
