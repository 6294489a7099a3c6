import type { z } from "zod";
import type { GatedTool } from "../definitions/tool-traits.ts";
import type { CallState } from "../journal/state.ts";
import { checkDenied } from "../policy/gates/rules.ts";
import type { Task } from "../policy/task.ts";
import { builtIn } from "./built-in.ts";
import { type Confirm, perform } from "./perform.ts";
import type { Arguments, Attempt, Tool } from "./tool.ts";

interface KitTool<Args> extends Pick<Tool, "description" | "isOrdered"> {
  /** As its kit declares it, so that the pre-flight report and the gates cannot differ. */
  declared: GatedTool;
  /** For a tool that reaches further in some calls than in others. */
  narrow?(args: Args): GatedTool;
  input: z.ZodType<Args>;
  mayBeEmpty?: string[];
  confirm?: Confirm;
  act(args: Args, signal: AbortSignal, call: CallState): Promise<Attempt>;
}

/** One of Dept's own tools that reaches outside the run, and so goes through the gates. */
export function kitTool<Args extends Arguments>(
  task: Task,
  { declared, narrow, act, confirm, ...tool }: KitTool<Args>,
): Tool {
  const { name } = declared;
  const built: Tool = builtIn({
    ...tool,
    name,
    hidden: checkDenied(task, name) !== undefined,
    run: (_task, call, args) =>
      perform(
        { task, call, tool: narrow?.(args) ?? declared, args, schema: built.schema },
        (signal) => act(args, signal, call),
        confirm,
      ),
  });
  return built;
}
