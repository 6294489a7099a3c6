import type { JournalEvent, Reason } from "../../journal/events.ts";
import type { RunState, TaskState } from "../../journal/state.ts";
import { createFinding, describeCause, type Finding } from "./finding.ts";

interface Failure {
  task: TaskState;
  reason: Reason;
}

const LOOK_AT_PROGRAM = "Check that what it needs is installed and can be reached. `dept check` lists that.";
const USE_LARGER_MODEL = "Give it less to read, or a model with a larger context window.";

/** By the reason's code. For any other limit, the remedy is to raise it. */
const REMEDIES = new Map(
  Object.entries({
    model_error: "Check its model's name and key, or give it fallback_models.",
    context_overflow: USE_LARGER_MODEL,
    context_window: USE_LARGER_MODEL,
    dropped_input: "Set its model's server up as the message says. `dept doctor` shows whether that worked.",
    content_filter: "Reword its prompt or its brief, or give it another provider's model.",
    empty_reply: "Say in its prompt what to answer, or set output_optional if it need say nothing.",
    must_call: "Look at why the call failed or was not made, and say in its prompt when to make it.",
    output_schema: "Show an example answer in its prompt, simplify its output_schema, or give it a stronger model.",
    invalid_calls: "Describe its tools' arguments more plainly, or give it a stronger model.",
    max_no_progress: "Say in its prompt what to do when a call does not help. A higher limit would only repeat it.",
    max_journal_mb: "Have its tools give less, as with `select`, or split the work over several runs.",
    max_daily_usd: "All runs share that cap. Go on after midnight UTC, or raise max_daily_usd in dept.yaml.",
    quota: "All its caller's runs share that quota. Go on after midnight UTC, or raise it.",
    eval_budget_usd: "Go on with the evaluation under a larger budget.",
    tool_failed: "Read the call's result. If its service was at fault, retry the run. Otherwise mend the step's input.",
    tool_refused: "Mend the step's input, or the rule that refused the call.",
    result_too_large: "Have the tool give less, as with `select`.",
    expression: "Mend the expression that the message names, in the department's step.",
    input_schema: "Say in its caller's prompt what it takes, or loosen its input_schema.",
    not_pushed: "Check the repository's key and its rules for the branch. A retry then tries only the push.",
    unsupported_file: "Send the file in another format, or give it a model that reads this one.",
    note_blocked: "A rail blocked a person's note. A retry goes on without it.",
    repeated_task: "The same task had been sent before. Look at that one's result.",
    internal: "The fault is Dept's, and not the team's. Retry the run, and report it if it happens again.",
    guardrail: "Change what it is given or what it writes, or the rail if that was too strict.",
    denied: "A person refused. Set on_failure: continue if the work can go on without this step.",
    approval_expired: "Decide sooner, or raise expires_secs.",
    unavailable: LOOK_AT_PROGRAM,
    remote_error: "Check the remote agent's address and token with `dept a2a card`.",
    remote_failed: "The fault is on the other side. Check its brief, then ask whoever runs that agent.",
    unstubbed: "Give the test a stub for that call, or change the prompt that led to it.",
    writes_refused: "Allow writes in the evaluation, or evaluate a team without this member.",
  }),
);

function suggestRemedy({ code, setting }: Reason): string {
  const raiseLimit = setting && `Raise ${setting}, or give the member less to do.`;
  return (
    REMEDIES.get(code) ?? raiseLimit ?? "Read the task's brief and its last reply, and mend its file or its brief."
  );
}

/** A caller that fails with its callee takes the callee's reason, sometimes with a prefix. */
const stemsFrom = (later: Reason | undefined, cause: Reason): boolean =>
  later?.code === cause.code && later.message.endsWith(cause.message);

/** In the order that they ended, so a callee comes before the callers that it brought down. */
function listFailures(state: RunState, events: readonly JournalEvent[]): Failure[] {
  return events.flatMap((event) => {
    if (event.type !== "task.ended") return [];
    const task = state.tasks.get(event.task) as TaskState;
    const { status, reason } = event.outcome;
    // A retry replaces the task's outcome, and a follow-up adds a task to its thread.
    const isRecovered =
      task.outcome !== event.outcome || state.threads.get(task.thread)?.at(-1)?.outcome?.status === "completed";
    return reason && (status === "failed" || status === "stopped") && !isRecovered ? [{ task, reason }] : [];
  });
}

/** False for a callee that was ended by its caller's limit, which happens before the caller itself ends. */
function isOwn({ task, reason }: Failure): boolean {
  if (reason.member === undefined || reason.member === task.origin.member) return true;
  for (let above = task.parent; above; above = above.parent) {
    if (above.origin.member === reason.member && stemsFrom(above.outcome?.reason, reason)) return false;
  }
  return true;
}

function describeFailure({ task, reason }: Failure, lead: string): Finding {
  const fallen: string[] = [];
  for (let above = task.parent; above && stemsFrom(above.outcome?.reason, reason); above = above.parent) {
    fallen.push(above.origin.member);
  }
  const effect = fallen.length > 0 ? `, and brought down ${[...new Set(fallen)].join(", ")}` : "";
  const message = `${task.origin.member} ${lead}${effect}. ${describeCause(reason)}`;
  return createFinding("failure", task, message, suggestRemedy(reason));
}

/** The first failure that was not retried successfully, and the one that ended the run if that is another. */
export function findFailures(state: RunState, events: readonly JournalEvent[]): Finding[] {
  const failures = listFailures(state, events).filter(isOwn);
  const [first] = failures;
  if (!first) return [];
  const fatal = failures.find(({ reason }) => stemsFrom(state.outcome?.reason, reason));
  const verb = first.task.outcome?.status === "stopped" ? "was stopped" : "failed";
  return [
    describeFailure(first, state.tasks.size > 1 ? `${verb} first` : verb),
    ...(fatal && fatal !== first ? [describeFailure(fatal, "ended the run")] : []),
  ];
}
