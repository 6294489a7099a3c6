import { Frontier } from "../../definitions/compile/dag.ts";
import type { Mapping, Step } from "../../definitions/schemas/orchestration.ts";
import { collectCommits, keepNewestCommits } from "../../journal/commits.ts";
import { RUN_ORIGIN } from "../../journal/events.ts";
import { filterStored } from "../../journal/task-files.ts";
import { evaluate, type Frame, holds, listReadSteps } from "./frame.ts";
import { runLeaf } from "./leaf.ts";
import { type Body, countSteps, forEach, nestFrame, repeat } from "./loops.ts";
import {
  collectFiles,
  findOutsideSource,
  listCommitsAfter,
  quoteAnswers,
  type Result,
  type Settled,
} from "./settled.ts";
import { haltUnlessTolerated, orHalt } from "./tolerance.ts";

const listShortTasks = (steps: Result[]): Result["short"] => [
  ...new Set(steps.flatMap(({ short }) => short).filter(({ isBuiltOn }) => !isBuiltOn)),
];

async function findSkip(frame: Frame, step: Step, given: Settled[]): Promise<Result | undefined> {
  const skip = (code: string, message: string, blocks?: boolean): Result => {
    return { status: "skipped", output: null, reason: { code, message }, blocks, short: listShortTasks(given) };
  };
  // The first cause is passed along as it is, so that a long chain of skips still names it.
  const blocker = given.find(({ blocks }) => blocks);
  if (blocker?.status === "skipped") return skip("blocked", blocker.reason?.message ?? "", true);
  if (blocker) return skip("blocked", `The step "${blocker.id}" did not complete. ${blocker.reason?.message}`, true);
  if (given.length > 0 && given.every(({ status }) => status === "skipped")) {
    const [only, another] = given as [Settled, Settled?];
    if (!another && only.reason?.code === "dependencies_skipped") return skip(only.reason.code, only.reason.message);
    const ids = given.map(({ id }) => id).join(", ");
    return skip("dependencies_skipped", `All that "${step.id}" depends on was skipped: ${ids}.`);
  }
  const isWanted = step.when === undefined || (await holds(frame, step.when, "guard"));
  return isWanted ? undefined : skip("when", `The guard of "${step.id}" is false: ${step.when}`);
}

async function runStep(frame: Frame, step: Step, given: Settled[]): Promise<Result> {
  const key = frame.prefix + step.id;
  countSteps(frame, step);
  const skipped = await findSkip(frame, step, given);
  if (skipped) return skipped;
  if (!step.steps && !step.repeat && step.for_each === undefined) return runLeaf(frame, step, key, given);

  const once: Body = (inner, at) =>
    step.steps ? runGraph({ ...inner, prefix: `${at}:` }, step.steps, step.output) : runLeaf(inner, step, at, []);
  const rounds: Body = step.repeat ? (inner, at) => repeat(inner, step, at, once) : once;
  const context = (): string[] => [...frame.context(), ...quoteAnswers(given)];
  const handed = given.flatMap((settled) => filterStored(settled.files));
  const files: Frame["files"] = (one) => [...frame.files(one), ...handed];
  const commits = keepNewestCommits(frame.commits, listCommitsAfter(given));
  const outside = findOutsideSource([frame, ...given]);
  const short = [...frame.short, ...listShortTasks(given)];
  const inner = nestFrame(frame, { context, files, commits, outside, short });
  return step.for_each === undefined ? rounds(inner, key) : forEach(inner, step, key, rounds);
}

function recordEnd({ run, prefix }: Frame, { id, status, reason }: Settled): void {
  const step = prefix + id;
  if (run.state.steps.get(step)?.status === status) return;
  run.journal.append({ type: "step.ended", step, status, reason, ...RUN_ORIGIN });
}

/**
 * The one interpreter of pipelines, workflows and plans. It starts each step as soon as its own dependencies have
 * settled, and leaves the results in the frame. Gives what halted the steps, if anything did.
 */
export function runSteps(outer: Frame, steps: Step[]): Promise<Result | undefined> {
  const frontier = new Frontier(steps);
  const noun = outer.run.team.mode === "topology" ? "stage" : "step";
  const runAll = async (frame: Frame, ready: Step[]): Promise<undefined> => {
    const runOne = async (step: Step): Promise<void> => {
      const given = [...new Set(step.depends_on)].map((id) => frame.settled.get(id) as Settled);
      const result = await orHalt(() => runStep(frame, step, given));
      const outside = findOutsideSource([...given, result]);
      const settled: Settled = {
        ...result,
        id: step.id,
        tool: step.tool,
        given,
        handed: listCommitsAfter(given),
        outside,
      };
      frame.settled.set(step.id, settled);
      recordEnd(frame, settled);
      settled.blocks = haltUnlessTolerated(frame, step, settled, `The ${noun} "${step.id}"`);
      await runAll(frame, frontier.after(step));
    };
    await frame.scope.all(ready.map((step) => () => runOne(step)));
  };
  return orHalt(() => outer.scope.group((scope) => runAll({ ...outer, scope }, frontier.roots)));
}

/** The last step's answer. When that step was skipped, another that nothing depends on may stand in for it. */
function findLastAnswer(steps: Step[], settled: Settled[]): Result {
  const needed = new Set(steps.flatMap(({ depends_on = [] }) => depends_on));
  const last = settled.at(-1) as Settled;
  const isCompleted = ({ status }: Settled): boolean => status === "completed";
  if (isCompleted(last)) return last;
  // What a person did not approve is never the answer.
  const isUnapproved = steps.at(-1)?.approve !== undefined && last.status !== "skipped";
  if (isUnapproved) return { ...last, status: "skipped" };
  const mayStandIn = ({ id }: Settled): boolean => !needed.has(id) || (last.status !== "skipped" && !last.blocks);
  return settled.findLast((step) => isCompleted(step) && mayStandIn(step)) ?? last;
}

/** Runs the steps, and gives their one result. It is skipped when they leave no output. */
export async function runGraph(frame: Frame, steps: Step[], output?: Mapping): Promise<Result> {
  const halt = await runSteps(frame, steps);
  const settled = steps.flatMap(({ id }) => frame.settled.get(id) ?? []);
  const carried = {
    short: listShortTasks(settled),
    commits: collectCommits(settled),
    outside: findOutsideSource(settled),
  };
  if (halt) {
    const partial = settled.findLast((step) => step.output !== null)?.output ?? null;
    return { ...halt, output: halt.status === "failed" ? null : partial, ...carried };
  }
  const degraded = settled.some((step) => step.degraded || !["completed", "skipped"].includes(step.status));
  if (output === undefined) {
    const { status, output: answer, reason, blocks, files } = findLastAnswer(steps, settled);
    const why = status === "completed" ? undefined : reason;
    return { status, output: answer, reason: why, blocks, degraded, files, ...carried };
  }
  const answer = await evaluate(frame, output, "output");
  const read = await listReadSteps(output);
  const files = collectFiles(settled.filter(({ id }) => read.includes(id)));
  if (answer !== null) return { status: "completed", output: answer, degraded, files, ...carried };
  const cause = settled.findLast(({ status }) => status !== "completed");
  const reason = { code: "when", message: `${output} is null. ${cause?.reason?.message ?? ""}`.trim() };
  return { status: "skipped", output: null, reason, blocks: cause?.blocks, degraded, ...carried };
}
