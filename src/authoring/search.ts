import type { Catalog } from "../definitions/catalog.ts";
import { listDepartmentsWith } from "../definitions/catalog.ts";
import { findReach, listAgentHosts } from "../definitions/compile/reach.ts";
import { listSlotKeys } from "../definitions/compile/slots.ts";
import { getMode } from "../definitions/compile/wiring.ts";
import { listTools } from "../definitions/kit.ts";
import type { Source } from "../definitions/parse/source.ts";
import { listGroups } from "../definitions/people.ts";
import type { AgentDefinition } from "../definitions/schemas/agent.ts";
import type { DepartmentDefinition } from "../definitions/schemas/department.ts";
import { describeArguments, describeGate, type GatedTool, writesOutside } from "../definitions/tool-traits.ts";

export type Found = ReturnType<typeof searchCatalog>;

function describeEntry(slug: string, { file, value }: Source<AgentDefinition | DepartmentDefinition>) {
  return { slug, name: value.name ?? slug, description: value.description, file };
}

function describeGuards(tool: GatedTool) {
  const writes = writesOutside(tool);
  const gate = describeGate(tool);
  const isDefault = writes && gate === null && tool.approval === undefined;
  return { name: tool.name, writes, gate, ...(isDefault && { gated_after_outside_text: true }) };
}

function describeAgent(catalog: Catalog, slug: string, source: Source<AgentDefinition>) {
  const agent = source.value;
  const settings = catalog.project.value;
  const subject = { agent, slug, kits: catalog.kits };
  const guards = listTools(subject, settings).map(describeGuards);
  const slots = (agent.credential_slots ?? []).map((slot) => ({ ...slot, owner: slug }));
  const isSet = new Map(slots.flatMap((slot) => listSlotKeys(slot, catalog.env)).map(({ env, set }) => [env, set]));
  return {
    ...describeEntry(slug, source),
    model: agent.model,
    remote: agent.remote?.card_url,
    coding_agent: agent.coding_agent,
    /** Its files, repositories and programs, each as a phrase. */
    other: findReach(subject, settings).access,
    output_schema: agent.output_schema,
    tools: listTools(subject).map(({ name }) => name),
    /** By tool, the names of its arguments. `known` is absent when it may take others. */
    tool_arguments: Object.fromEntries(listTools(subject).map((tool) => [tool.name, describeArguments(tool)])),
    /** Those of its tools that write or wait for a person. `gate` is "always", or a condition. */
    guarded: guards.filter(({ writes, gate }) => writes || gate !== null),
    hosts: [...new Set(listAgentHosts(subject, settings))],
    slots: [...isSet].map(([env, set]) => ({ env, set })),
    departments: listDepartmentsWith(catalog, slug).map((department) => department.slug),
  };
}

function describeDepartment(slug: string, source: Source<DepartmentDefinition>) {
  const { topology, orchestration, members } = source.value;
  const pattern: string = (getMode(source.value) === "topology" ? topology?.pattern : orchestration?.mode) ?? "";
  return { ...describeEntry(slug, source), pattern, members: members.map(({ alias }) => alias) };
}

function listDeclaredNames({ kits, project }: Catalog): Record<string, string[]> {
  const settings: Record<string, unknown> = project.value;
  const keys = [...kits.flatMap((kit) => Object.keys(kit.projectKeys ?? {})), "coding_agents"];
  const { people = {} } = project.value;
  const names = keys.map((key) => [key, Object.keys(settings[key] ?? {})]);
  return { ...Object.fromEntries(names), people: [...listGroups(people), ...Object.keys(people)] };
}

/** Those whose slug, name, description, tools, hosts or members hold every word of the query, in any letter case. */
export function searchCatalog(catalog: Catalog, query: string) {
  const words = query.normalize().toLowerCase().split(/\s+/);
  const matches = ({ slug, name, description }: ReturnType<typeof describeEntry>, more: string[]): boolean => {
    const text = [slug, name, description, ...more].join("\n").normalize().toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const agents = [...catalog.agents].map(([slug, source]) => describeAgent(catalog, slug, source));
  const departments = [...catalog.departments].map(([slug, source]) => describeDepartment(slug, source));
  const isRead = (slug: string): boolean => catalog.agents.has(slug) || catalog.departments.has(slug);
  return {
    agents: agents.filter((agent) => matches(agent, [...agent.tools, ...agent.hosts])),
    departments: departments.filter((department) => matches(department, department.members)),
    /** The names in dept.yaml that a manifest can refer to. */
    declared: listDeclaredNames(catalog),
    /** Those whose files are too faulty to be read, whatever the query. */
    unreadable: [...catalog.files.values()].filter(({ slug }) => !isRead(slug)),
  };
}
