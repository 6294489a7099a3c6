import { getMode, type Mode } from "../../../src/definitions/compile/wiring.ts";
import type { DepartmentDefinition } from "../../../src/definitions/schemas/department.ts";
import { MAX_MEMBERS, MAX_PEERS } from "../../../src/definitions/schemas/team-sizes.ts";
import { withRenaming } from "../editing/model/notes.ts";
import { valueAt, withValue } from "../editing/paths.ts";
import { uniqueName } from "./names.ts";
import { editShelf, shelve, unshelve } from "./shelf.ts";
import { mapSteps, withoutSteps } from "./step-edits.ts";

// Each edit gives a new department, in which all that referred to a changed member still holds.

export type Department = DepartmentDefinition;
export type Pattern = NonNullable<Department["topology"]>["pattern"];
type Edge = [string, string];

export const listAliases = ({ members }: Department): string[] => members.map(({ alias }) => alias);

/** What tells the members apart on the canvas: their aliases, with a number after one that is repeated. */
export function listMemberIds(team: Department): string[] {
  const aliases = listAliases(team);
  return aliases.map((alias, at) => (aliases.indexOf(alias) === at ? alias : `${alias} ${at + 1}`));
}

const PEER_LIMIT = `Peer-to-peer allows at most ${MAX_PEERS} peers.`;

export function checkNewMember({ members, topology }: Department): string | undefined {
  if (topology?.pattern === "peer-to-peer" && members.length >= MAX_PEERS)
    return `${PEER_LIMIT} Remove one, or change the wiring to a hub.`;
  if (members.length >= MAX_MEMBERS)
    return `A department has at most ${MAX_MEMBERS} members. Remove one, or split the department in two.`;
  return undefined;
}

export function checkPattern({ members }: Department, pattern: Pattern | undefined): string | undefined {
  return pattern === "peer-to-peer" && members.length > MAX_PEERS ? `${PEER_LIMIT} Remove some first.` : undefined;
}

/** A hub or a planner that is needed and not chosen is the first member that is free. */
function withLeads(team: Department): Department {
  const aliases = listAliases(team);
  const { mode, planner = aliases[0] } = team.orchestration ?? {};
  const planned = mode === "orchestrator" ? withValue(team, ["orchestration", "planner"], planner) : team;
  const { pattern, hub = aliases[0] } = team.topology ?? {};
  return pattern === "hub-orchestrator" ? withValue(planned, ["topology", "hub"], hub) : planned;
}

export function withMember(team: Department, agent: string): Department {
  return withLeads({ ...team, members: [...team.members, { alias: uniqueName(agent, listAliases(team)), agent }] });
}

function withLeadsRenamed(team: Department, from: string, to: string | undefined): Department {
  const leads = [
    ["topology", "hub"],
    ["topology", "entry"],
    ["orchestration", "planner"],
  ];
  return leads.reduce((now, path) => (valueAt(team, path) === from ? withValue(now, path, to) : now), team);
}

function withEdges(team: Department, change: (edges: Edge[]) => Edge[]): Department {
  const edges = team.topology?.edges;
  return edges ? withValue(team, ["topology", "edges"], change(edges)) : team;
}

function withoutReferences(team: Department, alias: string): Department {
  const unwired = withEdges(team, (edges) => edges.filter((edge) => !edge.includes(alias)));
  const unstepped = withoutSteps(unwired, ({ member }) => member === alias);
  return withLeads(withLeadsRenamed(unstepped, alias, undefined));
}

export function withoutMember(team: Department, index: number): Department {
  const alias = team.members[index]?.alias as string;
  const rest = { ...team, members: team.members.toSpliced(index, 1) };
  // When the alias was repeated, the other member keeps all that refers to it.
  if (listAliases(rest).includes(alias)) return rest;
  const edit = (one: Department): Department => withoutReferences(one, alias);
  return withRenaming(editShelf(edit(rest), edit), { key: "alias", from: alias, to: null });
}

