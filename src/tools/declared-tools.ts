import { isRecord } from "../base/input-limits.ts";
import type { Member } from "../definitions/compile/team.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { compileSchema, getProperties } from "../definitions/schemas/json-schema.ts";
import type { ToolDefinition } from "../definitions/schemas/tool.ts";
import { isAmong } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import { checkDenied } from "../policy/gates/rules.ts";
import type { Task } from "../policy/task.ts";
import { callFunction } from "./host-function.ts";
import { sendHttpAction } from "./http/action.ts";
import { perform } from "./perform.ts";
import { createLookup, fillText, renderRequest, Unrenderable } from "./http/render.ts";
import { type Arguments, describeWithRequires, invalid, type Tool } from "./tool.ts";

function withDefaults(schema: JsonSchema, given: Arguments): Arguments {
  const defaults = Object.entries(getProperties(schema)).flatMap(([name, property]) =>
    isRecord(property) && property.default !== undefined ? [[name, property.default]] : [],
  );
  return { ...Object.fromEntries(defaults), ...given };
}

async function runAction(tool: ToolDefinition, task: Task, call: CallState, given: Arguments): Promise<ToolResult> {
  const denied = checkDenied(task, tool.name);
  if (denied) return denied;
  const { action, input_schema } = tool;
  // A call that was started may have had its effect, so it keeps the arguments that it was sent with.
  const fault = input_schema && !call.arguments && (await compileSchema(input_schema))(given);
  if (fault) return invalid(`The arguments do not match the schema: ${fault}. Correct them and call again.`);
  const args = call.arguments ?? withDefaults(input_schema ?? {}, given);
  const { vars } = task.run.state.start;
  const intent = { task, call, tool, args };

  if (!action) return perform(intent, (signal) => callFunction(intent, signal));
  if (action.type === "http") {
    try {
      const http = { ...intent, request: renderRequest(action, args, vars) };
      return await perform(http, (signal) => sendHttpAction(http, signal));
    } catch (error) {
      if (error instanceof Unrenderable) return invalid(`The call was not made: ${error.message}.`);
      throw error;
    }
  }
  return perform(intent, async () => ({
    result: { ok: true, text: fillText(action.template, createLookup(args, vars)) },
  }));
}

export function manifestTools({ agent, deniedTools }: Member): Tool[] {
  return (agent.tools ?? []).map((tool) => ({
    name: tool.name,
    description: describeWithRequires(tool.description ?? tool.name, tool),
    schema: { type: "object", properties: {}, ...tool.input_schema },
    hidden: isAmong(tool.name, deniedTools),
    run: (task, call, args) => runAction(tool, task, call, args),
  }));
}
