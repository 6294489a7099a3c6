import { isRecord, MAX_ATTACHMENTS } from "../base/input-limits.ts";
import { type CallState, listSiblingCalls } from "../journal/state.ts";
import { type FileKit, listFileWriters } from "../kits/kit.ts";
import { record, type Task } from "../policy/task.ts";
import { type Arguments, invalid, type Tool } from "../tools/tool.ts";

const MAX_FILES_IN_A_PLAN = 4 * MAX_ATTACHMENTS;

/** A brief has `files`, and a plan has steps that do. The tool itself refuses any other shape. */
function withNames(args: Arguments, change: (name: string) => string): Arguments {
  const { files, steps } = args;
  return {
    ...args,
    ...(Array.isArray(files) && { files: files.map((name) => (typeof name === "string" ? change(name) : name)) }),
    ...(Array.isArray(steps) && { steps: steps.map((step) => (isRecord(step) ? withNames(step, change) : step)) }),
  };
}

/** Briefs are sent at once, beside the calls that change files. */
function followsChange({ state, member }: Task, call: CallState, kit: FileKit): boolean {
  const writers = listFileWriters(member, kit);
  const calls = listSiblingCalls(state, call);
  return calls.slice(0, calls.indexOf(call)).some(({ part }) => writers.includes(part.tool));
}

/** Gives the refusal, if there is one. What is taken goes on record, so a callee that starts late gets the same. */
async function takeOnce(task: Task, call: CallState, names: string[], kit: FileKit): Promise<string | undefined> {
  if (names.length > MAX_FILES_IN_A_PLAN) return "That is too many files to hand over at once.";
  if (followsChange(task, call, kit)) {
    return "The call was not made, since an earlier call in this reply may change its files. Send it again now.";
  }
  const taken = await kit.takeFiles(task, call, { paths: names });
  if (typeof taken === "string") return taken;
  record(task, { type: "tool.took", call: call.key, files: Object.fromEntries(taken.files), outside: taken.outside });
  return undefined;
}

/** Lets a tool's briefs name workspace files. The tool is given the ids of stored copies in their place. */
export function withWorkspaceFiles(tool: Tool, kit: FileKit): Tool {
  return {
    ...tool,
    async run(task, call, args) {
      const names = new Set<string>();
      withNames(args, (name) => {
        names.add(name);
        return name;
      });
      const refusal = names.size > 0 && !call.took ? await takeOnce(task, call, [...names], kit) : undefined;
      if (refusal) return invalid(refusal);
      const taken = new Map(Object.entries(call.took ?? {}));
      const withIds = withNames(args, (name) => taken.get(name)?.id ?? name);
      return tool.run(task, call, withIds);
    },
  };
}
