import { isRecord } from "../base/input-limits.ts";
import { canonicalJson } from "../base/json-text.ts";
import type { Member } from "../definitions/compile/team.ts";
import { CALL_KEY } from "../definitions/expressions/template.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { compileSchema, getProperties } from "../definitions/schemas/json-schema.ts";
import type { HttpAction, ToolDefinition } from "../definitions/schemas/tool.ts";
import { isAmong, writesOutside } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import type { CallIntent, CallProposal } from "../policy/gates/intent.ts";
import { checkDenied } from "../policy/gates/rules.ts";
import { normaliseRequest } from "../policy/gates/same-write.ts";
import type { Task } from "../policy/task.ts";
import { confirmWrite, type Prepare } from "./confirm.ts";
import { callFunction } from "./host-function.ts";
import { sendHttpAction } from "./http/action.ts";
import { renderRequest } from "./http/render.ts";
import { type Act, getIdempotencyKey, perform } from "./perform.ts";
import { createLookup, fillText, Unrenderable } from "./placeholders.ts";
import { type Arguments, describeWithRequires, invalid, succeeded, type Tool } from "./tool.ts";

export function withDefaults(schema: JsonSchema, given: Arguments): Arguments {
  const defaults = Object.entries(getProperties(schema)).flatMap(([name, property]) =>
    isRecord(property) && property.default !== undefined ? [[name, property.default]] : [],
  );
  return { ...Object.fromEntries(defaults), ...given };
}

/** A repeat is known by its request with the same {call.key} as any other, and its arguments in one order. */
function identifyRequest(action: HttpAction, args: Arguments, vars: Record<string, string>): unknown {
  return normaliseRequest(renderRequest(action, JSON.parse(canonicalJson(args)), vars, CALL_KEY));
}

/** What an HTTP action would send. Throws Unrenderable. */
export function renderAction(call: CallProposal, action: HttpAction) {
  const { task, tool, args } = call;
  const { vars } = task.run.state.start;
  const request = renderRequest(action, args, vars, getIdempotencyKey(call));
  return { request, identity: writesOutside(tool) ? identifyRequest(action, args, vars) : undefined };
}

/** Throws Unrenderable. */
function bindAction(intent: CallIntent): { intent: CallIntent; act: Act } {
  const { task, tool, args } = intent;
  const { action } = tool;
  if (!action) return { intent, act: (signal) => callFunction(intent, signal) };
  if (action.type !== "http") {
    const lookUp = createLookup(args, task.run.state.start.vars, getIdempotencyKey(intent));
    return { intent, act: async () => succeeded(fillText(action.template, lookUp)) };
  }
  const http = { ...intent, ...renderAction(intent, action) };
  return { intent: http, act: (signal) => sendHttpAction(http, signal) };
}

async function prepareCall(given: CallIntent, sent?: Arguments): ReturnType<Prepare> {
  const { input_schema } = given.tool;
  const fault = input_schema && !sent && (await compileSchema(input_schema))(given.args);
  if (fault) return `The arguments do not match the schema: ${fault}. Correct them and call again.`;
  try {
    return bindAction({ ...given, args: sent ?? withDefaults(input_schema ?? {}, given.args) });
  } catch (error) {
    if (error instanceof Unrenderable) return `The call was not made: ${error.message}.`;
    throw error;
  }
}

const getSchema = (tool: ToolDefinition): JsonSchema => ({ type: "object", properties: {}, ...tool.input_schema });

async function runAction(tool: ToolDefinition, task: Task, call: CallState, args: Arguments): Promise<ToolResult> {
  const denied = checkDenied(task, tool.name);
  if (denied) return denied;
  // A call that was started may have had its effect, so it keeps the arguments that it was sent with.
  const prepared = await prepareCall({ task, call, tool, args, schema: getSchema(tool) }, call.arguments);
  if (typeof prepared === "string") return invalid(prepared);
  const { intent, act } = prepared;
  const { confirm } = tool;
  return perform(intent, act, confirm && ((signal) => confirmWrite(intent, confirm, prepareCall, signal)));
}

export function manifestTools({ agent, deniedTools }: Member): Tool[] {
  return (agent.tools ?? []).map((tool) => ({
    name: tool.name,
    description: describeWithRequires(tool.description ?? tool.name, tool),
    schema: getSchema(tool),
    hidden: isAmong(tool.name, deniedTools),
    run: (task, call, args) => runAction(tool, task, call, args),
  }));
}
