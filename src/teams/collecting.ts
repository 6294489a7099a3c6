import type { CallState, Notice, TaskState } from "../journal/state.ts";

export type Collector = CallState | Notice | undefined;

/**
 * Who hands each spawned child's result to its coordinator: the first collect_agents after the spawn, or the notice
 * that stands in for one. It goes by position in the history, so no result is given twice, whatever the timing.
 * Children that nothing has collected yet are under `undefined`.
 */
export function groupByCollector({ history }: TaskState): Map<Collector, TaskState[]> {
  const collected = new Map<Collector, TaskState[]>();
  const open: TaskState[] = [];
  for (const entry of history) {
    if (entry.role === "user" && entry.kind === "results") collected.set(entry, open.splice(0));
    for (const call of entry.role === "assistant" ? entry.calls : []) {
      if (call.part.tool === "spawn_agent") open.push(...call.tasks);
      if (call.part.tool === "collect_agents" && !call.result?.refused) collected.set(call, open.splice(0));
    }
  }
  return collected.set(undefined, open);
}
