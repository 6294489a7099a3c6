import { type AgentWithKits, type Reach, selectKits } from "../kit.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import { describeConfinement, findCodingAgent, listSecretSources } from "./programs.ts";
import { listOAuthHosts } from "./slots.ts";

export const parseHosts = (urls: (string | undefined)[]): string[] =>
  urls.flatMap((url) => URL.parse(url ?? "")?.host ?? []);

export function listRailHosts({ guardrails }: Pick<AgentDefinition, "guardrails">): string[] {
  return parseHosts([guardrails?.input?.http?.url, guardrails?.output?.http?.url]);
}

function describeCodingAgent(agent: AgentDefinition, project: ProjectDefinition): Reach {
  const { command, args = [], env, unsandboxed } = findCodingAgent(agent, project) ?? {};
  const access = [
    `runs the program ${[command ?? agent.coding_agent, ...args].join(" ")} in its workspace, ${describeConfinement(unsandboxed)}`,
    agent.workspace?.access === "write"
      ? "waits for a person whenever that program asks for permission"
      : "is refused whenever that program asks to write or to run a command",
    "is not bounded by Dept in what it spends, or in what it reads, writes, runs and sends without asking",
  ];
  return { ...listSecretSources(env), access };
}

/** What an agent reaches through its kits, or as a coding agent. */
export function findReach({ agent, slug, kits }: AgentWithKits, project: ProjectDefinition): Required<Reach> {
  const all = selectKits(kits, agent).map((kit) => kit.reach(agent, slug, project));
  if (agent.coding_agent) all.push(describeCodingAgent(agent, project));
  const join = (key: keyof Reach): string[] => [...new Set(all.flatMap((reach) => reach[key] ?? []))];
  return {
    hosts: join("hosts"),
    slots: join("slots"),
    variables: join("variables"),
    vars: join("vars"),
    optionalVars: join("optionalVars"),
    access: join("access"),
  };
}

/** Every host that a manifest reaches: as a remote agent, and through its rails, its actions, its kits and its sign-ins. */
export function listAgentHosts(subject: AgentWithKits, project: ProjectDefinition): string[] {
  const { agent } = subject;
  const actions = (agent.tools ?? []).map(({ action }) => (action?.type === "http" ? action.url : undefined));
  const own = [...parseHosts([agent.remote?.card_url]), ...listRailHosts(agent), ...parseHosts(actions)];
  return [...own, ...findReach(subject, project).hosts, ...(agent.credential_slots ?? []).flatMap(listOAuthHosts)];
}
