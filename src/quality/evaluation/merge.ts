import { isDeepStrictEqual } from "node:util";
import { refuse } from "../../base/errors.ts";
import { flattenSteps } from "../../definitions/compile/dag.ts";
import { createPin, type Pin } from "../../definitions/compile/pin.ts";
import { listRefs, needsPerson } from "../../definitions/compile/slots.ts";
import { getMember, type Member, type Team } from "../../definitions/compile/team.ts";
import type { KitDefinition } from "../../definitions/kit.ts";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import type { Rails } from "../../definitions/schemas/common.ts";
import type { ToolDefinition } from "../../definitions/schemas/tool.ts";
import { isAmong } from "../../definitions/tool-traits.ts";

export function refuseMerge(team: Team, cause: string): never {
  const remedy = "Write the single agent that you would use in its place, and give its name to --against.";
  refuse(`${team.name} cannot be merged into one agent: ${cause}.`, remedy);
}

/** A slot is known by its agent's slug and its ref, so that no tool comes to use another's key. */
const qualifyRef = ({ slug }: Member, ref: string): string => `${slug}.${ref}`;

function mergeTools(team: Team, members: Member[]): ToolDefinition[] {
  const tools = new Map<string, ToolDefinition>();
  for (const member of members) {
    for (const { action, ...tool } of member.agent.tools ?? []) {
      if (isAmong(tool.name, member.deniedTools)) continue;
      const merged: ToolDefinition = {
        ...tool,
        ...(isAmong(tool.name, member.gatedTools) && { approval: "human" }),
        action:
          action?.type === "http" && action.auth_ref
            ? { ...action, auth_ref: listRefs(action.auth_ref).map((ref) => qualifyRef(member, ref)) }
            : action,
      };
      if (!isDeepStrictEqual(tools.get(tool.name) ?? merged, merged))
        refuseMerge(team, `two members have a tool "${tool.name}", on different terms`);
      tools.set(tool.name, merged);
    }
  }
  return [...tools.values()];
}

/** Every rail of every member holds. */
function mergeRails(team: Team, members: Member[], direction: "input" | "output"): Rails | undefined {
  const all = members.flatMap(({ rails }) => rails.flatMap((set) => set[direction] ?? []));
  if (all.some(({ http }) => http)) refuseMerge(team, "it has a rail that calls a service");
  if (all.length === 0) return undefined;
  const lengths = all.flatMap(({ max_length }) => max_length ?? []);
  const deny = [...new Set(all.flatMap((rails) => rails.deny ?? []))];
  return {
    max_length: lengths.length > 0 ? Math.min(...lengths) : undefined,
    deny: deny.length > 0 ? deny : undefined,
    redact_pii: all.some(({ redact_pii }) => redact_pii),
  };
}

/** The member whose answer is the team's. */
function findAnswerer(team: Team): Member {
  const { driver } = team;
  if (driver.kind === "member") return getMember(team, driver.entry);
  const last = driver.steps.at(-1);
  if (flattenSteps(driver.steps).some(({ approve, ask }) => approve ?? ask)) refuseMerge(team, "a step asks a person");
  if (flattenSteps(driver.steps).some(({ tool }) => tool)) refuseMerge(team, "a step calls a tool with no model");
  if (driver.output || !last?.member || last.for_each) refuseMerge(team, "its output is no one member's answer");
  return getMember(team, last.member);
}

function mergePrompts({ name, driver }: Team, members: Member[]): string {
  const steps = driver.kind === "graph" ? flattenSteps(driver.steps) : [];
  const parts = members.map(({ alias, agent, terms }) => {
    const orders = steps.flatMap(({ member, prompt }) => (member === alias && prompt) || []);
    return [`## ${alias}`, terms.role ?? agent.description, agent.system_prompt, ...orders].filter(Boolean).join("\n");
  });
  const opening =
    `You are alone. You do all the work of the team "${name}", whose members' instructions follow. ` +
    "Where one says to pass work to another, do that work yourself. Give only the team's final answer.";
  return [opening, ...parts].join("\n\n");
}

/**
 * The members as one agent, with their prompts, tools, gates and rails. It can reach nothing that the team could not,
 * and sends nothing to a model that a member did not use. Throws for a team where that cannot be made sure of.
 */
export function pinMergedAgent(team: Team, model: string | undefined, kits: readonly KitDefinition[]): Pin {
  if (!team.isDepartment) refuseMerge(team, "it is not a department");
  const members = [...team.members.values()];
  // A folder, a sandbox or a server's grant belongs to one member, so a merged agent cannot have it on the same terms.
  const ownKeys = [...kits.flatMap((kit) => Object.keys(kit.agentKeys ?? {})), "coding_agent", "remote"];
  for (const { alias, agent } of members) {
    const key = Object.keys(agent).find((one) => ownKeys.includes(one));
    if (key) refuseMerge(team, `${alias} has ${key}, which is its own`);
    if (agent.credential_slots?.some((slot) => (slot.oauth ? needsPerson(slot) : !slot.env)))
      refuseMerge(team, `${alias} has a key that is stored for it`);
  }
  if (!model && new Set(members.map(({ agent }) => agent.model ?? team.model)).size > 1)
    refuseMerge(team, "its members use different models, and --model does not name one for all");
  const answerer = findAnswerer(team).agent;
  const slots = members.flatMap((member) =>
    (member.agent.credential_slots ?? []).map((slot) => ({ ...slot, ref: qualifyRef(member, slot.ref) })),
  );
  const value: AgentDefinition = {
    system_prompt: mergePrompts(team, members),
    model: answerer.model,
    temperature: answerer.temperature,
    reasoning: answerer.reasoning,
    provider_options: answerer.provider_options,
    max_output_tokens: answerer.max_output_tokens,
    context_window: answerer.context_window,
    output_schema: answerer.output_schema,
    ask_user: members.some(({ agent }) => agent.ask_user),
    tools: mergeTools(team, members),
    credential_slots: slots,
    guardrails: { input: mergeRails(team, members, "input"), output: mergeRails(team, members, "output") },
  };
  const name = `${team.name}-merged`;
  return createPin({ name, agents: [{ slug: name, file: team.file, value }], model: team.model, limits: team.limits });
}
