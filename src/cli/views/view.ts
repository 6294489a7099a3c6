import type { RunEvent } from "../../engine/events.ts";
import type { Origin } from "../../journal/events.ts";

/** Shows a run's progress on stderr. */
export interface ProgressView {
  /** Takes every event from the run's first. Those that are not new were shown by an earlier command. */
  show(event: RunEvent, isNew: boolean): void;
  /** Leaves the screen to `work`, and holds back what happens meanwhile. */
  aside<T>(work: () => Promise<T>): Promise<T>;
  close(): void;
  /** This text is the last reply on the screen. */
  endsWith(text: string): boolean;
}

/** Names a step's task for the step. Any other goes by its member: `billing`, then `billing#2` for its next task. */
export function taskLabels(): (origin: Origin) => string {
  const labels = new Map<string, string>();
  const counts = new Map<string, number>();
  return ({ task, parent, member }) => {
    const known = labels.get(task);
    if (known) return known;
    const name = parent === null ? task : member;
    const count = (counts.get(name) ?? 0) + 1;
    const label = count === 1 ? name : `${name}#${count}`;
    counts.set(name, count);
    labels.set(task, label);
    return label;
  };
}
