import type { Catalog } from "../definitions/catalog.ts";
import { findReach } from "../definitions/compile/reach.ts";
import { findSlotSecret, getSlotLabel } from "../definitions/compile/slots.ts";
import { getMode } from "../definitions/compile/wiring.ts";
import { listTools } from "../definitions/kit.ts";
import type { Listing } from "../definitions/parse/discover.ts";
import type { AgentDefinition } from "../definitions/schemas/agent.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { describeGate, type GatedTool, writesOutside } from "../definitions/tool-traits.ts";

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
    coding_agent?: string;
    /** Its files, repositories and programs, each as a phrase. */
    other: string[];
    output_schema?: JsonSchema;
    tools: string[];
    /** Those of its tools that write or wait for a person. `gate` is "always", or a condition. */
    guarded: { name: string; writes: boolean; gate: string | null; gated_after_outside_text?: boolean }[];
    hosts: string[];
    slots: { env: string; set: boolean }[];
    departments: string[];
  })[];
  departments: (Entry & { pattern: string; members: string[] })[];
  /** Those whose files are too faulty to be read, whatever the query. */
  unreadable: Listing[];
  /** The names in dept.yaml that a manifest can refer to. */
  declared: Record<string, string[]>;
}

function listGuarded(tools: GatedTool[]): Found["agents"][number]["guarded"] {
  return tools
    .map((tool) => {
      const writes = writesOutside(tool);
      const gate = describeGate(tool);
      const isDefault = writes && gate === null && tool.approval === undefined;
      return { name: tool.name, writes, gate, ...(isDefault && { gated_after_outside_text: true }) };
    })
    .filter(({ writes, gate }) => writes || gate !== null);
}

function listManifestHosts({ remote, tools = [], guardrails }: AgentDefinition): string[] {
  const ofTools = tools.map(({ action }) => (action?.type === "http" ? action.url : undefined));
  const urls = [remote?.card_url, ...ofTools, guardrails?.input?.http?.url, guardrails?.output?.http?.url];
  return [...new Set(urls.flatMap((url) => (url && URL.canParse(url) ? [new URL(url).host] : [])))];
}

function describeSlots(
  { credential_slots = [] }: AgentDefinition,
  owner: string,
  { env }: Catalog,
): Found["agents"][number]["slots"] {
  const slots = credential_slots.map((slot) => ({ ...slot, owner }));
  const byLabel = new Map(slots.map((slot) => [getSlotLabel(slot), findSlotSecret(slot, env) !== undefined]));
  return [...byLabel].map(([label, set]) => ({ env: label, set }));
}

function listDeclaredNames({ kits, project }: Catalog): Found["declared"] {
  const settings: Record<string, unknown> = project.value;
  const keys = [...kits.flatMap((kit) => Object.keys(kit.projectKeys ?? {})), "coding_agents"];
  return Object.fromEntries(keys.map((key) => [key, Object.keys(settings[key] ?? {})]));
}

/** Those whose slug, name, description, tools, hosts or members hold every word of the query, in any letter case. */
export function searchCatalog(catalog: Catalog, query: string): Found {
  const folded = (text: string): string => text.normalize().toLowerCase();
  const words = folded(query).split(/\s+/);
  const matches = ({ slug, name, description }: Entry, more: string[]): boolean => {
    const text = folded([slug, name, description, ...more].join("\n"));
    return words.every((word) => text.includes(word));
  };
  const agents = [...catalog.agents].map(([slug, { file, value }]) => {
    const subject = { agent: value, slug, kits: catalog.kits };
    const reach = findReach(subject, catalog.project.value);
    return {
      slug,
      name: value.name ?? slug,
      description: value.description,
      file,
      model: value.model,
      remote: value.remote?.card_url,
      coding_agent: value.coding_agent,
      other: reach.access,
      output_schema: value.output_schema,
      tools: listTools(subject).map(({ name }) => name),
      guarded: listGuarded(listTools(subject, catalog.project.value)),
      hosts: [...new Set([...listManifestHosts(value), ...reach.hosts])],
      slots: describeSlots(value, slug, catalog),
      departments: [...catalog.departments].flatMap(([team, { value: department }]) =>
        department.members.some(({ agent }) => agent === slug) ? [team] : [],
      ),
    };
  });
  const departments = [...catalog.departments].map(([slug, { file, value }]) => ({
    slug,
    name: value.name ?? slug,
    description: value.description,
    file,
    pattern: getMode(value) === "topology" ? (value.topology?.pattern ?? "") : (value.orchestration?.mode ?? ""),
    members: value.members.map(({ alias }) => alias),
  }));
  return {
    agents: agents.filter((agent) => matches(agent, [...agent.tools, ...agent.hosts])),
    departments: departments.filter((department) => matches(department, department.members)),
    declared: listDeclaredNames(catalog),
    unreadable: [...catalog.files.values()].filter(
      ({ slug }) => !catalog.agents.has(slug) && !catalog.departments.has(slug),
    ),
  };
}
