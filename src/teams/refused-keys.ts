import type { Gap } from "../journal/events.ts";
import { listCalls, type TaskState } from "../journal/state.ts";

/** The tools whose service did not let them in, and that no later call got through. A model would answer without them. */
export function findRefusedKeys(task: TaskState): Pick<Gap, "code" | "message">[] {
  const refused = new Set<string>();
  for (const { part, result } of listCalls(task)) {
    if (result?.unauthorized) refused.add(part.tool);
    else if (result?.ok) refused.delete(part.tool);
  }
  return [...refused].map((tool) => ({
    code: "unauthorized",
    message: `A call of ${tool} by ${task.origin.member} was not let in. Check its key or its sign-in.`,
  }));
}
