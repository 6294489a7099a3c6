import { type ReactNode, useMemo } from "react";
import { formatPlainly } from "../../../src/base/flatten.ts";
import { joinText, type Outcome } from "../../../src/journal/events.ts";
import { listReplies, type RunState } from "../../../src/journal/state.ts";
import { describeCause } from "../../../src/quality/diagnosis/finding.ts";
import { isSpent, LimitLine } from "../obstacles/limits.tsx";
import { Clamped } from "../ui/clamped.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Badge, Note } from "../ui/states.tsx";
import { Answer, Files, Verbatim } from "./content.tsx";
import type { LiveRun } from "./feed.ts";
import { RunPendings } from "./run-pendings.tsx";
import { describeActivity, LOOKS, listUnknownWrites, unended } from "./status.tsx";
import { untagged } from "./words.ts";

const MOST_LISTED = 6;

export function Request({ state: { start } }: { state: RunState }): ReactNode {
  const text = useMemo(() => formatPlainly(start.input), [start.input]);
  return (
    <div className="request stack tight">
      <Clamped lines={8} name="request">
        <Verbatim value={text} />
      </Clamped>
      <Files files={start.files} />
    </div>
  );
}

function Shortfall({ run: { state, obstacles }, outcome }: { run: LiveRun; outcome: Outcome }): ReactNode {
  const spent = obstacles?.limits.filter(isSpent) ?? [];
  const limits = spent.map((stop) => <LimitLine key={`${stop.setting} ${stop.caller}`} stop={stop} />);
  const { status, degraded, gaps, reason } = outcome;
  if (status !== "completed") {
    const isExplained = spent.some(({ setting }) => setting === reason?.setting);
    const unknown = [...new Set(listUnknownWrites(state).map(({ tool }) => tool))].join(", ");
    return (
      <Note tone={unknown ? "warning" : LOOKS[status].tone}>
        <strong>
          {status === "stopped" ? "Stopped by a limit" : LOOKS[status].label}
          {unknown && `, but the outcome of ${unknown} is unknown`}.
        </strong>{" "}
        {unknown && "It may have gone through. Look in the other system, then say above what became of it. "}
        {reason && !(unknown && status === "canceled") && !isExplained && describeCause(reason)}
        {status === "stopped" &&
          ["max_daily_usd", "quota"].includes(reason?.code ?? "") &&
          obstacles &&
          spent.length === 0 &&
          " There is room again now, so it can be resumed."}
        {limits}
      </Note>
    );
  }
  if (!degraded) return null;
  // A run of format 1 does not list its gaps.
  const messages =
    gaps?.map(describeCause) ??
    [...state.tasks.values()].flatMap(({ origin, outcome: own }) =>
      own && own.status !== "completed" ? [`${origin.member} ${own.status}`] : [],
    );
  return (
    <Note tone="warning">
      <strong>Degraded.</strong> It answered, but some of the work is missing.
      <ul aria-label="What is missing" className="reasons">
        {messages.slice(0, MOST_LISTED).map((message, at) => (
          <li key={at}>{message}</li>
        ))}
        {messages.length > MOST_LISTED && <li>and {messages.length - MOST_LISTED} more</li>}
      </ul>
      {limits}
    </Note>
  );
}

/** The words so far of the task that will give the answer, and what each task is doing. */
function Progress({ run }: { run: LiveRun }): ReactNode {
  const atWork = unended(run.state.tasks.values());
  const top = atWork.find(({ parent }) => !parent);
  const said = top && listReplies(top.history).map(({ parts }) => joinText(parts));
  const words = (top && run.open.get(top.origin.task)?.text) || said?.findLast((text) => text.trim());
  return (
    <>
      {words && <Markdown text={untagged(words)} />}
      <ul className="plain small muted">
        {atWork.slice(0, MOST_LISTED).map((task) => (
          <li key={task.origin.task}>{`${task.origin.member}: ${describeActivity(run, task)}…`}</li>
        ))}
        {atWork.length > MOST_LISTED && <li>and {atWork.length - MOST_LISTED} more</li>}
        {run.state.tasks.size === 0 && <li>It has not begun yet.</li>}
      </ul>
    </>
  );
}

function Result({ run, outcome }: { run: LiveRun; outcome: Outcome }): ReactNode {
  return (
    <>
      <Shortfall run={run} outcome={outcome} />
      {outcome.status !== "completed" && outcome.output != null && (
        <p>
          <Badge tone="warning">Partial: the work so far, not an answer</Badge>
        </p>
      )}
      <Answer value={outcome.output} />
      <Files files={outcome.files} />
    </>
  );
}

/** What has come of the request so far. What people were asked comes first, where nothing that changes can move it. */
export function Response({ run }: { run: LiveRun }): ReactNode {
  const { state } = run;
  return (
    <div className="response stack">
      <RunPendings run={run} />
      {state.outcome ? <Result run={run} outcome={state.outcome} /> : <Progress run={run} />}
    </div>
  );
}
