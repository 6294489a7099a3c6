import { flattenSteps } from "./compile/dag.ts";
import { type AgentWithKits, findTool, listTools } from "./kit.ts";
import type { Step } from "./schemas/orchestration.ts";
import type { DeciderKeys, People } from "./schemas/people.ts";
import type { ApprovalRule } from "./schemas/tool.ts";
import type { GatedTool } from "./tool-traits.ts";

/** Who may decide, as a file names them. */
export interface Deciders {
  by: string[];
  self?: boolean;
}

/** Names that fold to the same text are easily taken for each other. */
export const foldName = (name: string): string => name.normalize("NFKC").toUpperCase().toLowerCase();

export function listGroups(people: People = {}): string[] {
  return [...new Set(Object.values(people).flatMap(({ groups = [] }) => groups))];
}

/** The people that these names and groups stand for. A name that is neither stands for nobody. */
export function listNamedPeople(people: People = {}, by: string[]): string[] {
  const named = Object.entries(people).filter(([name, { groups = [] }]) =>
    [name, ...groups].some((one) => by.includes(one)),
  );
  return named.map(([name]) => name);
}

/** The person with this name, email address or Slack ID, in any letter case. Use it to restrict, never to let in. */
export function findLikelyPerson(people: People = {}, alias: string): string | undefined {
  const wanted = foldName(alias.trim());
  const isTheirs = (one?: string): boolean => one !== undefined && foldName(one) === wanted;
  return Object.entries(people).find(([name, { email, slack }]) => [name, email, slack].some(isTheirs))?.[0];
}

export function findSlackPerson(people: People = {}, memberId: string): string | undefined {
  return Object.entries(people).find(([, { slack }]) => slack !== undefined && slack === memberId)?.[0];
}

export function readDeciders(keys: GatedTool["approval"] | DeciderKeys): Deciders | undefined {
  return typeof keys === "object" && keys.by ? { by: keys.by, ...(keys.self && { self: true }) } : undefined;
}

/** A remote or coding agent's own approval also covers all that it asks for, under whatever name. */
export function findToolDeciders(subject: AgentWithKits, tool: string): Deciders | undefined {
  const { remote, approval } = subject.agent;
  return readDeciders(findTool(subject, tool)?.approval) ?? readDeciders(remote?.approval ?? approval);
}

export function findStepDeciders(steps: Step[] = [], id: string): Deciders | undefined {
  return readDeciders(flattenSteps(steps).find((step) => step.id === id));
}

/** Every approval with terms that an agent's file holds. */
export function listApprovals(subject: AgentWithKits): ApprovalRule[] {
  const { approval, remote, workspace } = subject.agent;
  const all = [approval, remote?.approval, workspace?.approval, ...listTools(subject).map((tool) => tool.approval)];
  return all.filter((one) => typeof one === "object");
}
