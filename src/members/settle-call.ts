import { suggest } from "../base/suggest.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import { toWireName } from "../models/wire-names.ts";
import { CallChanged, describeChange, takeChange } from "../policy/gates/changes.ts";
import type { Task } from "../policy/task.ts";
import { readArguments } from "../tools/arguments.ts";
import { keepIfLarge } from "../tools/results/keep.ts";
import { recordResult } from "../tools/results/record.ts";
import { invalid, parseArguments, type Tool } from "../tools/tool.ts";

export type EquippedTask = Task & { tools: Tool[] };

async function runCall(task: EquippedTask, call: CallState, tool: Tool | undefined): Promise<ToolResult> {
  if (!tool) {
    const names = task.tools.filter(({ hidden }) => !hidden).map(({ name }) => toWireName(name));
    return invalid(`There is no such tool. ${suggest(call.part.tool, names)}`);
  }
  const changed = takeChange(call);
  if (changed) return tool.run(task, call, changed);
  const read = readArguments(call.part.input, tool.schema);
  if ("args" in read) return tool.run(task, call, read.args);
  // A call that was started, or that a person was asked about, goes on as it was then. A hidden tool has its own refusal.
  const asked = call.pendings.at(-1)?.pending.arguments;
  const args = asked ?? (call.sends > 0 || tool.hidden ? parseArguments(call.part.input) : undefined);
  return args ? tool.run(task, call, args) : invalid(`The call was not made: ${read.fault}`);
}

/** A call that a person changes while it waits starts again, from the check of its arguments. */
async function runAsApproved(task: EquippedTask, call: CallState, tool: Tool | undefined): Promise<ToolResult> {
  try {
    const result = await runCall(task, call, tool);
    const change = describeChange(task, call);
    // A recorded test's stub has the note already.
    return change && !result.note?.endsWith(change)
      ? { ...result, note: [result.note, change].filter(Boolean).join("\n") }
      : result;
  } catch (error) {
    if (error instanceof CallChanged) return runAsApproved(task, call, tool);
    throw error;
  }
}

/** Makes a call that has no result, whether a model or a tool step wrote it, and records its result. */
export async function settleCall(task: EquippedTask, call: CallState, tool: Tool | undefined): Promise<void> {
  const result = await keepIfLarge(task, call, await runAsApproved(task, call, tool));
  await recordResult(task, call, result);
}
