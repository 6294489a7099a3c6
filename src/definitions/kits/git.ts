import { addressRefusal, allowPrivateRemedy } from "../../base/hosts.ts";
import { suggest } from "../../base/suggest.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { GatedTool } from "../tool-traits.ts";
import type { KitDefinition } from "./kit.ts";

const NAMED_BY_DEPT = ["repository", "commit"];

export const GIT_TOOLS = {
  diff: { name: "git_diff", effect: "read" },
  log: { name: "git_log", effect: "read" },
  commit: { name: "git_commit", effect: "idempotent", approval: "none", isContained: true, leavesLater: true },
  /** The tool adds an approval when the branch is protected. */
  push: { name: "git_push", effect: "idempotent", repeatable: true, skip_rails: NAMED_BY_DEPT },
  merge: { name: "git_merge", effect: "idempotent", approval: "human", repeatable: true, skip_rails: NAMED_BY_DEPT },
  noChange: { name: "no_change", effect: "none" },
} satisfies Record<string, GatedTool>;

export function mayPush({ workspace }: AgentDefinition): boolean {
  return Boolean(workspace?.repository && workspace.branches?.length);
}

/** Nothing for a path. */
export function webAddressOf(url: string): URL | undefined {
  return /^https?:\/\//i.test(url) && URL.canParse(url) ? new URL(url) : undefined;
}

function toolsOf(agent: AgentDefinition): GatedTool[] {
  const { diff, log, commit, merge, noChange } = GIT_TOOLS;
  const push = { ...GIT_TOOLS.push, approval: agent.workspace?.approval };
  if (!agent.workspace?.repository) return [];
  // Dept makes these two calls for a coding agent, so they are there for a department to gate.
  if (agent.coding_agent) return mayPush(agent) ? [commit, push] : [];
  const ofBuilder = mayPush(agent) ? [commit, push, noChange] : [];
  return [diff, log, ...ofBuilder, ...(agent.workspace.merge_into?.length ? [merge] : [])];
}

export const gitKit: KitDefinition = {
  name: "git",
  isUsedBy: ({ workspace }) => (workspace?.repository ?? workspace?.branches ?? workspace?.merge_into) !== undefined,
  tools: toolsOf,
  reach({ workspace = {} }, _slug, { repositories = {} }) {
    const { repository: name, branches, merge_into } = workspace;
    if (name === undefined) return {};
    const { url = "", key_env } = repositories[name] ?? {};
    const host = webAddressOf(url)?.host;
    return {
      hosts: host ? [host] : [],
      variables: key_env ? [key_env] : [],
      access: [
        `reads the repository ${name}`,
        ...(branches ?? []).map((one) => `pushes to ${one} in ${name} (to a protected branch only with approval)`),
        ...(merge_into ?? []).map((one) => `merges into ${one} in ${name}, with approval`),
      ],
    };
  },
  check({ value: { workspace = {}, coding_agent } }, _slug, catalog, report) {
    const { repository, branches, merge_into, access } = workspace;
    const declared = Object.keys(catalog.project.value.repositories ?? {});
    if (repository === undefined) {
      report.error(["workspace"], "It names branches, and no repository.", "Add workspace.repository.");
    } else if (!declared.includes(repository)) {
      const remedy = declared.length > 0 ? suggest(repository, declared) : "Declare it there under repositories.";
      report.error(["workspace", "repository"], `dept.yaml has no repository "${repository}".`, remedy);
    }
    if (branches?.length && access !== "write") {
      report.error(["workspace", "branches"], "It may push, and cannot change a file.", "Add access: write.");
    }
    if (merge_into?.length && coding_agent) {
      report.error(["workspace", "merge_into"], "A coding agent cannot merge.", "Give merge_into to another member.");
    }
  },
  checkProject({ repositories = {}, network }, report) {
    for (const [name, { url, key_env }] of Object.entries(repositories)) {
      const refuse = (key: string, cause: string, remedy: string): void =>
        report.error(["repositories", name, key], cause, remedy);
      const address = webAddressOf(url);
      const refusal = address && addressRefusal(address, network?.allow_private ?? []);
      if (address?.username || address?.password) {
        refuse("url", "The URL holds a user or a key.", "Take it out, and name the key's variable in key_env.");
      } else if (refusal) {
        refuse("url", refusal, allowPrivateRemedy(address.host));
      } else if (!address && /^[^/\\]{2,}:/.test(url)) {
        refuse(
          "url",
          "The URL is neither https nor a path.",
          "Write https://host/path, with key_env if it is private.",
        );
      } else if (!address && key_env) {
        refuse("key_env", "A repository on this machine takes no key.", "Remove key_env.");
      }
    }
  },
};
