import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { Task } from "../../policy/task.ts";
import type { GitAgent, GitProject, GitWorkspace, Repository } from "./schema.ts";

const NAMED_BY_DEPT = ["repository", "commit"];

export const GIT_TOOLS = {
  diff: { name: "git_diff", parameters: ["path?", "branch?", "offset?"], effect: "read" },
  log: { name: "git_log", parameters: ["path?", "branch?"], effect: "read" },
  commit: {
    name: "git_commit",
    parameters: ["message"],
    effect: "idempotent",
    approval: "none",
    isContained: true,
    leavesLater: true,
  },
  /** The tool adds an approval when the branch is protected. */
  push: { name: "git_push", parameters: ["branch"], effect: "idempotent", repeatable: true, skip_rails: NAMED_BY_DEPT },
  merge: {
    name: "git_merge",
    parameters: ["branch"],
    effect: "idempotent",
    approval: "human",
    repeatable: true,
    skip_rails: NAMED_BY_DEPT,
  },
  noChange: { name: "no_change", parameters: ["reason"], effect: "none" },
} satisfies Record<string, GatedTool>;

export function mayPush({ workspace }: GitAgent): boolean {
  return Boolean(workspace?.repository && workspace.branches?.length);
}

/** Nothing for a path. */
export function parseWebAddress(url: string): URL | undefined {
  return /^https?:\/\//i.test(url) && URL.canParse(url) ? new URL(url) : undefined;
}

export function readWorkspaceKeys({ member }: Task): GitWorkspace {
  return member.agent.workspace ?? {};
}

/** As dept.yaml declares it now. */
export function findRepository({ run }: Task, name: string): Repository | undefined {
  const project: GitProject = run.host.settings;
  return project.repositories?.[name];
}
