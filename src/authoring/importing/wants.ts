import { findReach, listAgentHosts } from "../../definitions/compile/reach.ts";
import { describeSignIns } from "../../definitions/compile/sign-in.ts";
import { listSlotKeys, needsPerson } from "../../definitions/compile/slots.ts";
import { listPlaceholders, parseVarName } from "../../definitions/expressions/template.ts";
import { type AgentWithKits, listTools } from "../../definitions/kit.ts";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import { describeGate, type GatedTool, writesOutside } from "../../definitions/tool-traits.ts";

/** All that a manifest asks for. */
export type Wants = ReturnType<typeof collectWants>;

export const describeRequest = ({ action }: GatedTool): string | undefined =>
  action?.type === "http" ? `${action.method ?? "GET"} ${action.url}` : undefined;

/** A POST counts as a write even when the manifest says that it only reads. */
export const isPossibleWrite = (tool: GatedTool): boolean =>
  writesOutside(tool) || !/^(GET|HEAD) /.test(describeRequest(tool) ?? "GET ");

export function listSpawnable({ sub_agents }: AgentDefinition): string[] {
  if (!sub_agents?.enabled) return [];
  return sub_agents.allowed_agents?.length ? sub_agents.allowed_agents : ["any listed agent"];
}

export const listModels = ({ model, fallback_models = [] }: AgentDefinition): string[] =>
  model ? [model, ...fallback_models] : fallback_models;

export function collectWants(subject: AgentWithKits, settings: ProjectDefinition, more: string[] = []) {
  const { agent, slug } = subject;
  const { remote, credential_slots = [] } = agent;
  const tools = listTools(subject, settings);
  const reach = findReach(subject, settings);
  const templates = [agent.system_prompt, remote?.vars, tools.map(({ action }) => action)];
  const vars = listPlaceholders(templates).flatMap((name) => parseVarName(name) ?? []);
  return {
    hosts: [...new Set([...listAgentHosts(subject, settings), ...more])],
    /** `name` is its variable, or `<agent>/<slot>` for a key that is only ever stored. */
    keys: credential_slots.flatMap((slot) =>
      listSlotKeys({ ...slot, owner: slug }, {}).map(({ env: name, hosts }) => ({ slot: slot.ref, name, hosts })),
    ),
    oauth: credential_slots.flatMap((slot) => (slot.oauth ? { slot: slot.ref, needs_person: needsPerson(slot) } : [])),
    /** `gate` is "always", or the condition under which a call waits for a person. */
    writes: tools
      .filter(isPossibleWrite)
      .map((tool) => ({ tool: tool.name, request: describeRequest(tool), gate: describeGate(tool) })),
    reads: (agent.tools ?? []).flatMap((tool) => (isPossibleWrite(tool) ? [] : (describeRequest(tool) ?? []))),
    other: [
      ...reach.access,
      ...describeSignIns(credential_slots),
      ...reach.variables.map((name) => `has programs that are given ${name}`),
      ...listSpawnable(agent).map((other) => `starts ${other}`),
      ...listModels(agent).map((model) => `uses the model ${model}`),
      ...[...new Set([...vars, ...reach.vars])].map((name) => `is given the var ${name}`),
      ...(remote ? ["runs elsewhere, where Dept cannot bound what it does, or pin it"] : []),
    ],
  };
}
