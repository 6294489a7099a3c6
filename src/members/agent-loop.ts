import { type CallState, listCalls } from "../journal/state.ts";
import { findHighestRates } from "../models/prices.ts";
import { Halt } from "../policy/halt.ts";
import { record } from "../policy/task.ts";
import { READ_TOOL_RESULT } from "../tools/results/pages.ts";
import { createResultReader } from "../tools/results/read.ts";
import type { Tool } from "../tools/tool.ts";
import type { Assignment } from "./assignment.ts";
import { askModel } from "./model-call/ask-model.ts";
import { decideNextStep } from "./next-step.ts";
import { loadReferences, prepareRequest, resolveModel } from "./request/prepare.ts";
import { settleCall } from "./settle-call.ts";

/** What a delegated task's result is expected to add to its parent's last request. */
const RESULT_TOKENS = 1000;

function findTool({ tools, earlier, state }: Assignment, { part }: CallState): Tool | undefined {
  if (part.tool === READ_TOOL_RESULT) return createResultReader([...earlier, state]);
  return tools.find(({ name }) => name === part.tool);
}

function abortIfFatal({ scope }: Assignment, { result }: CallState): void {
  if (result?.ends) scope.abort(new Halt(result.ends.status, result.ends.reason));
}

/** Keeps enough budget back for one more reply, before the task waits for its children. */
export async function reserveLastReply(task: Assignment, children: number): Promise<void> {
  const resolved = await resolveModel(task);
  await loadReferences(task);
  const { inputTokens: sofar, uncountedTokens: whole = sofar, outputTokens } = prepareRequest(task, resolved).worstCase;
  const inputTokens = sofar + children * RESULT_TOKENS;
  const call = { inputTokens, uncountedTokens: whole + children * RESULT_TOKENS, outputTokens };
  task.run.budget.keepBack(task, { ...call, ...findHighestRates(resolved.price, inputTokens) });
}

async function runInOrder(task: Assignment, calls: CallState[]): Promise<void> {
  for (const call of calls) {
    await settleCall(task, call, findTool(task, call));
    abortIfFatal(task, call);
  }
}

/** Runs, in parallel, every call that has no result. It runs in a stopped task too, since the outcome of a write may still be unknown. */
async function runOpenCalls(task: Assignment): Promise<void> {
  const calls = listCalls(task.state);
  for (const call of calls) abortIfFatal(task, call);
  const open = calls.filter(({ result }) => !result);
  const children = open.filter((call) => findTool(task, call)?.delegates).length;
  if (children > 0) await reserveLastReply(task, children);
  const ordered = open.filter((call) => findTool(task, call)?.isOrdered);
  // Each sequence runs beside the others.
  const sequences = [...open.filter((call) => !ordered.includes(call)).map((call) => [call]), ordered];
  await task.scope.all(sequences.filter(({ length }) => length > 0).map((one) => () => runInOrder(task, one)));
}

/**
 * The one agent loop. It keeps nothing of its own: each round reads the task's history and adds to it, so starting it
 * again after a crash is the same as going on. It returns the answer, or throws a Halt.
 */
export async function runAgent(task: Assignment): Promise<unknown> {
  for (;;) {
    await runOpenCalls(task);
    task.scope.signal.throwIfAborted();
    const step = await decideNextStep(task);
    if (step.do === "answer") return step.output;
    if (step.do === "tell") {
      record(task, { type: "task.told", kind: step.kind, text: step.text, limit: step.limit });
      continue;
    }
    await askModel(task, step.last).catch((error) => {
      // If this last reply fails too, the reason for the stop is still the limit.
      throw step.last && error instanceof Halt && !task.scope.signal.aborted ? new Halt("stopped", step.last) : error;
    });
  }
}
