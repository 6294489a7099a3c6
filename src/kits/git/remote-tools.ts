import { z } from "zod";
import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { CallState } from "../../journal/state.ts";
import { checkDenied } from "../../policy/gates/rules.ts";
import type { Task } from "../../policy/task.ts";
import { builtIn } from "../../tools/built-in.ts";
import { perform } from "../../tools/perform.ts";
import type { Tool } from "../../tools/tool.ts";
import { isAllowed, isBranchName, isProtected } from "./branches.ts";
import { Checkout } from "./checkout.ts";
import { findRepository, GIT_TOOLS, readWorkspaceKeys } from "./declared.ts";
import { publish } from "./publish.ts";

// These do not use kitTool, because what passes the gates is more than the model wrote: it names the exact commit.

async function send(task: Task, call: CallState, key: "branches" | "merge_into", branch: string): Promise<ToolResult> {
  const patterns = readWorkspaceKeys(task)[key] ?? [];
  const isMerge = key === "merge_into";
  const rule = `workspace.${key} in ${task.member.file}`;
  if (call.sends === 0 && !isAllowed(branch, patterns)) {
    const text = `Refused by ${rule}: you may ${isMerge ? "merge only into" : "push only to"} ${patterns.join(", ")}.`;
    return { ok: false, refused: "rule", rule, text };
  }
  const checkout = new Checkout(task);
  const { name: repository } = checkout;
  // A call keeps the commit that it first named: while it waits, a later run of its thread may move the line.
  const named = call.arguments ?? call.pendings[0]?.pending.arguments;
  const commit = (named?.commit as string | undefined) ?? checkout.find(checkout.line);
  if (!commit) return { ok: false, text: `Your checkout of ${repository} is gone.` };
  const written = findRepository(task, repository)?.protected_branches;
  const isGuarded = isProtected(branch, written, checkout.findStart()?.defaultBranch);
  const declared: GatedTool = isMerge
    ? { ...GIT_TOOLS.merge, rule }
    : { ...GIT_TOOLS.push, approval: task.member.agent.workspace?.approval };
  const tool: GatedTool = isGuarded
    ? { ...declared, approval: "human", rule: `the protected branches of ${repository} in dept.yaml` }
    : declared;
  return perform({ task, call, tool, args: { repository, branch, commit } }, (signal) =>
    publish(new Checkout(task, signal), { branch, commit, isMerge, isRepeat: call.sends > 1 }),
  );
}

function createRemoteTool(task: Task, key: "branches" | "merge_into", name: string, description: string): Tool {
  const patterns = readWorkspaceKeys(task)[key]?.join(", ");
  const isUsable = (branch: string): boolean => isBranchName(branch) && task.run.secrets.mask(branch) === branch;
  const branch = z.string().refine(isUsable, "not a branch's name. Use letters, digits, hyphens and slashes.");
  return builtIn({
    name,
    description,
    isOrdered: true,
    hidden: checkDenied(task, name) !== undefined,
    input: z.object({ branch: branch.describe(`One of: ${patterns}. A * stands for any text.`) }),
    run: (_task, call, args) => send(task, call, key, args.branch),
  });
}

export function pushTool(task: Task): Tool {
  const description = "Push your commits to a branch, which is made if it is new.";
  return createRemoteTool(task, "branches", GIT_TOOLS.push.name, description);
}

export function mergeTool(task: Task): Tool {
  const description = "Merge the commit that your workspace holds into a branch. A person must approve.";
  return createRemoteTool(task, "merge_into", GIT_TOOLS.merge.name, description);
}
