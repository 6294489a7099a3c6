import { flattenSteps } from "../../definitions/compile/dag.ts";
import { getMember } from "../../definitions/compile/team.ts";
import { findTool } from "../../definitions/kit.ts";
import type { Step } from "../../definitions/schemas/orchestration.ts";
import { changesOutside } from "../../definitions/tool-traits.ts";
import { collectCommits, keepNewestCommits } from "../../journal/commits.ts";
import { formatOutput } from "../../members/answer.ts";
import { findApprovalRule } from "../../policy/gates/approval.ts";
import { limitReason, stopAt } from "../../policy/limits.ts";
import { badExpression, evaluate, type Frame, holds } from "./frame.ts";
import { collectFiles, findOutsideSource, quoteAnswers, type Result, type Settled, section } from "./settled.ts";
import { haltUnlessTolerated, orHalt } from "./tolerance.ts";

/** Does a step's work once, in a frame of its own, where a group leaves its steps' results. */
export type Body = (frame: Frame, key: string) => Promise<Result>;

export function countSteps({ run, tally }: Frame, { id }: Step, count = 1): void {
  if (!tally) return;
  const limit = run.limits.ofRun("max_steps");
  if (tally.steps + count > limit.value) {
    throw stopAt(limit, id, tally.steps, `would bring the run to ${tally.steps + count} steps`);
  }
  tally.steps += count;
}

export function nestFrame(frame: Frame, more: Partial<Frame>): Frame {
  return { ...frame, outer: frame, settled: new Map(), ...more };
}

/** A round that leaves no output, as when a last step that revises is not needed, lets the one before it stand. */
export async function repeat(frame: Frame, step: Step, key: string, body: Body): Promise<Result> {
  const { until, on_limit } = step.repeat as NonNullable<Step["repeat"]>;
  const limit = frame.run.limits.rounds(step);
  let previous = new Map<string, Settled>();
  let last: Result | undefined;
  let { outside } = frame;
  for (let round = 1; ; round++) {
    const earlier = step.steps ? [...previous.values()].filter(({ id }) => id !== step.id) : [...previous.values()];
    const context = (): string[] => [
      ...frame.context(),
      ...(round > 1 ? [section("previous_round", quoteAnswers(earlier).join("\n\n"))] : []),
    ];
    const short = [...frame.short, ...(last?.short ?? [])];
    const commits = keepNewestCommits(frame.commits, last?.commits);
    const variables = { ...frame.variables, round };
    const inner = nestFrame(frame, { previous, context, short, commits, outside, variables });
    const ofRound: Result = await orHalt(() => {
      if (round > 1) countSteps(frame, step);
      return body(inner, `${key}@${round}`);
    });
    const pushed = keepNewestCommits(last?.commits, ofRound.commits);
    outside ??= ofRound.outside;
    const result: Result = { ...ofRound, outside, commits: pushed, unchanged: !pushed && ofRound.unchanged };
    const isEmpty = result.status === "skipped" && !result.blocks;
    if (result.status !== "completed" && !isEmpty) {
      return { ...result, output: result.status === "failed" ? null : (result.output ?? last?.output ?? null) };
    }
    const { degraded, short: fallen } = result;
    last =
      isEmpty && last?.status === "completed"
        ? { ...last, degraded: degraded || last.degraded, short: fallen, commits: pushed, outside }
        : result;
    previous = inner.settled.set(step.id, { ...last, id: step.id, tool: step.tool, given: [] });
    if (await holds(inner, until, "until")) return last;
    if (round < limit.value) continue;
    const reason = limitReason(limit, step.id, round, `did not meet its condition in ${round} rounds`);
    return on_limit === "continue" ? { ...last, reason, degraded: true } : { ...last, reason, status: "stopped" };
  }
}

function mayWaitForPerson({ run, outside }: Frame, { ask, approve, member: alias, tool: name }: Step): boolean {
  if (!alias || !name) return (ask ?? approve) !== undefined;
  const member = getMember(run.team, alias);
  const tool = findTool(member, name, run.host.settings);
  if (!tool) return false;
  const isSteered = (outside ?? run.state.start.outside) !== undefined && tool.approval === undefined;
  return findApprovalRule(run.team, member, tool) !== undefined || (isSteered && changesOutside(tool));
}

/** Gives the items' outputs in the list's order. An item is given only itself, so the work grows with the list. */
export async function forEach(frame: Frame, step: Step, key: string, body: Body): Promise<Result> {
  const source = step.for_each as string;
  const items = await evaluate(frame, source, "for_each");
  if (items === null) {
    const reason = { code: "when", message: `${source} is null.` };
    return { status: "skipped", output: null, reason, short: frame.short };
  }
  if (!Array.isArray(items)) throw badExpression("for_each", source, "it is not a list");
  countSteps(frame, step, items.length);
  const results = new Map<number, Result>();
  const queue = items.entries();
  // An item that waits for a person is not at work, so it must not hold up the others.
  const asksPerson = flattenSteps([step]).some((one) => mayWaitForPerson(frame, one));
  const byDefault = asksPerson ? items.length : frame.run.limits.ofRun("max_concurrent").value;
  const width = Math.min(items.length, step.max_concurrent ?? byDefault);

  const halt = await orHalt(() =>
    frame.scope.group((scope) => {
      const takeItems = async (): Promise<void> => {
        for (const [index, item] of queue) {
          const context = (): string[] => [section("item", formatOutput(item))];
          const variables = { ...frame.variables, item, index };
          const inner = nestFrame(frame, { scope, context, recap: undefined, variables });
          const result = await orHalt(() => body(inner, `${key}[${index}]`));
          results.set(index, result);
          haltUnlessTolerated(frame, step, result, `Item ${index}`);
        }
      };
      return scope.all(Array(width).fill(takeItems));
    }),
  );
  const done = [...results.values()];
  const ordered = items.map((_, index) => results.get(index));
  const output = ordered.map((result) => (result?.status === "completed" ? result.output : null));
  const short = [...frame.short, ...done.flatMap((result) => result.short)];
  const fallen = done.filter(({ status, blocks }) => blocks || (status !== "completed" && status !== "skipped"));
  const outside = findOutsideSource(done);
  if (halt) return { ...halt, output: halt.status === "failed" ? null : output, short, outside };
  if (fallen[0] && fallen.length === items.length) return { ...fallen[0], output: null, short };
  const degraded = fallen.length > 0 || done.some((result) => result.degraded);
  const files = collectFiles(ordered.filter((result) => result !== undefined));
  return { status: "completed", output, short, degraded, files, commits: collectCommits(done), outside };
}
