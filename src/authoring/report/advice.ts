import { getMember, listCallees, type Member, type Team, usesModel } from "../../definitions/compile/team.ts";
import type { MemberAccess } from "./access.ts";

/** A doubt about a team's design. Unlike a warning, it may well be what the author meant. */
export interface Advice {
  code: "no_negative_cases" | "overlapping_roles" | "open_allowed_agents" | "pipeline_would_do" | "ungated_write";
  members: string[];
  message: string;
  remedy: string;
}

/** The share of their words that two descriptions must have in common to be hard to tell apart. */
const OVERLAP = 0.5;
const FILLER = new Set("a an and are about any for from in is it of on or that the to when with".split(" "));

/** The callees among which a model has to choose. A staged planner has no choice. */
function listChoices(team: Team, member: Member): Member[] {
  const callees = member.isStaged ? [] : listCallees(member);
  return callees.length > 1 ? callees.map((alias) => getMember(team, alias)) : [];
}

function checkNegativeCases(team: Team, member: Member): Advice[] {
  const choices = listChoices(team, member);
  const isHub = choices.every((callee) => !listCallees(callee).includes(member.alias));
  if (choices.length === 0 || !isHub || !team.isDepartment || choices.some(({ terms }) => terms.not_for)) return [];
  const message = `The routing table of ${member.alias} never says what a member is not for.`;
  const remedy = "Add not_for to the members that are easiest to mix up.";
  return [{ code: "no_negative_cases", members: [member.alias], message, remedy }];
}

function describeJob({ terms, agent }: Member): string {
  return (terms.use_when ?? terms.role ?? agent.description ?? "").toLowerCase();
}

function doRolesOverlap(a: Member, b: Member): boolean {
  const listCases = (member: Member): string[] => describeJob(member).match(/[^\s,;.][^,;.]*(?<!\s)/gu) ?? [];
  const collectWords = (member: Member): Set<string> =>
    new Set((describeJob(member).match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !FILLER.has(word)));
  const first = collectWords(a);
  const second = collectWords(b);
  const shared = [...first].filter((word) => second.has(word)).length;
  return (
    shared > OVERLAP * (first.size + second.size - shared) || listCases(a).some((one) => listCases(b).includes(one))
  );
}

function checkOverlap(team: Team): Advice[] {
  const members = [...team.members.values()];
  const tables = members.map((member) => listChoices(team, member));
  return members.flatMap((a, index) =>
    members
      .slice(index + 1)
      .filter((b) => tables.some((table) => table.includes(a) && table.includes(b)))
      .filter((b) => !a.terms.not_for && !b.terms.not_for && doRolesOverlap(a, b))
      .map((b) => ({
        code: "overlapping_roles" as const,
        members: [a.alias, b.alias],
        message: `The roles of ${a.alias} and ${b.alias} overlap, so a caller may choose either.`,
        remedy: "Give each case to one of them, part them with not_for, or merge them.",
      })),
  );
}

function checkOpenSpawning({ alias, agent, spawns }: Member): Advice[] {
  if (spawns.length === 0 || agent.sub_agents?.allowed_agents?.length) return [];
  const message = `${alias} has no allowed_agents, so it can spawn ${spawns.join(", ")}, and any agent added later.`;
  return [{ code: "open_allowed_agents", members: [alias], message, remedy: "List the agents that it needs." }];
}

function checkChain({ pattern, mode, driver, members }: Team): Advice[] {
  if (pattern !== "peer-to-peer" || mode !== "topology" || driver.kind !== "member") return [];
  const chain = new Set([driver.entry]);
  for (const alias of chain) {
    const [next, another] = members.get(alias)?.routes ?? [];
    if (another || (next && chain.has(next))) return [];
    if (next) chain.add(next);
  }
  if (chain.size < members.size) return [];
  const message = `These peers can only call each other in one line: ${[...chain].join(" > ")}.`;
  const remedy = "If every request needs them all, a pipeline does that in fewer model calls, and skips nobody.";
  return [{ code: "pipeline_would_do", members: [...chain], message, remedy }];
}

function checkUngatedWrites(team: Team, { alias, tools }: MemberAccess, feeds: string[]): Advice[] {
  const remotes = listCallees(getMember(team, alias)).filter((callee) => !usesModel(getMember(team, callee).agent));
  const reads = [...feeds, ...tools.filter(({ untrusted }) => untrusted).map(({ name }) => name), ...remotes];
  const ungated = tools.filter((tool) => tool.writes && !tool.gate && !tool.gated_after_outside_text);
  const writes = ungated.map(({ name }) => name);
  if (reads.length === 0 || writes.length === 0) return [];
  const message = `${alias} reads outside content (${reads.join(", ")}) that could steer a write with approval: none (${writes.join(", ")}).`;
  if (feeds.length > 0) {
    const remedy = "Take approval: none away, unless the write can do no harm whatever that text says.";
    return [{ code: "ungated_write", members: [alias], message, remedy }];
  }
  // Only a tool that the manifest writes out has annotations.
  const own = getMember(team, alias).agent.tools?.flatMap(({ name }) => (reads.includes(name) ? name : [])) ?? [];
  const hint = ` If you control the source of ${own.join(", ")}, set openWorldHint: false in its annotations.`;
  const remedy = `Take approval: none away, or give the write to a member that reads none.${own.length > 0 ? hint : ""}`;
  return [{ code: "ungated_write", members: [alias], message, remedy }];
}

/** `feeds` names the outside text that triggers start the team with. Every member of such a run may see it. */
export function giveAdvice(team: Team, access: MemberAccess[], feeds: string[]): Advice[] {
  const members = [...team.members.values()];
  return [
    ...access.flatMap((one) => checkUngatedWrites(team, one, feeds)),
    ...members.flatMap(checkOpenSpawning),
    ...members.flatMap((member) => checkNegativeCases(team, member)),
    ...checkOverlap(team),
    ...checkChain(team),
  ];
}
