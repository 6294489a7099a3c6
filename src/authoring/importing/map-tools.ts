import { isRecord } from "../../base/input-limits.ts";
import { isAmong } from "../../definitions/tool-traits.ts";
import { KITS, type WrittenAgent, type WrittenProject } from "../../kits/index.ts";
import type { ForeignTool, ForeignTools, Kit } from "../../kits/kit.ts";

type Mapping = ForeignTools<WrittenProject>;

const NO_MATCH: Record<string, string> = {
  search: "give it an HTTP action for a search service of your own.",
  spawn: "put it in a department, or list those that it may start in sub_agents.",
};

/** For the tools that belong to no kit. */
const BUILT_IN: Mapping = {
  names: {
    ask: "askuserquestion askquestions",
    search: "websearch web_search google_web_search",
    spawn: "task agent runsubagent",
  },
  findObstacle: ({ kind }) => NO_MATCH[kind],
  toKeys: () => ({ ask_user: true }),
};

const COPILOT_SETS = /^(read|search|edit|execute|web|agent|vscode|runCommands|runTasks|ms-[\w-]+\..*|vscode\..*)$/i;

const MAPPINGS = [...KITS.flatMap(({ foreignTools }: Kit): Mapping | [] => foreignTools ?? []), BUILT_IN];

interface NamedTool extends ForeignTool {
  written: string;
  mapping?: Mapping;
}

function parseNames(tools: unknown): string[] {
  if (Array.isArray(tools)) return tools.flatMap(parseNames);
  if (isRecord(tools)) return Object.keys(tools).filter((name) => tools[name] === true);
  if (typeof tools !== "string") return [];
  // A name that is followed by an unclosed bracket keeps it, and so counts as limited.
  return tools.match(/[^\s,()[\]"']+(?: ?\([^)]*\)?)?/g) ?? [];
}

/** Copilot writes `set/tool`, where the set is one of its own or an MCP server, and `set/*` for all of it. */
function unqualify(name: string): string {
  const [, set, tool] = /^([\w.-]+)\/([\w.*-]+)$/.exec(name) ?? [];
  if (!set || !tool) return name;
  if (!COPILOT_SETS.test(set)) return `mcp__${set}__${tool}`;
  return tool === "*" ? set : tool;
}

function parseTool(written: string): NamedTool {
  const [qualified = "", scope] = written.replace(/\)$/, "").split(/ ?\(/, 2);
  const name = unqualify(qualified);
  for (const mapping of MAPPINGS) {
    for (const [kind, names] of Object.entries(mapping.names)) {
      if (isAmong(name.toLowerCase(), names.split(/\s+/))) return { written, name, scope, kind, mapping };
    }
  }
  return { written, name, scope, kind: "" };
}

function findObstacle(tool: NamedTool, denied: NamedTool[], slug: string, project: WrittenProject): string | undefined {
  const { kind, scope, mapping } = tool;
  const rulesOut = (other: NamedTool): boolean =>
    other.mapping === mapping && (mapping?.includes?.(tool, other) ?? other.kind === kind);
  if (mapping && denied.some(rulesOut)) return "Dept's nearest access would include one of its disallowedTools.";
  if (scope !== undefined && !mapping?.takesScope?.(scope))
    return "Dept cannot limit a tool in this way, and gives no more.";
  return mapping ? mapping.findObstacle?.(tool, slug, project) : "Dept has no such tool.";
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
  const denied = [...new Set(parseNames(disallowedTools))].map(parseTool);
  const refused = new Map<string, string[]>();
  const given = [...new Set(parseNames(tools))].map(parseTool).filter((tool) => {
    const reason = findObstacle(tool, denied, slug, settings);
    if (reason) refused.set(reason, [...(refused.get(reason) ?? []), tool.written]);
    return !reason;
  });
  const keys = MAPPINGS.flatMap((mapping) => {
    const own = given.filter((tool) => tool.mapping === mapping);
    return own.length > 0 ? mapping.toKeys(own) : [];
  });
  return {
    keys: Object.assign({}, ...keys),
    leftOut: [...refused].map(([reason, names]) => `${names.join(", ")}: ${reason}`),
  };
}
