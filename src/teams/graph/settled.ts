import { keepNewestCommits } from "../../journal/commits.ts";
import type { Commit, Outcome, StepSummary } from "../../journal/events.ts";
import type { TaskState } from "../../journal/state.ts";
import { formatOutput } from "../../members/answer.ts";
import { describeCommits } from "../results.ts";

/** What became of a step. It is worked out from the step's tasks on every pass, and never stored. */
export interface Result extends Omit<Outcome, "status"> {
  status: StepSummary["status"];
  /** No step that depends on it may run. */
  blocks?: boolean;
  /** The tasks that fell short, and that a step after it would build on. */
  short: TaskState[];
  /** The outside text that it, or a step before it, has read. */
  outside?: string;
}

export function findOutsideSource(sources: ({ outside?: string } | undefined)[]): string | undefined {
  return sources.find((source) => source?.outside !== undefined)?.outside;
}

export interface Settled extends Result {
  id: string;
  /** The tool that gave its output, for a tool step. */
  tool?: string;
  /** Its dependencies. */
  given: Settled[];
  /** What the steps before it pushed, however far back. */
  handed?: Commit[];
}

/** Commits go down every dependency, also past a step that maps its input or has no use for them. */
export function listCommitsAfter(steps: Settled[]): Commit[] | undefined {
  return keepNewestCommits(...steps.flatMap(({ handed, commits }) => [handed, commits]));
}

export const section = (tag: string, text: string, from?: string): string =>
  `<${tag}${from === undefined ? "" : ` from="${from}"`}>\n${text}\n</${tag}>`;

export function requestSection({ input }: { input: unknown }): string {
  return section("request", formatOutput(input));
}

/** A step that was allowed to fail is named, and the answers that it was given are passed on in its place. */
export function quoteAnswers(steps: Settled[], seen = new Set<Settled>()): string[] {
  return steps.flatMap((step) => {
    const { id, status, output, reason, given } = step;
    if (seen.has(step)) return [];
    seen.add(step);
    const changes = describeCommits(step).join("\n");
    if (status === "completed") {
      return [section("answer", formatOutput(output), id), ...(changes ? [section("commits", changes, id)] : [])];
    }
    if (status === "skipped") return [section("skipped", "This step was not needed.", id)];
    return [...quoteAnswers(given, seen), section("missing", reason?.message ?? "", id)];
  });
}

export function collectFiles(results: Result[]): Result["files"] {
  const files = results.flatMap((result) => result.files ?? []);
  return files.length > 0 ? files : undefined;
}
