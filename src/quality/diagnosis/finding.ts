import type { Reason, Trial } from "../../journal/events.ts";
import type { TaskState } from "../../journal/state.ts";

export interface Finding {
  kind: "failure" | "repeat" | "cut" | "cost" | "time";
  /** Where to look. For a thing that happened in many tasks, one of them. */
  task: string;
  member: string;
  message: string;
  /** What to change. */
  remedy: string;
}

export function createFinding(kind: Finding["kind"], { origin }: TaskState, message: string, remedy: string): Finding {
  return { kind, task: origin.task, member: origin.member, message, remedy };
}

export const formatTimes = (count: number): string => (count === 1 ? "once" : count === 2 ? "twice" : `${count} times`);

/** A reason's message, without the remedy that only suits the command line. */
export const describeCause = ({ message }: Pick<Reason, "message">): string =>
  message.replace(/ Raise it with --limit \S+$| Raise (?:max_daily_usd in|it with `dept limits).*another day\.$/, "");

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const REACHES: Record<Trial["reach"], string> = {
  nothing: "Nothing was sent outside.",
  reads: "Reads with no stub were real, and no write was sent outside.",
  everything: "Calls with no stub were really made, writes too.",
};

export const describeReach = ({ reach }: Pick<Trial, "reach">): string => REACHES[reach];
