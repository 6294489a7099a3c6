import { isWrite, listCalls } from "../../journal/state.ts";
import type { Task } from "../../policy/task.ts";
import { asFailure, type Equipment } from "../../tools/equipment.ts";
import type { Tool } from "../../tools/tool.ts";
import { Checkout } from "./checkout.ts";
import { mayPush, readWorkspaceKeys } from "./declared.ts";
import { deliver } from "./deliver.ts";
import { takeWorkspace } from "./lines.ts";
import { commitTool, diffTool, logTool, noChangeTool } from "./local-tools.ts";
import { mergeTool, pushTool } from "./remote-tools.ts";
import { findObjection } from "./verify.ts";

/** Another thread may have had the workspace since. A write in doubt is settled even if the files cannot be had back. */
async function restoreCheckout(task: Task): Promise<void> {
  if (task.scope.signal.aborted) return;
  const checkout = new Checkout(task);
  try {
    checkout.requireStart();
    checkout.clearLocks();
    await takeWorkspace(checkout);
  } catch (error) {
    const isInDoubt = listCalls(task.state).some((call) => isWrite(call) && !call.result);
    if (!isInDoubt && !task.scope.signal.aborted) throw error;
    if (checkout.currentLine !== checkout.line) task.scope.abort(asFailure(task, error));
  }
}

function createTools(task: Task): Tool[] {
  const { agent } = task.member;
  const ofBuilder = mayPush(agent) ? [commitTool, pushTool, noChangeTool] : [];
  const ofMerger = readWorkspaceKeys(task).merge_into?.length ? [mergeTool] : [];
  return [diffTool, logTool, ...ofBuilder, ...ofMerger].map((make) => make(task));
}

export async function equip(task: Task): Promise<Equipment> {
  const { agent } = task.member;
  await restoreCheckout(task);
  const place = `Your workspace holds the files of the repository ${readWorkspaceKeys(task).repository}. The git command does not work there.`;
  const tools = agent.coding_agent ? [] : createTools(task);
  if (!mayPush(agent)) return { tools, instructions: place };
  if (agent.coding_agent) {
    const instructions = `${place} What you change is committed and pushed for you when you finish.`;
    return { tools, instructions, deliver: (work) => deliver(task, work) };
  }
  const instructions = `${place} Before you answer, call git_commit and git_push, or no_change if nothing needs changing.`;
  return { tools, instructions, objection: () => findObjection(task) };
}
