import { type Member, memberOf } from "../definitions/team.ts";
import type { Outcome } from "../journal/events.ts";
import type { Scope } from "../policy/scope.ts";
import { askUser } from "../tools/built-in.ts";
import { manifestTools } from "../tools/manifest-tool.ts";
import type { Tool } from "../tools/tool.ts";
import { delegationTools } from "./delegation.ts";
import { requestOf, runGraph } from "./graph.ts";
import { runTask, type TeamRun } from "./run-task.ts";
import { ENTRY_THREAD } from "./threads.ts";

const toolboxes = new WeakMap<Member, Tool[]>();

/** A member's own tools and its routes. The team gives it nothing else. */
export function toolsOf(member: Member): Tool[] {
  const tools = toolboxes.get(member) ?? [
    ...delegationTools(member),
    ...(member.agent.ask_user ? [askUser] : []),
    ...manifestTools(member),
  ];
  toolboxes.set(member, tools);
  return tools;
}

/** There are two ways to choose the order of tasks: a graph, or the entry member's model. */
export async function runTeam(run: TeamRun, scope: Scope): Promise<Outcome> {
  const { driver } = run.team;
  if (driver.kind === "graph") return runGraph(run, scope, driver.steps);
  const member = memberOf(run.team, driver.entry);
  const order = { id: member.alias, member, brief: requestOf(run.state), thread: ENTRY_THREAD };
  return (await runTask(run, scope, order)) as Outcome;
}
