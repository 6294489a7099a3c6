import { pause } from "../../base/abort.ts";
import { getMember } from "../../definitions/compile/team.ts";
import { readDeciders } from "../../definitions/people.ts";
import type { Step } from "../../definitions/schemas/orchestration.ts";
import { keepNewestCommits } from "../../journal/commits.ts";
import type { Attachment, Outcome } from "../../journal/events.ts";
import type { TaskState } from "../../journal/state.ts";
import { filterStored } from "../../journal/task-files.ts";
import { formatOutput } from "../../members/answer.ts";
import { mayRetryToolStep } from "../../members/tool-step.ts";
import { backoffMs, failure } from "../../policy/halt.ts";
import { isRunWide } from "../../policy/limits.ts";
import { waitForPerson } from "../../policy/pendings.ts";
import type { BareTask } from "../../policy/task.ts";
import { reopenTask } from "../reopen.ts";
import { fellShort } from "../results.ts";
import type { Doer } from "../run-task.ts";
import { type Order, runTask } from "../run-task.ts";
import { newThread } from "../threads.ts";
import { evaluate, type Frame } from "./frame.ts";
import { findOutsideSource, listCommitsAfter, quoteAnswers, type Result, type Settled, section } from "./settled.ts";

function writeBrief(frame: Frame, { prompt, input }: Step, mapped: unknown, given: Settled[]): string {
  if (input !== undefined && !prompt) return formatOutput(mapped) || "null";
  const sections =
    input === undefined ? [...frame.context(), ...quoteAnswers(given)] : [section("input", formatOutput(mapped))];
  // Told by its tag, since writing the request out again for every item of a list would take quadratic time.
  const isOnlyRequest = sections.length === 1 && sections[0]?.startsWith("<request>");
  if (!prompt && isOnlyRequest) return formatOutput(frame.run.request.input);
  return [prompt ?? [], sections].flat().join("\n\n");
}

/** Files go where the request and the answers go, unless the step says otherwise. */
function selectFiles({ files, variables }: Frame, step: Step, given: Settled[]): Attachment[] {
  if (!(step.files ?? (step.input === undefined && !("item" in variables)))) return [];
  const all = [...files(step), ...given.flatMap((settled) => filterStored(settled.files))];
  return [...new Map(all.map((file) => [file.id, file])).values()];
}

type Subject = { shown: Record<string, unknown>; value: unknown };

/** What a person is shown, and what they would approve: the one value, where there is only one. */
function describeSubject({ variables }: Frame, { input }: Step, mapped: unknown, given: Settled[]): Subject {
  if (typeof input === "object") return { shown: mapped as Subject["shown"], value: mapped };
  if (input !== undefined) return { shown: { input: mapped }, value: mapped };
  if ("item" in variables && given.length === 0) return { shown: { item: variables.item }, value: variables.item };
  const outputs = given.map(({ id, status, output }) => [id, status === "completed" ? output : null]);
  const shown = Object.fromEntries(outputs);
  return { shown, value: outputs.length === 1 ? outputs[0]?.[1] : shown };
}

/** An approval's output is what was approved, so the steps after it work on exactly that. */
async function askPerson(task: BareTask, step: Step, { shown, value }: Subject): Promise<unknown> {
  const { id, ask, approve, expires_secs } = step;
  const rule = `the step ${id} in ${task.run.team.file}`;
  const kind = ask ? "question" : "approval";
  const pending = {
    kind,
    tool: id,
    step: id,
    question: ask ?? approve,
    arguments: shown,
    rule,
    ...readDeciders(step),
  } as const;
  const { verdict, text } = await waitForPerson(task, undefined, "step", pending, { expiresSecs: expires_secs });
  if (verdict === "answered") return text;
  if (verdict === "approved") return value;
  if (verdict === "expired") throw failure("approval_expired", id, `Nobody decided in ${expires_secs} s.`);
  throw failure("denied", id, `A person ${ask ? "declined to answer" : "denied it"}${text ? `: ${text}` : "."}`);
}

/** A person's decision stands, and a limit on the whole run would only be met again. */
function isWorthRetrying(task: TaskState, { status, reason }: Outcome): boolean {
  if (status === "stopped") return reason?.code === "timeout_secs" && !isRunWide(reason);
  return status === "failed" && (task.tool ? mayRetryToolStep(task) : reason?.code !== "approval_expired");
}

function chooseDoer(frame: Frame, step: Step, mapped: unknown, given: Settled[]): Doer {
  if (!step.member) {
    return { label: step.id, ask: (task) => askPerson(task, step, describeSubject(frame, step, mapped, given)) };
  }
  const member = getMember(frame.run.team, step.member);
  if (step.tool) return { member, tool: step.tool, input: step.input === undefined ? {} : mapped };
  return {
    member,
    brief: () => writeBrief(frame, step, mapped, given),
    files: selectFiles(frame, step, given),
    recap: step.input === undefined ? frame.recap : undefined,
  };
}

/** A step that is one task: a member's, a tool's or a person's. A retry goes on from the task's own history. */
export async function runLeaf(frame: Frame, step: Step, key: string, given: Settled[]): Promise<Result> {
  const { run, scope, plan } = frame;
  const mapped = step.input === undefined ? undefined : await evaluate(frame, step.input, "input");
  run.wiredCommits.set(key, keepNewestCommits(frame.commits, listCommitsAfter(given)) ?? []);
  const order: Order = {
    id: key,
    thread: plan?.findThread(step) ?? newThread(run, step.member ?? step.id, key),
    caller: plan?.caller,
    buildsOn: [...frame.short, ...given.flatMap(({ short }) => short)],
    outside: findOutsideSource([frame, ...given]),
    ...chooseDoer(frame, step, mapped, given),
  };
  for (;;) {
    const outcome = await runTask(run, scope, order);
    if ("refused" in outcome) return { status: "stopped", output: null, reason: outcome.refused, short: [] };
    const task = run.state.tasks.get(key) as TaskState;
    if (!isWorthRetrying(task, outcome) || task.retries >= (step.retries ?? 0)) {
      return { ...outcome, short: fellShort(outcome) ? [task] : [], outside: task.outside };
    }
    await pause(backoffMs(task.retries + 1), scope.signal);
    run.journal.append({ type: "task.retried", tasks: reopenTask(task, "retry"), ...task.origin });
  }
}
