import { pause } from "../base/abort.ts";
import { truncate } from "../base/text.ts";
import type { ToolDefinition } from "../definitions/schemas/tool.ts";
import type { ToolResult } from "../journal/events.ts";
import { SignInNeeded } from "../net/token-errors.ts";
import { findApprovalRule } from "../policy/gates/approval.ts";
import { findVersions } from "../policy/gates/current.ts";
import type { CallIntent } from "../policy/gates/intent.ts";
import { checkDenied } from "../policy/gates/rules.ts";
import { record } from "../policy/task.ts";
import { Absent, evaluate, evaluateCondition, parseAnswer, Unreadable } from "./expressions.ts";
import { type Act, findRetryWait } from "./perform.ts";
import { findStubbedAttempt } from "./stand-in.ts";
import type { Arguments } from "./tool.ts";

const MAX_CAUSE_LENGTH = 300;

type ConfirmRule = NonNullable<ToolDefinition["confirm"]>;

/** Checks a tool's arguments and renders its request. Gives a text if they do not fit. */
export type Prepare = (intent: CallIntent) => Promise<{ intent: CallIntent; act: Act } | string>;

/** Nobody is there to approve this read, so it is made only if no gate stands before it, in the run's files or today's. */
function hasGate(read: CallIntent): boolean {
  return findVersions(read).all.some(
    ({ task, tool }) =>
      checkDenied(task, tool.name) ||
      findApprovalRule(task.run.team, task.member, tool) ||
      tool.requires ||
      tool.max_amount !== undefined,
  );
}

/** An optional argument that the write lacks is left out of the read too. */
async function buildArguments(write: CallIntent, { input = {} }: ConfirmRule): Promise<Arguments> {
  const entries: [string, unknown][] = [];
  for (const [name, source] of Object.entries(input)) {
    const evaluated = evaluate(write, `confirm.input.${name}`, String(source));
    entries.push([name, await evaluated.catch((error) => (error instanceof Absent ? null : Promise.reject(error)))]);
  }
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}

/** Such a condition stays true however the rest of a list goes on. */
function looksForPresence(condition: string): boolean {
  return /^[\w.]+\.exists\(.*\)$/s.test(condition.trim()) && !/!(?!=)|\b(all|size|exists_one)\(/.test(condition);
}

/** Such a read gives a part of a list on purpose, and so does not report it. */
function stopsEarly({ action }: ToolDefinition): boolean {
  const paging = action?.type === "http" ? action.paging : undefined;
  return paging === "none" || paging?.until !== undefined;
}

/** Gives nothing if the read proves the write, and else why it does not. */
async function findDoubt(
  write: CallIntent,
  rule: ConfirmRule,
  read: ToolDefinition,
  result: ToolResult,
): Promise<string | undefined> {
  if (!result.ok) return `it failed with ${truncate(result.text, MAX_CAUSE_LENGTH)}`;
  const isPart = result.lost !== undefined || result.more || stopsEarly(read);
  if (isPart && !looksForPresence(rule.done_when))
    return "it gave only part of a list, which cannot show what is absent";
  try {
    const isDone = await evaluateCondition(write, "done_when", rule.done_when, { result: parseAnswer(result.text) });
    return isDone ? undefined : "done_when does not hold";
  } catch (error) {
    if (error instanceof Unreadable) return error.message;
    throw error;
  }
}

/**
 * Reads until the write shows, for up to three tries, since a service may still be at work on it. A read can only prove
 * that a write was done. No model sees what it gives.
 */
async function lookUp(
  write: CallIntent,
  rule: ConfirmRule,
  prepare: Prepare,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { task, call } = write;
  const tool = task.member.agent.tools?.find(({ name }) => name === rule.tool) as ToolDefinition;
  const read = await prepare({ task, call, tool, args: await buildArguments(write, rule) });
  if (typeof read === "string") return read;
  if (hasGate(read.intent)) return "it is denied or gated here, so it was not called";
  for (let sends = 1; ; sends++) {
    const { result, waitMs } = findStubbedAttempt(read.intent) ?? (await read.act(signal));
    const doubt = await findDoubt(write, rule, tool, result);
    record(task, {
      type: "tool.checked",
      call: call.key,
      tool: tool.name,
      arguments: read.intent.args,
      is_done: !doubt,
    });
    const wait = result.stubbed ? undefined : findRetryWait(sends, waitMs);
    if (!doubt || wait === undefined) return doubt;
    await pause(wait, signal);
  }
}

export async function confirmWrite(
  write: CallIntent,
  rule: ConfirmRule,
  prepare: Prepare,
  signal: AbortSignal,
): Promise<ToolResult | string> {
  const doubt = await lookUp(write, rule, prepare, signal).catch((error) => {
    if (signal.aborted) return "the run ended first";
    if (error instanceof Unreadable || error instanceof SignInNeeded) return error.message;
    throw error;
  });
  if (doubt) return `${rule.tool} did not show that it was done: ${doubt}.`;
  return { ok: true, text: `The answer was lost, but ${rule.tool} shows that this was done.` };
}
