import { memberOf, type Step } from "../definitions/team.ts";
import type { Outcome, Reason } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { head, outputText } from "../members/answer.ts";
import { Halt } from "../policy/halt.ts";
import { isRunWide } from "../policy/limits.ts";
import type { Scope } from "../policy/scope.ts";
import { fellShort } from "./results.ts";
import { runTask, type TeamRun } from "./run-task.ts";
import { newThread } from "./threads.ts";

const EARLIER_RUNS = 10;
const EARLIER_LENGTH = 4000;

export function requestOf({ start }: RunState): string {
  return outputText(start.input);
}

function earlierExchange(run: RunState): string {
  const brief = (text: string): string => (text.length > EARLIER_LENGTH ? `${head(text, EARLIER_LENGTH)} [cut]` : text);
  const { outcome } = run;
  const answer =
    outcome?.status === "completed"
      ? brief(outputText(outcome.output))
      : `[No answer: this request is ${run.status === "waiting" ? "waiting for a person" : run.status}.]`;
  return `<earlier_request>\n${brief(requestOf(run))}\n</earlier_request>\n<earlier_answer>\n${answer}\n</earlier_answer>`;
}

/** A step that was allowed to fail is named, and the answers that it was given are passed on in its place. */
function answersFor(step: Step, steps: Step[], outcomes: Map<string, Outcome>): string[] {
  return steps
    .filter(({ id }) => step.depends_on.includes(id))
    .flatMap((before) => {
      const { status, output, reason } = outcomes.get(before.id) as Outcome;
      if (status === "completed") return [`<answer from="${before.id}">\n${outputText(output)}\n</answer>`];
      return [...answersFor(before, steps, outcomes), `<missing from="${before.id}">\n${reason?.message}\n</missing>`];
    });
}

function briefFor(run: TeamRun, answers: string[]): string {
  const earlier = run.earlier.slice(-EARLIER_RUNS).map(earlierExchange);
  if (earlier.length + answers.length === 0) return requestOf(run.state);
  return [...earlier, `<request>\n${requestOf(run.state)}\n</request>`, ...answers].join("\n\n");
}

function haltAt(step: Step, { status, reason }: Outcome): Halt {
  const { message, ...rest } = reason as Reason;
  const verb = status === "failed" ? "failed" : `was ${status}`;
  return new Halt(status, { ...rest, message: `The stage "${step.id}" ${verb}. ${message}` });
}

/** Starts each step as soon as its own dependencies have settled. */
export async function runGraph(run: TeamRun, scope: Scope, steps: Step[]): Promise<Outcome> {
  const outcomes = new Map<string, Outcome>();
  const waiting = new Set(steps);

  const runStep = async (step: Step): Promise<void> => {
    const member = memberOf(run.team, step.member);
    const brief = briefFor(run, answersFor(step, steps, outcomes));
    const thread = newThread(run, member.alias, step.id);
    const outcome = (await runTask(run, scope, { id: step.id, member, brief, thread })) as Outcome;
    outcomes.set(step.id, outcome);
    const mayGoOn = member.onFailure === "continue" && outcome.status !== "canceled" && !isRunWide(outcome.reason);
    if (outcome.status !== "completed" && !mayGoOn) throw haltAt(step, outcome);
    await startReadySteps();
  };
  const startReadySteps = (): Promise<void> => {
    const ready = [...waiting].filter(({ depends_on }) => depends_on.every((id) => outcomes.has(id)));
    for (const step of ready) waiting.delete(step);
    return scope.all(ready.map((step) => () => runStep(step)));
  };

  const inOrder = (): Outcome[] => steps.flatMap(({ id }) => outcomes.get(id) ?? []);
  try {
    await startReadySteps();
    const answer = inOrder().findLast(({ status }) => status === "completed");
    if (!answer) throw haltAt(steps.at(-1) as Step, inOrder().at(-1) as Outcome);
    return { status: "completed", output: answer.output, degraded: inOrder().some(fellShort) || undefined };
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    const partial = inOrder().findLast(({ output }) => output !== null)?.output ?? null;
    return { status: error.status, reason: error.reason, output: error.status === "failed" ? null : partial };
  }
}
