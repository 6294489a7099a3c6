import { resolve } from "node:path";
import { allowPrivateRemedy, findAddressRefusal } from "../../base/hosts.ts";
import { suggest } from "../../base/suggest.ts";
import { isFolder } from "../../definitions/parse/discover.ts";
import { readDeciders } from "../../definitions/people.ts";
import type { GatedTool } from "../../definitions/tool-traits.ts";
import { listTaskCommits } from "../../journal/commits.ts";
import type { Kit } from "../kit.ts";
import { GIT_TOOLS, mayPush, parseWebAddress } from "./declared.ts";
import { type GitAgent, type GitProject, projectKeys, workspaceKeys } from "./schema.ts";
import { awaitCheckout, freeCheckout, saidNoChange } from "./turns.ts";

function listGitTools(agent: GitAgent): GatedTool[] {
  const { diff, log, commit, noChange } = GIT_TOOLS;
  // A merge always waits, and for the same people as a push.
  const merge = { ...GIT_TOOLS.merge, approval: readDeciders(agent.workspace?.approval) ?? GIT_TOOLS.merge.approval };
  const push = { ...GIT_TOOLS.push, approval: agent.workspace?.approval };
  if (!agent.workspace?.repository) return [];
  // Dept makes these two calls for a coding agent, so they are there for a department to gate.
  if (agent.coding_agent) return mayPush(agent) ? [commit, push] : [];
  const ofBuilder = mayPush(agent) ? [commit, push, noChange] : [];
  return [diff, log, ...ofBuilder, ...(agent.workspace.merge_into?.length ? [merge] : [])];
}

export const gitKit = {
  workspaceKeys,
  projectKeys,
  permissionKeys: ["branches", "merge_into"],
  callTraits: {
    [GIT_TOOLS.diff.name]: { echoes: true },
    [GIT_TOOLS.log.name]: { echoes: true },
    // A builder's work is verified against the repository.
    [GIT_TOOLS.push.name]: { ifHeldBack: "A push was held back, so its work could not be verified." },
  },
  offline: "stubbed",
  usesWorkspace: true,
  checksOut: true,
  isUsedBy: ({ workspace }) => (workspace?.repository ?? workspace?.branches ?? workspace?.merge_into) !== undefined,
  tools: listGitTools,
  reach({ workspace = {} }, _slug, { repositories = {} }) {
    const { repository: name, branches, merge_into } = workspace;
    if (name === undefined) return {};
    const { url = "", key_env } = repositories[name] ?? {};
    const host = parseWebAddress(url)?.host;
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
  check({ agent: { workspace = {}, coding_agent }, project }, report) {
    const { repository, branches, merge_into, access } = workspace;
    const declared = Object.keys(project.repositories ?? {});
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
      const address = parseWebAddress(url);
      const refusal = address && findAddressRefusal(address, network?.allow_private ?? []);
      if (address?.username || address?.password) {
        refuse("url", "The URL holds a user or a key.", "Take it out, and name the key's variable in key_env.");
      } else if (refusal) {
        refuse("url", refusal, allowPrivateRemedy(address.host));
      } else if (!address && /^[^/\\]{2,}:/.test(url)) {
        const remedy = "Write https://host/path, with key_env if it is private.";
        refuse("url", "The URL is neither https nor a path.", remedy);
      } else if (!address && key_env) {
        refuse("key_env", "A repository on this machine takes no key.", "Remove key_env.");
      }
    }
  },
  resources: ({ repositories = {} }, dir) => ({
    keyVariables: Object.values(repositories).flatMap(({ key_env }) => key_env ?? []),
    // Whoever could write a repository could move a protected branch, or give it a hook.
    guardedFolders: Object.entries(repositories)
      .filter(([, { url }]) => !parseWebAddress(url))
      .map(([name, { url }]) => {
        const gitDir = resolve(dir, url, ".git");
        return { label: `the repository ${name}`, path: isFolder(gitDir) ? gitDir : resolve(dir, url) };
      }),
  }),
  begin: awaitCheckout,
  async extendBrief(task, brief) {
    const note = await (await import("./hand-over.ts")).handOver(task, brief);
    return note ? `${brief}\n\n${note}` : brief;
  },
  equip: async (task) => (await import("./equip.ts")).equip(task),
  createPacker: (task) => ({
    pack: async () => (await import("./parcel.ts")).pack(task),
    unpack: async (parts) => (await import("./parcel.ts")).unpack(task, parts),
  }),
  carry(task) {
    const commits = listTaskCommits(task);
    return commits ? { commits } : {};
  },
  end({ run, state, member }) {
    freeCheckout(run, state);
    return mayPush(member.agent) && !listTaskCommits(state) && saidNoChange(state) ? { unchanged: true } : {};
  },
} satisfies Kit<GitAgent, GitProject>;
