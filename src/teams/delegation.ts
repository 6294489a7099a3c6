import { z } from "zod";
import { type Member, memberOf } from "../definitions/team.ts";
import type { ToolResult } from "../journal/events.ts";
import { type CallState, repliesOf, type TaskState } from "../journal/state.ts";
import { outputText } from "../members/answer.ts";
import { isRunWide } from "../policy/limits.ts";
import { passRails } from "../policy/rails.ts";
import type { Task } from "../policy/task.ts";
import { builtIn, recordStart } from "../tools/built-in.ts";
import { invalid, type Tool } from "../tools/tool.ts";
import { pageOf, reportOf } from "./results.ts";
import { runTask, type TeamRun } from "./run-task.ts";
import { calleesOf, newThread } from "./threads.ts";

/** Models write a list where text is asked for often enough that both are taken. */
const words = (description: string) =>
  z
    .preprocess((value) => (Array.isArray(value) ? value.join("\n") : value), z.string())
    .optional()
    .describe(description);

function inputsFor(routes: string[]) {
  const agent = z.enum(routes, `not a member that you can call. Choose from: ${routes.join(", ")}`);
  const which = z.string().optional().describe("Which of that member's tasks. Default: the latest.");
  return {
    brief: z.object({
      agent,
      goal: z.string().describe("What to do, with every fact that is needed."),
      scope: words("What to cover, and what to leave alone."),
      constraints: words("Rules to keep."),
      deliverable: words("What to send back, and in what form."),
      stop_condition: words("When to stop."),
      context_id: z.string().optional().describe("From an earlier result of this member, to continue that task."),
    }),
    forward: z.object({ agent, context_id: which }),
    read: z.object({ agent, context_id: which, offset: z.int().min(0).optional().describe("In characters.") }),
  };
}

type Inputs = ReturnType<typeof inputsFor>;
type Reference = z.infer<Inputs["forward"]>;

function briefText({ goal, scope, constraints, deliverable, stop_condition }: z.infer<Inputs["brief"]>): string {
  const sections = { Scope: scope, Constraints: constraints, Deliverable: deliverable, "Stop when": stop_condition };
  return [goal, ...Object.entries(sections).flatMap(([label, text]) => (text ? [`${label}: ${text}`] : []))].join(
    "\n\n",
  );
}

async function delegate(task: Task, call: CallState, brief: z.infer<Inputs["brief"]>): Promise<ToolResult> {
  const run = task.run as TeamRun;
  const member = memberOf(run.team, brief.agent);
  if (brief.context_id !== undefined && !run.state.tasks.has(call.key)) {
    const continued = calleesOf(run, task.state, member.alias, brief.context_id).at(-1);
    if (!continued)
      return invalid(`You have started no task of ${member.alias} with that context_id. Leave it out to start one.`);
    if (!continued.outcome) return invalid("That task has not finished, so it cannot be continued yet.");
  }
  const thread = brief.context_id ?? newThread(run, member.alias, call.key);
  const order = { id: call.key, member, thread, brief: briefText(brief), caller: task.state };
  const outcome = await runTask(run, task.scope, order);
  if ("refused" in outcome) {
    const { setting, limit } = outcome.refused;
    const text = `Refused: the limit ${setting} (${limit}) is reached. Do not delegate again. Answer with what you have.`;
    return { ok: false, refused: "limit", limit: outcome.refused, text };
  }
  const { status, reason } = outcome;
  const result = {
    ok: status === "completed",
    thread,
    text: reportOf(run.state.tasks.get(call.key) as TaskState, outcome),
  };
  if (isRunWide(reason)) return { ...result, limit: reason };
  return reason && status !== "canceled" && member.onFailure === "fail"
    ? { ...result, ends: { status, reason } }
    : result;
}

/** Only what the model had seen when it wrote this call, so the choice never depends on which task ends first. */
function referredTo(task: Task, call: CallState, { agent, context_id }: Reference): TaskState | undefined {
  const reply = repliesOf(task.state.history).find(({ calls }) => calls.includes(call));
  const isBeside = (callee: TaskState): boolean =>
    callee.parent === task.state && (reply?.calls.some(({ key }) => key === callee.origin.task) ?? false);
  return calleesOf(task.run, task.state, agent, context_id).findLast((callee) => !isBeside(callee));
}

async function forward(task: Task, call: CallState, reference: Reference): Promise<ToolResult> {
  const calls = repliesOf(task.state.history).find((reply) => reply.calls.includes(call))?.calls ?? [];
  if (calls.find(({ part }) => part.tool === call.part.tool) !== call) {
    return invalid("Not forwarded: only the first forward_answer in a reply counts.");
  }
  if (calls.some(({ part }) => part.tool === "delegate")) {
    return invalid("Not forwarded: read the results of this reply's delegations first.");
  }
  const outcome = referredTo(task, call, reference)?.outcome;
  if (outcome?.status !== "completed")
    return invalid(`${reference.agent} has given you no completed answer to forward.`);
  recordStart(task, call, reference);
  await task.scope.hold();
  return { ok: true, text: "Forwarded.", answer: await passRails(task, "output", outputText(outcome.output)) };
}

async function read(task: Task, call: CallState, reference: z.infer<Inputs["read"]>): Promise<ToolResult> {
  const text = outputText(referredTo(task, call, reference)?.outcome?.output);
  const { offset = 0 } = reference;
  if (offset >= text.length) return invalid(`That answer of ${reference.agent} has ${text.length} characters.`);
  recordStart(task, call, reference);
  return { ok: true, text: pageOf(text, offset) };
}

/** Routing is closed: each tool takes only the aliases that this member may call. */
export function delegationTools({ routes }: Member): Tool[] {
  if (routes.length === 0) return [];
  const inputs = inputsFor(routes);
  return [
    builtIn({
      name: "delegate",
      description: "Give a task to a member of your team, and get its result.",
      input: inputs.brief,
      speaks: true,
      delegates: true,
      run: delegate,
    }),
    builtIn({
      name: "forward_answer",
      description: "Give a member's answer, whole and unchanged, as your own answer. This ends your task.",
      input: inputs.forward,
      run: forward,
    }),
    builtIn({
      name: "read_result",
      description: "Read more of a member's answer that was cut.",
      input: inputs.read,
      run: read,
    }),
  ];
}