export function withAlias(team: Department, index: number, to: string): Department {
  const from = team.members[index]?.alias as string;
  const named = withValue(team, ["members", index, "alias"], to);
  // When the alias was repeated, the other member keeps all that refers to it.
  if (listAliases(named).includes(from)) return named;
  const renamed = (alias: string): string => (alias === from ? to : alias);
  const edit = (one: Department): Department => {
    const wired = withEdges(one, (edges) => edges.map((edge) => edge.map(renamed) as Edge));
    const stepped = mapSteps(wired, (step) => (step.member === from ? { ...step, member: to } : step));
    return withLeadsRenamed(stepped, from, to);
  };
  return withRenaming(editShelf(edit(named), edit), { key: "alias", from, to });
}

export function withMemberAt(team: Department, from: number, to: number): Department {
  const moved = team.members.slice(from, from + 1);
  return { ...team, members: team.members.toSpliced(from, 1).toSpliced(to, 0, ...moved) };
}

/** A pattern that was chosen before comes back as it was left. */
export function withPattern(team: Department, pattern: Pattern | undefined): Department {
  const { topology } = team;
  const left = topology ? shelve(team, `pattern ${topology.pattern}`, { topology }) : team;
  const chosen = pattern && (unshelve(left, `pattern ${pattern}`)?.topology ?? { pattern });
  return withLeads(withValue(left, ["topology"], chosen));
}

/** Closing the peers again brings back the edges that they had. */
export function withOpenPeers(team: Department, isOpen: boolean): Department {
  const edges = isOpen ? undefined : (unshelve(team, "edges")?.topology?.edges ?? []);
  return withValue(isOpen ? shelve(team, "edges", { topology: team.topology }) : team, ["topology", "edges"], edges);
}

/** A new workflow starts as the members in a row. */
function buildOrchestration(team: Department, mode: Mode): Department["orchestration"] {
  const aliases = listAliases(team);
  const { planner = team.topology?.hub } = team.orchestration ?? {};
  const steps = aliases.map((id, at) => ({ id, member: id, ...(at > 0 && { depends_on: aliases.slice(at - 1, at) }) }));
  if (mode === "topology") return undefined;
  return mode === "workflow"
    ? { mode, ...(steps.length > 0 && { steps }) }
    : { mode: "orchestrator", planner, style: mode };
}

/**
 * A mode that was chosen before comes back as it was left. A new one keeps the topology where it has a meaning: under a
 * dynamic planner, edges say whom it may plan for.
 */
export function withMode(team: Department, mode: Mode): Department {
  const { topology = unshelve(team, "topology")?.topology } = team;
  const wired = shelve(team, "topology", { topology });
  const left = shelve(wired, `mode ${getMode(team)}`, { topology: team.topology, orchestration: team.orchestration });
  const earlier = unshelve(left, `mode ${mode}`);
  const keepsTopology = earlier ? earlier.topology : mode === "dynamic" && topology?.edges;
  const isWired = mode === "topology" || mode === "static" || keepsTopology;
  const rewired = withValue(left, ["topology"], isWired ? (topology ?? { pattern: "pipeline" }) : undefined);
  const orchestration = earlier ? earlier.orchestration : buildOrchestration(team, mode);
  return withLeads(withValue(rewired, ["orchestration"], orchestration));
}

export function withEdge(team: Department, from: string, to: string, isOn: boolean): Department {
  const others = (team.topology?.edges ?? []).filter(([caller, callee]) => caller !== from || callee !== to);
  return withValue(team, ["topology", "edges"], isOn ? [...others, [from, to]] : others);
}

export const isPeers = (team: Department): boolean =>
  getMode(team) !== "workflow" && team.topology?.pattern === "peer-to-peer";

export const isPipeline = (team: Department): boolean =>
  ["topology", "static"].includes(getMode(team)) && team.topology?.pattern === "pipeline";
