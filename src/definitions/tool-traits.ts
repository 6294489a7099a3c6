import { compileExpression, type Expression, TIMESTAMP, toCelShape } from "./expressions/cel.ts";
import { getProperties, invitesOtherNames } from "./schemas/json-schema.ts";
import type { AmountRule, Requirement, ToolDefinition } from "./schemas/tool.ts";

/** A read is retried freely, an idempotent write under its key, and any other write never. */
export type Effect = "none" | "read" | "idempotent" | "write";

/** All that the gates know of a tool. One that comes with a kit has an `effect` in place of an `action`, and a function has neither. */
export interface GatedTool extends ToolDefinition {
  effect?: Effect;
  /** Why it needs approval, when that is not for its manifest to say. */
  rule?: string;
  /** It changes only the member's own workspace, so it is no write to the outside. */
  isContained?: boolean;
  /** Its MCP server says that it only reads. That spares it the rules for writes, and allows no retry. */
  claimsReadOnly?: boolean;
  /** It is contained, but a later write takes its arguments out, as a push does a commit's message. */
  leavesLater?: boolean;
  /** It needs no key, no network and no program, so a test runs it unless it writes outside. */
  isLocal?: boolean;
  /** For a kit's tool: the slot whose key goes with its calls. */
  auth_ref?: string;
  /** For a kit's tool, whose schema is loaded only in a run: its arguments, for `dept check`. A `?` ends an optional one. */
  parameters?: string[];
  /** Its result is for its member's model alone, so no tool step may call it. */
  needsModel?: boolean;
  /** Its `url` can lead to any host. */
  sendsAnyUrl?: boolean;
}

/** Whether a tool's name is in a list, where `start*` stands for all that start so. */
export function isAmong(name: string, names: string[]): boolean {
  return names.some((one) => one === name || (one.endsWith("*") && name.startsWith(one.slice(0, -1))));
}

/** Names that Dept gives to its own tools. */
export const BUILT_IN_TOOLS = [
  "delegate",
  "forward_answer",
  "read_result",
  "read_tool_result",
  "ask_user",
  "spawn_agent",
  "collect_agents",
  "submit_plan",
  "read_attachment",
  "attach_file",
];

/** The refs of the slots whose keys go with its calls. */
export const getAuthRef = ({ action, auth_ref }: GatedTool) => (action?.type === "http" ? action.auth_ref : auth_ref);

export function isDestructive({ action, annotations }: GatedTool): boolean {
  return annotations?.destructiveHint === true || (action?.type === "http" && action.method === "DELETE");
}

export function getEffect(tool: GatedTool): Effect {
  const { action, annotations } = tool;
  if (tool.effect) return tool.effect;
  if (action?.type === "prompt-template") return "none";
  const reads = annotations?.readOnlyHint ?? (action && ["GET", "HEAD"].includes(action.method ?? "GET"));
  if (reads && !isDestructive(tool)) return "read";
  return annotations?.idempotentHint ? "idempotent" : "write";
}

export function writesOutside(tool: GatedTool): boolean {
  return !tool.isContained && ["write", "idempotent"].includes(getEffect(tool));
}

/** Whether the rules for writes hold: once only, no outside text, no argument that trips a rail. */
export function changesOutside(tool: GatedTool): boolean {
  return writesOutside(tool) && !tool.claimsReadOnly;
}

/** Whether what it gives back may have been written by anyone. */
export function readsOutside(tool: GatedTool): boolean {
  return tool.annotations?.openWorldHint ?? (tool.action?.type === "http" && getEffect(tool) === "read");
}

export function listRequirements({ requires = [] }: Pick<GatedTool, "requires">): Requirement[] {
  return requires.map((one) => (typeof one === "string" ? { tool: one } : one));
}

export function listRequiredTools(tool: Pick<GatedTool, "requires">): string[] {
  return listRequirements(tool).map((one) => one.tool);
}

export function getSummedArgument(tool: GatedTool): string {
  return getAmountRule(tool)?.arg ?? "amount";
}

export function getAmountRule({ max_amount }: GatedTool): (AmountRule & { arg: string }) | undefined {
  if (max_amount === undefined) return undefined;
  if (typeof max_amount === "number") return { arg: "amount", per_context: max_amount };
  return { ...max_amount, arg: max_amount.arg ?? "amount" };
}

const conditions = new WeakMap<GatedTool, Promise<Expression>>();

/** The compiled `approval.when`, if the tool has one. */
export function compileCondition(tool: GatedTool): Promise<Expression> | undefined {
  if (typeof tool.approval !== "object" || tool.approval.when === undefined) return undefined;
  const variables = { args: toCelShape(tool.input_schema), vars: "map<string, string>", now: TIMESTAMP, total: "dyn" };
  const condition = conditions.get(tool) ?? compileExpression(tool.approval.when, variables);
  conditions.set(tool, condition);
  return condition;
}

/** "always", or the condition under which a call waits for a person, by the manifest alone. A department can add gates. */
export function describeGate(tool: GatedTool): string | null {
  const { approval = isDestructive(tool) ? "human" : "none" } = tool;
  if (approval === "none") return null;
  return (approval === "human" ? undefined : approval.when) ?? "always";
}

/** The keys of an action that may hold placeholders. */
export function pickTemplates(action: ToolDefinition["action"]): Record<string, unknown> {
  if (action?.type !== "http") return { template: action?.template };
  return { url: action.url, headers: action.headers, body_template: action.body_template };
}

/** The CEL that reads a tool's responses or confirms its writes. */
export function listResponseExpressions({ action, confirm }: ToolDefinition): string[] {
  const { select, succeeds_when, paging } = action?.type === "http" ? action : {};
  const { next, items, until } = typeof paging === "object" ? paging : {};
  const all = [select, succeeds_when, next, items, until, confirm?.done_when, ...Object.values(confirm?.input ?? {})];
  return all.filter((source) => typeof source === "string");
}

/** `known` is absent when the tool may take any name, or only its server can say. */
export function describeArguments(tool: GatedTool): { known?: string[]; required: string[] } {
  const { parameters, input_schema: schema = {}, effect } = tool;
  if (parameters) {
    const known = parameters.map((name) => name.replace("?", ""));
    return { known, required: parameters.filter((name) => !name.endsWith("?")) };
  }
  const required = Array.isArray(schema.required) ? schema.required.map(String) : [];
  const isComposed = ["$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"].some((key) => schema[key]);
  const isOpen = (effect !== undefined && !tool.input_schema) || isComposed || invitesOtherNames(schema);
  return { known: isOpen ? undefined : [...new Set([...Object.keys(getProperties(schema)), ...required])], required };
}
