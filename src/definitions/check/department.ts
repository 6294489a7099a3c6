import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import { flattenSteps } from "../compile/dag.ts";
import { findEntry, isStaged, listPlanTargets, listRoutes } from "../compile/wiring.ts";
import { listTools } from "../kit.ts";
import { type Report, reportRepeats, within } from "../parse/source.ts";
import type { DepartmentDefinition, MemberDefinition } from "../schemas/department.ts";
import { MAX_MEMBERS, MAX_PEERS, MIN_MEMBERS } from "../schemas/team-sizes.ts";
import { checkAlias, checkToolNames } from "./gates.ts";
import { checkOrchestration } from "./orchestration.ts";
import { checkRemovedRoutes } from "./sub-agents.ts";

const MEANINGLESS_ALIAS = /^(agent|member|worker|bot|step)[_.-]?\d*$/i;
const PATTERN_OF_KEY = { hub: "hub-orchestrator", entry: "peer-to-peer", edges: "peer-to-peer" } as const;

function checkSize({ members, topology, orchestration }: DepartmentDefinition, report: Report): void {
  const size = members.length;
  // A workflow of one member still has an order to keep, as between a tool step and a model's.
  if (size < (orchestration?.mode === "workflow" && size > 0 ? 1 : MIN_MEMBERS)) {
    const remedy = "Add a member, or run the agent alone with `dept run <agent>`.";
    report.error(["members"], `A department needs at least ${MIN_MEMBERS} members, and this has ${size}.`, remedy);
  } else if (size > MAX_MEMBERS) {
    const remedy = "Remove some, or split the department in two.";
    report.error(["members"], `A department has at most ${MAX_MEMBERS} members, and this has ${size}.`, remedy);
  } else if (topology?.pattern === "peer-to-peer" && size > MAX_PEERS) {
    const remedy = "Remove some, or use the hub-orchestrator pattern.";
    report.error(["members"], `Peer-to-peer allows at most ${MAX_PEERS} peers, and this has ${size}.`, remedy);
  }
}

function checkTopology({ members, topology }: DepartmentDefinition, report: Report): void {
  if (!topology) return;
  const aliases = members.map(({ alias }) => alias);

  if (topology.pattern === "hub-orchestrator" && !topology.hub) {
    report.error([], "A hub-orchestrator topology has no hub.", `Add hub: <alias>, one of: ${aliases.join(", ")}.`);
  }
  for (const [key, pattern] of Object.entries(PATTERN_OF_KEY)) {
    if (topology[key as keyof typeof PATTERN_OF_KEY] === undefined || topology.pattern === pattern) continue;
    report.error([key], `"${key}" has no meaning in a ${topology.pattern}.`, `Remove it, or use ${pattern}.`);
  }
  for (const key of ["hub", "entry"] as const) checkAlias(topology[key], aliases, within(report, key));
  topology.edges?.forEach(([from, to], index) => {
    for (const alias of [from, to]) checkAlias(alias, aliases, within(report, "edges", index));
    if (from === to) report.error(["edges", index], `"${from}" cannot call itself.`, "Remove this edge.");
  });
}

function listTargets(department: DepartmentDefinition, alias: string): string[] {
  return [...listRoutes(department, alias), ...listPlanTargets(department, alias)];
}

function adviseOnRouting(department: DepartmentDefinition, report: Report): void {
  const entry = findEntry(department);
  const inSteps = flattenSteps(department.orchestration?.steps).flatMap(({ member }) => member ?? []);
  const starters = entry === undefined ? inSteps : [entry];
  if (!department.members.some(({ alias }) => starters.includes(alias))) return;
  const reached = new Set(starters);
  for (const alias of reached) for (const next of listTargets(department, alias)) reached.add(next);
  department.members.forEach(({ alias, use_when }, index) => {
    if (!reached.has(alias) && entry === undefined) {
      report.warning([index], `No step uses "${alias}".`, "Add a step, or remove the member.");
    } else if (!reached.has(alias)) {
      report.warning([index], `No edge leads from "${entry}" to "${alias}".`, "Add an edge, or remove the member.");
    } else if (!starters.includes(alias) && !use_when && !isStaged(department)) {
      const remedy = "Say which requests belong to it: callers choose whom to ask by use_when and not_for.";
      report.warning([index], `The specialist "${alias}" has no use_when.`, remedy);
    }
  });
}

function checkGatedTools(rules: Partial<MemberDefinition>, tools: string[], report: Report): void {
  for (const key of ["deny_tools", "require_approval"] as const) {
    checkToolNames(rules[key] ?? [], tools, within(report, key), true);
  }
}

export async function checkDepartment(written: DepartmentDefinition, catalog: Catalog, report: Report): Promise<void> {
  checkSize(written, report);
  const members = written.members.slice(0, MAX_MEMBERS * 2);
  const department = { ...written, members };
  const aliases = members.map(({ alias }) => alias);
  reportRepeats(aliases, "alias", (index) => ["members", index, "alias"], report);
  checkTopology(written, within(report, "topology"));

  const listToolNames = (slug: string): string[] | undefined => {
    const agent = catalog.agents.get(slug)?.value;
    return agent && listTools({ agent, slug, kits: catalog.kits }).map(({ name }) => name);
  };
  members.forEach((member, index) => {
    const here = within(report, "members", index);
    const { alias, agent } = member;
    const listed = catalog.files.get(agent);
    if (listed?.kind === "department") {
      here.error(["agent"], `"${agent}" is a department, and only agents can be members.`, "List its agents instead.");
    } else if (!listed) {
      const remedy = `Add agents/${agent}.yaml, or name a listed agent. ${suggest(agent, [...catalog.agents.keys()])}`;
      here.error(["agent"], `The agent "${agent}" is not listed in this project.`, remedy);
    }
    if (MEANINGLESS_ALIAS.test(alias)) {
      const remedy = "Name it for its job, such as billing or reviewer: models route by these names.";
      here.warning(["alias"], `The alias "${alias}" says nothing about the member.`, remedy);
    }
    const mustCall = alias === findEntry(written) && listTargets(written, alias).length > 0;
    const { remote, coding_agent } = catalog.agents.get(agent)?.value ?? {};
    if (mustCall && (remote || coding_agent)) {
      const cause = `"${agent}" is a ${remote ? "remote" : "coding"} agent, so it cannot call the other members.`;
      here.error(["agent"], cause, "Let a local agent lead, and make this one a member that it calls.");
    }
    const tools = listToolNames(agent);
    if (tools) checkGatedTools(member, tools, here);
  });

  if (members.every(({ agent }) => catalog.agents.has(agent))) {
    const tools = members.flatMap(({ agent }) => listToolNames(agent) ?? []);
    checkGatedTools(department, tools, report);
  }
  await checkOrchestration(department, catalog, report);
  adviseOnRouting(department, within(report, "members"));
  checkRemovedRoutes(department, catalog, within(report, "members"));
}
