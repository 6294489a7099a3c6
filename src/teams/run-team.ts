import { isRecord } from "../definitions/input-limits.ts";
import { type Graph, type Member, memberOf } from "../definitions/team.ts";
import type { Outcome } from "../journal/events.ts";
import { outputText } from "../members/answer.ts";
import type { Models } from "../models/registry.ts";
import type { Scope } from "../policy/scope.ts";
import type { LiveRun } from "../policy/task.ts";
import { askUser } from "../tools/built-in.ts";
import { manifestTools } from "../tools/manifest-tool.ts";
import type { Tool } from "../tools/tool.ts";
import { answerTools } from "./answer-tools.ts";
import { delegationTools } from "./delegation.ts";
import { runGraph } from "./graph/interpreter.ts";
import { earlierSections, requestOf, requestSection } from "./graph/settled.ts";
import { orHalt } from "./graph/tolerance.ts";
import { plannerTools } from "./planner.ts";
import { runTask, type TeamRun } from "./run-task.ts";
import { demandStages } from "./stages.ts";
import { awaitChildren, resumeChildren, subagentTools } from "./subagents.ts";
import { ENTRY_THREAD } from "./threads.ts";

const toolboxes = new WeakMap<Member, Tool[]>();

/** A member's own tools and its routes. The team gives it nothing else. */
function toolsOf(member: Member): Tool[] {
  const tools = toolboxes.get(member) ?? [
    ...delegationTools(member),
    ...plannerTools(member),
    ...subagentTools(member),
    ...answerTools(member),
    ...(member.agent.ask_user ? [askUser] : []),
    ...manifestTools(member),
  ];
  toolboxes.set(member, tools);
  return tools;
}

/** What a workflow's expressions know as `input`. With no schema, any request is `{text}`. */
export function inputOf({ inputSchema }: Graph, request: unknown): unknown {
  if (inputSchema) return typeof request === "string" && inputSchema.type !== "string" ? { text: request } : request;
  return { text: isRecord(request) && typeof request.text === "string" ? request.text : outputText(request) };
}

async function runWired(run: TeamRun, scope: Scope, graph: Graph): Promise<Outcome> {
  const { input, vars } = run.state.start;
  const frame = {
    run,
    scope,
    prefix: "",
    settled: new Map(),
    variables: { input: inputOf(graph, input), vars },
    context: () => [...earlierSections(run.earlier), requestSection(run.state)],
    short: [],
    tally: run.team.mode === "workflow" ? { steps: 0 } : undefined,
  };
  const { status, output, reason, degraded, blocks } = await orHalt(() => runGraph(frame, graph.steps, graph.output));
  if (status === "completed") return { status, output, degraded: degraded || undefined };
  if (status !== "skipped" && !blocks) return { status, output, reason };
  return {
    status: "failed",
    output: null,
    reason: { code: "no_output", message: `There is no output. ${reason?.message}` },
  };
}

/** There are two ways to choose the order of tasks: a graph, or the entry member's model. */
export async function runTeam(live: LiveRun, models: Models, scope: Scope): Promise<Outcome> {
  const run: TeamRun = {
    ...live,
    models,
    toolsOf,
    resumeChildren,
    beforeAnswer: async (task) => demandStages(task) ?? awaitChildren(task),
  };
  const { driver } = run.team;
  if (driver.kind === "graph") return runWired(run, scope, driver);
  const member = memberOf(run.team, driver.entry);
  const order = { id: member.alias, member, brief: () => requestOf(run.state), thread: ENTRY_THREAD };
  return (await runTask(run, scope, order)) as Outcome;
}
