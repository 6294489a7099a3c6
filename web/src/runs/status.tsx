import {
  ArrowRightLeft,
  Ban,
  Check,
  Hand,
  Hourglass,
  LoaderCircle,
  OctagonPause,
  TriangleAlert,
  Unplug,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Pending, RunStatus } from "../../../src/journal/events.ts";
import { listCalls, type RunState, type TaskState } from "../../../src/journal/state.ts";
import { describeReach } from "../../../src/quality/diagnosis/finding.ts";
import { path } from "../api.ts";
import { formatCost } from "../format.ts";
import { Badge, Note } from "../ui/states.tsx";
import type { LiveRun } from "./feed.ts";

/** A status, or one of the things that are told apart from theirs. */
export type Standing = RunStatus | "degraded" | "interrupted" | "queued" | "moved";

export const LOOKS = {
  working: { label: "Working", tone: "accent", Icon: LoaderCircle },
  waiting: { label: "Waiting", tone: "warning", Icon: Hand },
  interrupted: { label: "Interrupted", tone: "warning", Icon: Unplug },
  queued: { label: "Queued", tone: "neutral", Icon: Hourglass },
  moved: { label: "Moved", tone: "neutral", Icon: ArrowRightLeft },
  completed: { label: "Completed", tone: "good", Icon: Check },
  degraded: { label: "Degraded", tone: "warning", Icon: TriangleAlert },
  stopped: { label: "Stopped", tone: "warning", Icon: OctagonPause },
  failed: { label: "Failed", tone: "bad", Icon: X },
  canceled: { label: "Canceled", tone: "neutral", Icon: Ban },
} as const;

/** What only the list of runs can say of one. */
type Listed = { interrupted?: boolean; moved?: boolean; queued?: boolean };

export function getStanding(of: Listed & { status: RunStatus; degraded?: boolean }): Standing {
  if (of.moved && (of.status === "working" || of.status === "waiting")) return "moved";
  if (of.interrupted) return "interrupted";
  if (of.queued) return "queued";
  return of.status === "completed" && of.degraded ? "degraded" : of.status;
}

export function Status({ standing }: { standing: Standing }): ReactNode {
  const { label, tone, Icon } = LOOKS[standing];
  return (
    <Badge tone={tone}>
      <Icon className={standing === "working" ? "spin" : undefined} /> {label}
    </Badge>
  );
}

/** The badges that say how a run stands. */
export function RunBadges({ run: { state, obstacles: found } }: { run: LiveRun }): ReactNode {
  const { interrupted, moved, obstacles = [] } = found ?? {};
  const listed = { interrupted, moved, queued: obstacles.some(({ kind }) => kind === "queue") };
  return (
    <>
      <span role="status" className="row">
        <Status standing={getStanding({ ...state.outcome, status: state.status, ...listed })} />
        {listUnknownWrites(state).length > 0 && <OutcomeUnknown />}
      </span>
      {state.scripted && <Badge tone="warning">Scripted replies, from no real model</Badge>}
    </>
  );
}

export function TrialNote({ state }: { state: RunState }): ReactNode {
  const { trial, fork } = state.start;
  if (!trial) return null;
  const owner = trial.of === "test" ? "a test" : <Link href={path`/evals/${trial.of}`}>an evaluation</Link>;
  return (
    <Note tone="warning">
      This run {fork ? "keeps the terms" : "is part"} of {owner}. {describeReach(trial)}
    </Note>
  );
}

export function formatRunCost({ spent }: RunState): string {
  return `${spent.unpriced ? "at least " : ""}${formatCost(spent.usd, spent.assumedUsd)}`;
}

/** Writes of which nobody has said yet whether they went through. */
export function listUnknownWrites({ pendings }: RunState): Pending[] {
  return [...pendings.values()].flatMap(({ pending, decision }) =>
    pending.kind === "outcome_unknown" && !decision ? [pending] : [],
  );
}

export function OutcomeUnknown(): ReactNode {
  return (
    <Badge tone="warning">
      <TriangleAlert /> Outcome unknown
    </Badge>
  );
}

function asksPerson(task: TaskState): boolean {
  return [task, ...listCalls(task)].some(({ pendings }) => pendings.some(({ decision }) => !decision));
}

export const unended = (tasks: Iterable<TaskState>): TaskState[] => [...tasks].filter(({ outcome }) => !outcome);

export function getTaskStanding({ state, obstacles }: LiveRun, task: TaskState): Standing {
  if (task.outcome) return getStanding(task.outcome);
  if (obstacles?.interrupted) return "interrupted";
  return state.status === "waiting" || asksPerson(task) ? "waiting" : "working";
}

/** What a task that has not ended is doing, in a few words. */
export function describeActivity({ open, obstacles }: LiveRun, task: TaskState): string {
  const reply = open.get(task.origin.task);
  if (obstacles?.interrupted) return "held up";
  if (task.remote?.isHeld) return "waits for the other side";
  if (reply) return reply.text ? "writing" : "thinking";
  if (task.delay) return "waits for its model";
  if (asksPerson(task)) return "waits for a person";
  const callees = new Set(unended(task.children).map(({ origin }) => origin.member));
  if (callees.size > 0) return `waits for ${[...callees].join(", ")}`;
  const call = listCalls(task).find(({ result }) => !result);
  return call ? `calls ${call.part.tool}` : "waits for its turn";
}
