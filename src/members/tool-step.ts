import { parseIfJson } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import { findExcessInJson } from "../base/json-count.ts";
import { sum } from "../base/lists.ts";
import { truncate } from "../base/text.ts";
import type { Answer, ToolResult } from "../journal/events.ts";
import { type CallState, isWrite, listCalls, type TaskState } from "../journal/state.ts";
import { failure, Halt } from "../policy/halt.ts";
import { requireRoom } from "../policy/memory.ts";
import { hasOutputRails, passValue } from "../policy/rails/rails.ts";
import { record, type Task } from "../policy/task.ts";
import { type References, storeTexts } from "../tools/equipment.ts";
import { loadWhole } from "../tools/results/keep.ts";
import { dropAdviceToModel } from "../tools/tool.ts";
import { type EquippedTask, settleCall } from "./settle-call.ts";

type StepTask = EquippedTask & { references: References[] };

const TOOL_FAILED = "tool_failed";
const MAX_CAUSE_LENGTH = 1000;

const wasResolvedAsFailed = ({ pendings }: CallState): boolean => pendings.at(-1)?.decision?.verdict === "failed";

function mayHaveHadEffect(call: CallState): boolean {
  return isWrite(call) && !call.result?.refused && !call.result?.no_effect && !wasResolvedAsFailed(call);
}

/** Whether `retries` may take up a tool step that failed. A refusal and a person's word would only be met again. */
export function mayRetryToolStep(state: TaskState): boolean {
  const call = listCalls(state).at(-1);
  const code = state.outcome?.reason?.code;
  if (code === "unavailable") return true;
  return code === TOOL_FAILED && call !== undefined && !mayHaveHadEffect(call) && !wasResolvedAsFailed(call);
}

/** A task that is taken up again makes a new call, unless its last is unsettled or is a write that succeeded. */
function findStandingCall(state: TaskState): CallState | undefined {
  const call = listCalls(state).at(-1);
  const isOfEarlierTry = state.history.length <= state.countFrom;
  return isOfEarlierTry && call?.result && !(call.result.ok && isWrite(call)) ? undefined : call;
}

async function writeCall(task: StepTask, tool: string, input: unknown): Promise<CallState> {
  const { alias } = task.member;
  if (!isRecord(input)) {
    throw failure("expression", alias, `Its input must give the arguments of ${tool} as a map, and does not.`);
  }
  await task.scope.hold();
  await passValue(task, "input", input);
  const id = `step_${task.state.replies + 1}`;
  const written = { type: "call", id, tool, input: JSON.stringify(input) } as const;
  const called = task.tools.find(({ name }) => name === tool);
  record(task, { type: "task.calling", calls: [await storeTexts(task.references, called, written)] });
  return listCalls(task.state).at(-1) as CallState;
}

function describeFailure({ member }: Task, call: CallState, { ends, refused, text }: ToolResult): Halt {
  if (ends) return new Halt(ends.status, ends.reason);
  const { alias } = member;
  const subject = `The call of ${call.part.tool} by ${alias}`;
  const said = truncate(text, MAX_CAUSE_LENGTH);
  if (refused) {
    const code = refused === "denied" ? "denied" : refused === "expired" ? "approval_expired" : "tool_refused";
    return failure(code, alias, `${subject} was refused. ${dropAdviceToModel(said)}`);
  }
  const doubt = mayHaveHadEffect(call) ? ", and may have had its effect" : "";
  // Later steps are told the reason, and a service's words have passed no rail.
  const cause = hasOutputRails(member) ? "`dept show` has its result." : said;
  return failure(TOOL_FAILED, alias, `${subject} failed${doubt}. ${cause}`);
}

function parseResult({ member: { alias } }: Task, tool: string, text: string): unknown {
  const excess = /^\s*(\[\s*[[{"\dtfn-]|\{\s*")/.test(text) && findExcessInJson(text);
  if (excess) {
    const remedy = "Have it give less, as with `select` in an HTTP action.";
    throw failure("result_too_large", alias, `${alias} called ${tool}, and its result ${excess}. ${remedy}`);
  }
  return parseIfJson(text);
}

/** The large results of the tool steps at work, each of which is about to be its step's answer. */
function measureComingAnswers({ run: { scopes, state } }: Task): number {
  const steps = [...scopes.keys()].flatMap((id) => state.tasks.get(id) ?? []).filter(({ tool }) => tool);
  return sum(steps, (step) => listCalls(step).at(-1)?.result?.page?.total ?? 0);
}

/**
 * Makes a step's call, with no model, and gives its whole result as the answer. Like the agent loop it keeps nothing of
 * its own, so starting it again after a crash is the same as going on. Throws a Halt unless the call succeeds.
 */
export async function runToolStep(task: StepTask, name: string, input: unknown): Promise<Answer> {
  const call = findStandingCall(task.state) ?? (await writeCall(task, name, input));
  const tool = task.tools.find((one) => one.name === name);
  if (!call.result) await settleCall(task, call, tool);
  const result = call.result as ToolResult;
  if (!result.ok) throw describeFailure(task, call, result);
  if (result.page) requireRoom(task.run, task.member.alias, measureComingAnswers(task));
  const output = parseResult(task, name, await loadWhole(task.run.store, result));
  return { output: await passValue(task, "output", output) };
}
