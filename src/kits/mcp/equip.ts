import { DeptError, refuse } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import type { Member } from "../../definitions/compile/team.ts";
import { listTools } from "../../definitions/kit.ts";
import { isAmong, listRequiredTools } from "../../definitions/tool-traits.ts";
import { isWrite, listCalls } from "../../journal/state.ts";
import { toWireName } from "../../models/wire-names.ts";
import { checkDenied } from "../../policy/gates/rules.ts";
import { withSignIn } from "../../policy/sign-in.ts";
import type { Task } from "../../policy/task.ts";
import type { Equipment } from "../../tools/equipment.ts";
import { describeWithRequires, type Tool } from "../../tools/tool.ts";
import { callTool, type Offer } from "./call.ts";
import { getToolPrefix, listDeclaredTools, listServerUses } from "./declared.ts";
import { McpFault } from "./link.ts";
import type { ToolListing } from "./listing.ts";
import type { ServerUse } from "./schema.ts";
import { Server } from "./server.ts";

/** Providers refuse more. */
const MAX_OFFERED = 128;

/** `dept check` starts no server, so a misspelt rule, which would guard nothing, can only be found here. */
function refuseUnknownNames(member: Member, use: ServerUse, listing: ToolListing): void {
  const { agent, deniedTools, gatedTools } = member;
  const prefix = getToolPrefix(use);
  const needed = [...(agent.must_call ?? []), ...listTools(member).flatMap(listRequiredTools)];
  const named = use.tools ? listDeclaredTools(use).map(({ name }) => name) : [...deniedTools, ...gatedTools, ...needed];
  for (const full of named.filter((name) => name.startsWith(prefix) && !name.endsWith("*"))) {
    const name = full.slice(prefix.length);
    const found = listing.get(name);
    if (found === undefined) {
      const cause = `The MCP server "${use.name}" has no tool "${name}", which this member's files name.`;
      refuse(cause, suggest(name, [...listing.keys()]));
    }
    if (typeof found === "string" && use.tools) {
      refuse(`${full} cannot be used: ${found}.`, `Remove it from ${member.file}.`);
    }
  }
}

function findOffer(server: Server, name: string): Offer | undefined {
  const declared = listDeclaredTools(server.use).find((tool) => isAmong(name, [tool.name]));
  return declared && { server, declared: { ...declared, name } };
}

async function listOffers({ member }: Task, server: Server): Promise<Offer[]> {
  const { use } = server;
  if (isAmong(`${getToolPrefix(use)}*`, member.deniedTools)) return [];
  const listing = await server.list().catch((error) => {
    if (!(error instanceof McpFault)) throw error;
    throw new DeptError("unavailable", server.describe(error), `Check mcp_servers.${use.name} in dept.yaml.`);
  });
  refuseUnknownNames(member, use, listing);
  const offers = [...listing].flatMap(([name, listed]) => {
    const offer = findOffer(server, getToolPrefix(use) + name);
    return offer && typeof listed !== "string" ? [{ ...offer, listed }] : [];
  });
  // A server may list them in any order, and the provider's cache needs one.
  return offers.sort((a, b) => (a.declared.name < b.declared.name ? -1 : 1));
}

function refuseUnfit({ agent, file, deniedTools }: Member, offers: Offer[]): void {
  const names = [...(agent.tools ?? []), ...offers.map(({ declared }) => declared)].map(({ name }) => name);
  const remedy = `Name the tools that it needs, under mcp_servers in ${file}.`;
  const count = names.filter((name) => !isAmong(name, deniedTools)).length;
  if (count > MAX_OFFERED) refuse(`It has ${count} tools, and a model can be offered ${MAX_OFFERED}.`, remedy);
  const taken = new Map<string, string>();
  for (const name of names) {
    const rival = taken.get(toWireName(name));
    if (rival) refuse(`A model would see ${rival} and ${name} under one name.`, remedy);
    taken.set(toWireName(name), name);
  }
}

function createTool(task: Task, offer: Offer): Tool {
  const { declared, listed } = offer;
  const { name } = declared;
  const { $schema: _dialect, ...schema } = listed?.schema ?? {};
  return {
    name,
    description: describeWithRequires(listed?.description || name, declared),
    schema,
    isOrdered: declared.effect === "write",
    hidden: !listed || checkDenied(task, name) !== undefined,
    run: (_task, call, args) => callTool(offer, task, call, args),
  };
}

/** A task that may have a write in doubt, its own or a callee's, has to reach its loop whatever the servers do. */
function mustGoOn({ state, scope }: Task): boolean {
  const isInDoubt = listCalls(state).some((call) => !call.result && isWrite(call));
  return isInDoubt || scope.signal.aborted || state.children.some(({ outcome }) => !outcome);
}

export async function equip(task: Task): Promise<Equipment> {
  const servers = listServerUses(task.member.agent).map((use) => new Server(task, use));
  const missing: string[] = [];
  const goWithout = (error: unknown, lost: Server[]): Offer[] => {
    if (!mustGoOn(task) || !(error instanceof DeptError || task.scope.signal.aborted)) throw error;
    missing.push(...lost.map(({ use }) => use.name));
    return [];
  };
  const listings = servers.map((server) => ({ server, first: listOffers(task, server) }));
  for (const { first } of listings) first.catch(() => {});
  let offers: Offer[] = [];
  // A task waits for one thing at a time, so the sign-ins take turns.
  for (const { server, first } of listings) {
    const user = { task, slots: server.slots, tool: server.use.name, arguments: {} };
    const listing = withSignIn(user, (isRepeat) => (isRepeat ? listOffers(task, server) : first));
    offers.push(...(await listing.catch((error) => goWithout(error, [server]))));
  }
  try {
    refuseUnfit(task.member, offers);
  } catch (error) {
    offers = goWithout(error, servers);
  }

  for (const { part, result } of listCalls(task.state)) {
    if (result || offers.some(({ declared }) => declared.name === part.tool)) continue;
    offers.push(...servers.flatMap((server) => findOffer(server, part.tool) ?? []));
  }
  const note = `These MCP servers cannot be used now, so say what you could not do: ${missing.sort().join(", ")}.`;
  return { tools: offers.map((offer) => createTool(task, offer)), instructions: missing.length > 0 ? note : undefined };
}
