import { z } from "zod";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import { waitForPerson } from "../policy/pendings.ts";
import { passRails } from "../policy/rails.ts";
import { record, type Task } from "../policy/task.ts";
import { invalid, type Tool } from "./tool.ts";

interface BuiltIn<Args> extends Omit<Tool, "schema" | "run"> {
  input: z.ZodType<Args>;
  /** The keys for which "" is a value. */
  mayBeEmpty?: string[];
  run(task: Task, call: CallState, args: Args): Promise<ToolResult>;
}

function jsonSchemaOf(input: z.ZodType): Tool["schema"] {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, { io: "input" });
  return schema;
}

/** One of Dept's own tools. Models often fill an optional field with null or "", which counts as leaving it out. */
export function builtIn<Args>({ input, run, mayBeEmpty = [], ...tool }: BuiltIn<Args>): Tool {
  let schema: Tool["schema"] | undefined;
  return {
    ...tool,
    // Most of these are made as the program loads, and few are offered in any one run.
    get schema() {
      schema ??= jsonSchemaOf(input);
      return schema;
    },
    async run(task, call, args) {
      const parsed = input.safeParse(
        Object.fromEntries(
          Object.entries(args).filter(([key, v]) => v !== null && (v !== "" || mayBeEmpty.includes(key))),
        ),
      );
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
    const ask = { kind: "question", tool: "ask_user", arguments: { question }, question } as const;
    const { verdict, text = "" } = await waitForPerson(task, call, "question", ask);
    if (verdict === "answered") return { ok: true, text: await passRails(task, "input", text) };
    return { ok: false, refused: "denied", text: `The user declined to answer. ${text}`.trim() };
  },
});
