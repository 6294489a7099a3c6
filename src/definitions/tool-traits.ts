import { compileExpression, type Expression, shapeOf } from "./expressions.ts";
import type { AmountRule, ToolDefinition } from "./schemas/tool.ts";

/** A read is retried freely, an idempotent write under its key, and any other write never. */
export type Effect = "none" | "read" | "idempotent" | "write";

/** Names that Dept gives to its own tools. */
export const BUILT_IN_TOOLS = [
  "delegate",
  "forward_answer",
  "read_result",
  "ask_user",
  "spawn_agent",
  "collect_agents",
  "submit_plan",
  "read_attachment",
  "attach_file",
];

export function isDestructive({ action, annotations }: ToolDefinition): boolean {
  return annotations?.destructiveHint === true || (action.type === "http" && action.method === "DELETE");
}

export function effectOf(tool: ToolDefinition): Effect {
  const { action, annotations } = tool;
  if (action.type !== "http") return "none";
  const reads = annotations?.readOnlyHint ?? ["GET", "HEAD"].includes(action.method ?? "GET");
  if (reads && !isDestructive(tool)) return "read";
  return annotations?.idempotentHint ? "idempotent" : "write";
}

export function amountRuleOf({ max_amount }: ToolDefinition): (AmountRule & { arg: string }) | undefined {
  if (max_amount === undefined) return undefined;
  if (typeof max_amount === "number") return { arg: "amount", per_context: max_amount };
  return { ...max_amount, arg: max_amount.arg ?? "amount" };
}

const conditions = new WeakMap<ToolDefinition, Promise<Expression>>();

/** The compiled `approval.when`, if the tool has one. */
export function conditionOf(tool: ToolDefinition): Promise<Expression> | undefined {
  if (typeof tool.approval !== "object" || tool.approval.when === undefined) return undefined;
  const condition =
    conditions.get(tool) ??
    compileExpression(tool.approval.when, { args: shapeOf(tool.input_schema), vars: "map<string, string>" });
  conditions.set(tool, condition);
  return condition;
}
