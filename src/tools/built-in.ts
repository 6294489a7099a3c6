import { z } from "zod";
import { getProperties } from "../definitions/schemas/json-schema.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import { askQuestion } from "../policy/pendings.ts";
import { passRails } from "../policy/rails/rails.ts";
import { record, type Task } from "../policy/task.ts";
import { invalid, type Tool } from "./tool.ts";

interface BuiltIn<Args> extends Omit<Tool, "schema" | "offered" | "run"> {
  input: z.ZodType<Args>;
  /** The keys for which "" is a value. */
  mayBeEmpty?: string[];
  /** Keys that it takes and that the model is not shown. Each costs tokens in every request, and a weak model fills in all. */
  unlisted?: string[];
  run(task: Task, call: CallState, args: Args): Promise<ToolResult>;
}

/** zod gives every integer the bounds of a double, which tell a model nothing. */
function toJsonSchema(input: z.ZodType): Tool["schema"] {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return schema;
}

function withoutKeys(schema: Tool["schema"], keys: string[]): Tool["schema"] {
  const listed = Object.entries(getProperties(schema)).filter(([key]) => !keys.includes(key));
  return { ...schema, properties: Object.fromEntries(listed) };
}

/** One of Dept's own tools. Models often fill an optional field with "", which counts as leaving it out. */
export function builtIn<Args>({ input, run, mayBeEmpty = [], unlisted = [], ...tool }: BuiltIn<Args>): Tool {
  const schema = toJsonSchema(input);
  return {
    ...tool,
    schema,
    offered: withoutKeys(schema, unlisted),
    async run(task, call, args) {
      const given = Object.entries(args).filter(([key, value]) => value !== "" || mayBeEmpty.includes(key));
      const parsed = input.safeParse(Object.fromEntries(given));
      if (parsed.success) return run(task, call, parsed.data);
      const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
      return invalid(`The call was not made. ${faults.join("; ")}`);
    },
  };
}

export function recordStart(task: Task, call: CallState, args: object): void {
  if (call.sends > 0) return;
  record(task, { type: "tool.started", call: call.key, tool: call.part.tool, effect: "none", arguments: { ...args } });
}

export const askUser = builtIn({
  name: "ask_user",
  description: "Ask the user one question and wait for the answer. Use it only when you cannot go on without it.",
  input: z.object({ question: z.string() }),
  speaks: true,
  async run(task, call, { question }) {
    task.scope.signal.throwIfAborted();
    recordStart(task, call, { question });
    const { verdict, text = "" } = await askQuestion(task, call, "question", question);
    if (verdict === "answered") return { ok: true, text: await passRails(task, "input", text) };
    return { ok: false, refused: "denied", text: `The user declined to answer. ${text}`.trim() };
  },
});
