import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../base/errors.ts";
import type { Catalog } from "../definitions/catalog.ts";
import { flattenSteps } from "../definitions/compile/dag.ts";
import { listAgentHosts, listRailHosts, parseHosts } from "../definitions/compile/reach.ts";
import { findSlots } from "../definitions/compile/slots.ts";
import { type AgentWithKits, listKitTools, listTools } from "../definitions/kit.ts";
import { type Draft, loadCatalog } from "../definitions/load.ts";
import { type Deciders, listApprovals, readDeciders } from "../definitions/people.ts";
import type { AgentDefinition } from "../definitions/schemas/agent.ts";
import { getAuthRef, isAmong } from "../definitions/tool-traits.ts";

// An admin who could edit a file through the API could name themselves in it, or copy its tool without the gate. So what
// `by` reserves for some people, and all else that reaches the same thing, is changed only in the project's folder.

/** These steer a model and nothing else, and what the model then does still meets the gate. */
const FREE_KEYS = [
  "$schema",
  "name",
  "description",
  "system_prompt",
  "model",
  "fallback_models",
  "temperature",
  "reasoning",
];
const REMEDY =
  "Make this change in the project's folder. Through the API, only its name, description, prompt and model can change.";

const nameHost = (host: string): string => `the host ${URL.parse(`http://${host}`)?.hostname ?? host}`;
const nameTool = ({ name }: { name: string }): string => `the tool ${name}`;

function nameKeys(slots: AgentDefinition["credential_slots"] = []): string[] {
  return slots.flatMap(({ env, oauth }) => {
    const variables = [env, typeof oauth === "object" && oauth.client_secret_env];
    return variables.flatMap((variable) => (variable ? `the key ${variable}` : []));
  });
}

function nameWholeAgent({ remote, coding_agent }: AgentDefinition): string[] {
  return coding_agent ? [`the coding agent ${coding_agent}`] : parseHosts([remote?.card_url]).map(nameHost);
}

/** What an agent's reserved calls act on, or with. */
function listReserved(subject: AgentWithKits): string[] {
  const { agent } = subject;
  const ofTools = listTools(subject)
    .filter(({ approval }) => readDeciders(approval))
    .flatMap((tool) => [
      ...nameKeys(findSlots(agent.credential_slots, getAuthRef(tool))),
      ...(tool.action?.type === "http" ? parseHosts([tool.action.url]).map(nameHost) : []),
      ...(tool.effect ? [nameTool(tool)] : []),
    ]);
  const isWhole = readDeciders(agent.remote?.approval ?? agent.approval) !== undefined;
  return isWhole ? [...ofTools, ...nameWholeAgent(agent), ...nameKeys(agent.credential_slots)] : ofTools;
}

function listReached({ agents, departments, kits, project }: Catalog, slug: string): string[] {
  const department = departments.get(slug)?.value;
  if (department) return [...listRailHosts(department).map(nameHost), ...nameKeys(department.credential_slots)];
  const agent = agents.get(slug)?.value;
  if (!agent) return [];
  const subject = { agent, slug, kits };
  return [
    ...listAgentHosts(subject, project.value).map(nameHost),
    ...nameKeys(agent.credential_slots),
    ...listKitTools(subject).map(nameTool),
    ...nameWholeAgent(agent),
  ];
}

export function listDeciders({ agents, departments, kits }: Catalog, slug: string): Deciders[] {
  const agent = agents.get(slug)?.value;
  const holders = agent
    ? listApprovals({ agent, slug, kits })
    : flattenSteps(departments.get(slug)?.value.orchestration?.steps);
  return holders.flatMap((holder) => readDeciders(holder) ?? []);
}

const namesDeciders = (catalog: Catalog, slug: string): boolean => listDeciders(catalog, slug).length > 0;

function readBoundKeys({ agents, departments }: Catalog, slug: string): object | undefined {
  const { value } = agents.get(slug) ?? departments.get(slug) ?? {};
  return value && Object.fromEntries(Object.entries(value).filter(([key]) => !FREE_KEYS.includes(key)));
}

function findObstacle(now: Catalog, then: Catalog, { slug, file }: Draft): string | undefined {
  const before = readBoundKeys(now, slug);
  if (now.files.has(slug) && !before) return `${file} has errors, so it is not known whether it names who may decide.`;
  if (isDeepStrictEqual(before, readBoundKeys(then, slug))) return undefined;
  if (namesDeciders(now, slug)) return `${file} names who may decide.`;
  return findSharedReach(now, listReached(then, slug), `${file} would reach`);
}

function findSharedReach(now: Catalog, reached: string[], opening: string): string | undefined {
  for (const [other, source] of now.agents) {
    const reserved = listReserved({ agent: source.value, slug: other, kits: now.kits });
    const shared = reserved.find((one) => isAmong(one, reached) || reached.some((own) => isAmong(own, [one])));
    if (shared) return `${opening} ${shared}, for which ${source.file} names who may decide.`;
  }
  return undefined;
}

const hasDeciders = (now: Catalog): boolean =>
  now.project.value.people !== undefined || [...now.files.keys()].some((slug) => namesDeciders(now, slug));

/** Throws for a file that the API may not change. Once removed, it could be made again without its gates. */
export function refuseReservedRemoval(now: Catalog, { slug, file }: Pick<Draft, "slug" | "file">): void {
  if (!hasDeciders(now)) return;
  const findReason = (): string | undefined => {
    if (!readBoundKeys(now, slug)) return `${file} has errors, so it is not known whether it names who may decide.`;
    if (namesDeciders(now, slug)) return `${file} names who may decide.`;
    return findSharedReach(now, listReached(now, slug), `${file} reaches`);
  };
  const reason = findReason();
  if (reason) throw new DeptError("forbidden", reason, "Remove it in the project's folder.");
}

/** Throws if saving these could take a decision from the people who are named for it. With `addsServer`, a program comes too. */
export async function refuseReservedChanges(now: Catalog, drafts: Draft[], addsServer = false): Promise<void> {
  if (!hasDeciders(now)) return;
  if (addsServer && [...now.agents.keys()].some((slug) => namesDeciders(now, slug))) {
    const cause = "An MCP server could do what this project keeps for the people that it names.";
    throw new DeptError("forbidden", cause, "Add it with `dept add`, in the project's folder.");
  }
  const then = await loadCatalog({ dir: now.dir, env: now.env, kits: now.kits }, ...drafts);
  for (const draft of drafts) {
    const obstacle = findObstacle(now, then, draft);
    if (obstacle) throw new DeptError("forbidden", obstacle, REMEDY);
  }
}
