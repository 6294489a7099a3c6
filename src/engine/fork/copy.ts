import { type JournalEvent, NO_USAGE, type Reopening } from "../../journal/events.ts";
import { getTraits } from "../../journal/traits.ts";
import type { Cut } from "./cut.ts";

function stays({ tasks, calls }: Cut, event: JournalEvent): boolean {
  if (getTraits(event).skippedByForks) return false;
  const last = tasks.get(event.task ?? "") ?? 0;
  switch (event.type) {
    case "run.reopened":
      return event.tasks.some(({ task }) => event.id <= (tasks.get(task) ?? 0));
    case "step.ended":
      return event.status === "completed" && tasks.get(event.step) === Number.POSITIVE_INFINITY;
    case "tool.started":
    case "tool.unsent":
    case "tool.took":
    case "tool.ended": {
      const ofCall = calls.get(event.call);
      // A call that is to be settled again keeps the plan that it started, and the files that it took.
      if (ofCall === 0) return event.type === "tool.took" || (event.type === "tool.started" && event.effect === "none");
      return event.id <= (ofCall ?? last);
    }
    default:
      return event.id <= last;
  }
}

/** The event at no cost, and with no word of what the fork lacks. */
function fitToCut({ tasks }: Cut, event: JournalEvent): JournalEvent {
  const holds = ({ task }: Pick<Reopening, "task">): boolean => event.id <= (tasks.get(task) ?? 0);
  switch (event.type) {
    case "model.requested":
      return { ...event, reserved: NO_USAGE, reserved_usd: 0, callers: undefined };
    case "model.replied":
    case "model.failed":
      return { ...event, usage: NO_USAGE, cost_usd: 0, cost_basis: undefined, unpriced: undefined };
    case "run.reopened":
    case "task.retried":
      return { ...event, tasks: event.tasks.filter(holds) };
    case "task.started":
      return { ...event, builds_on: event.builds_on?.filter((task) => holds({ task })) };
    default:
      return event;
  }
}

/** The events that follow a fork's first. They take none of its time, and each names the run where it happened. */
export function copyEvents(events: JournalEvent[], cut: Cut, run: string, at: number): JournalEvent[] {
  const kept = events.filter((event) => stays(cut, event));
  const settled = new Set(
    kept.flatMap((event) => (event.type === "model.replied" || event.type === "model.failed" ? event.message : [])),
  );
  return kept
    .filter((event) => event.type !== "model.requested" || settled.has(event.message))
    .map((event) => fitToCut(cut, event))
    .map((event, index) => ({ ...event, id: index + 2, at, clocks: undefined, reused: event.reused ?? run }));
}
