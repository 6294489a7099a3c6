import { parseHost } from "../../base/hosts.ts";
import { isRecord } from "../../base/input-limits.ts";
import type { WrittenAgent, WrittenProject } from "../../kits/index.ts";

/** The names of Claude Code, Gemini CLI, Copilot and OpenCode, in lower case. */
const KINDS = {
  read: "read grep glob ls list notebookread read_file read_many_files list_directory grep_search search codebase",
  write: "write edit multiedit notebookedit patch write_file replace editfiles",
  fetch: "webfetch web_fetch fetch",
  shell: "bash shell execute run_shell_command runcommands",
  ask: "askuserquestion",
  search: "websearch google_web_search",
  spawn: "task agent",
};
type Kind = keyof typeof KINDS;

const NO_MATCH: Partial<Record<Kind, string>> = {
  search: "give it an HTTP action for a search service of your own.",
  spawn: "put it in a department, or list those that it may start in sub_agents.",
};

interface ToolName {
  written: string;
  kind?: Kind;
  /** The `git:*` of `Bash(git:*)`. */
  scope?: string;
  mcp?: { server: string; tool?: string };
}

function parseNames(tools: unknown): string[] {
  if (Array.isArray(tools)) return tools.flatMap(parseNames);
  if (isRecord(tools)) return Object.keys(tools).filter((name) => tools[name] === true);
  if (typeof tools !== "string") return [];
  // A name that is followed by an unclosed bracket keeps it, and so counts as limited.
  return tools.match(/[^\s,()[\]"']+(?: ?\([^)]*\)?)?/g) ?? [];
}

function parseToolName(written: string): ToolName {
  const [name = "", scope] = written.replace(/\)$/, "").split(/ ?\(/, 2);
  const kind = (Object.keys(KINDS) as Kind[]).find((one) => KINDS[one].split(" ").includes(name.toLowerCase()));
  const [prefix, server, ...rest] = name.split("__");
  const tool = rest.join("__").replace(/^\*$/, "") || undefined;
  return { written, kind, scope, mcp: prefix === "mcp" && server ? { server, tool } : undefined };
}

const findDomain = ({ kind, scope }: ToolName): string | undefined =>
  kind === "fetch" && scope?.startsWith("domain:") && parseHost(scope.slice(7)) ? scope.slice(7) : undefined;

function findObstacle(tool: ToolName, denied: ToolName[], slug: string, settings: WrittenProject): string | undefined {
  const { kind, scope, mcp } = tool;
  // A writable workspace can be read too, and a terminal comes with a workspace.
  const rulesOut = (other: ToolName): boolean =>
    mcp
      ? other.mcp !== undefined &&
        [mcp.server, "*"].includes(other.mcp.server) &&
        (!mcp.tool || !other.mcp.tool || mcp.tool === other.mcp.tool)
      : kind !== undefined && (other.kind === kind || (["write", "shell"].includes(kind) && other.kind === "read"));
  if (denied.some(rulesOut)) return "Dept's nearest access would include one of its disallowedTools.";
  if (scope !== undefined && !findDomain(tool)) return "Dept cannot limit a tool in this way, and gives no more.";
  if (mcp) {
    const isDeclared = Object.hasOwn(settings.mcp_servers ?? {}, mcp.server);
    return isDeclared ? undefined : `declare mcp_servers.${mcp.server} in dept.yaml, and add the agent again.`;
  }
  if (kind === "shell" && !Object.hasOwn(settings.terminals ?? {}, slug)) {
    return `to allow commands, declare terminals.${slug} in dept.yaml, and add the agent again.`;
  }
  return kind ? NO_MATCH[kind] : "Dept has no such tool.";
}

function listServers(given: ToolName[]): WrittenAgent["mcp_servers"] {
  const uses = given.flatMap(({ mcp }) => mcp ?? []);
  const servers = [...new Set(uses.map(({ server }) => server))].map((name) => {
    const tools = uses.filter(({ server }) => server === name).map(({ tool }) => tool);
    return tools.includes(undefined) ? name : { name, tools: [...new Set(tools as string[])] };
  });
  return servers.length > 0 ? servers : undefined;
}

/** The least access that covers the tools that are named. One that Dept could only cover with more is left out. */
export function mapTools(
  { tools, disallowedTools }: Record<string, unknown>,
  slug: string,
  settings: WrittenProject,
): { keys: WrittenAgent; leftOut: string[] } {
  if (tools === undefined || tools === null || tools === "*") {
    return { keys: {}, leftOut: ["Inherited tools: it names none, so it gets none. Add those that it needs."] };
  }
  const denied = [...new Set(parseNames(disallowedTools))].map(parseToolName);
  const refused = new Map<string, string[]>();
  const given = [...new Set(parseNames(tools))].map(parseToolName).filter((tool) => {
    const reason = findObstacle(tool, denied, slug, settings);
    if (reason) refused.set(reason, [...(refused.get(reason) ?? []), tool.written]);
    return !reason;
  });
  const has = (kind: Kind): boolean => given.some((tool) => tool.kind === kind);
  const domains = given.filter(({ kind }) => kind === "fetch").map(findDomain);
  const allowed_hosts = domains.includes(undefined) ? "public" : (domains as string[]);
  return {
    keys: {
      workspace: has("write") ? { access: "write" } : has("read") || has("shell") ? { access: "read" } : undefined,
      terminal: has("shell") ? {} : undefined,
      web_fetch: has("fetch") ? { allowed_hosts } : undefined,
      mcp_servers: listServers(given),
      ask_user: has("ask") || undefined,
    },
    leftOut: [...refused].map(([reason, names]) => `${names.join(", ")}: ${reason}`),
  };
}
