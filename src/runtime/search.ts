import type { Catalog } from "../definitions/catalog.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { modeOf } from "../definitions/wiring.ts";

interface Entry {
  slug: string;
  name: string;
  description?: string;
  file: string;
}

export interface Found {
  agents: (Entry & {
    model?: string;
    remote?: string;
    output_schema?: JsonSchema;
    tools: string[];
    departments: string[];
  })[];
  departments: (Entry & { pattern: string; members: string[] })[];
}

/** Those whose slug, name, description, tools or members hold every word of the query, in any letter case. */
export function searchCatalog(catalog: Catalog, query: string): Found {
  const folded = (text: string): string => text.normalize().toLowerCase();
  const words = folded(query).split(/\s+/);
  const matches = ({ slug, name, description }: Entry, more: string[]): boolean => {
    const text = folded([slug, name, description, ...more].join("\n"));
    return words.every((word) => text.includes(word));
  };
  const agents = [...catalog.agents].map(([slug, { file, value }]) => ({
    slug,
    name: value.name ?? slug,
    description: value.description,
    file,
    model: value.model,
    remote: value.remote?.card_url,
    output_schema: value.output_schema,
    tools: (value.tools ?? []).map(({ name }) => name),
    departments: [...catalog.departments].flatMap(([team, { value: department }]) =>
      department.members.some(({ agent }) => agent === slug) ? [team] : [],
    ),
  }));
  const departments = [...catalog.departments].map(([slug, { file, value }]) => ({
    slug,
    name: value.name ?? slug,
    description: value.description,
    file,
    pattern: modeOf(value) === "topology" ? (value.topology?.pattern ?? "") : (value.orchestration?.mode ?? ""),
    members: value.members.map(({ alias }) => alias),
  }));
  return {
    agents: agents.filter((agent) => matches(agent, agent.tools)),
    departments: departments.filter((department) => matches(department, department.members)),
  };
}
