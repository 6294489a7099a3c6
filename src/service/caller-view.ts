import type { Team } from "../definitions/compile/team.ts";
import type { RunEvent } from "../engine/events.ts";
import type { EventOptions, Run, RunHandle } from "../engine/handle.ts";
import type { RunResult } from "../engine/result.ts";
import type { Worker } from "../engine/worker.ts";
import type { Gap, Origin, Pending, Reason } from "../journal/events.ts";
import { getKindForStarter } from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import type { RunPreview } from "../journal/store.ts";
import { getTraits } from "../journal/traits.ts";

// A caller is shown only what has passed a member's output rails. Briefs, tool calls and their results have not, and
// reasons name files, hosts and variables. Each function lists what stays, so a field added later is hidden.

export type CallerPending = Pick<Pending, "id" | "run_id" | "kind" | "member" | "question" | "expires_at">;

type OperatorOnly = "tasks" | "decisions" | "steps" | "actions" | "members" | "kept_workspaces" | "definition_changed";
export type CallerResult = Omit<RunResult, OperatorOnly | "pending"> & { pending: CallerPending[] };

/** It has `id`, `at`, `type`, `task`, `parent` and `member`, and for some types a little more. */
export type CallerEvent = Pick<RunEvent, "id" | "type" | "task" | "parent" | "member"> & Record<string, unknown>;

const SAID: Record<string, string | undefined> = {
  canceled: "The work was canceled.",
  guardrail: "A guardrail blocked the request or its answer.",
  quota: "Your quota for today is used up.",
  denied: "A person declined it.",
  approval_expired: "Nobody approved it in time.",
};

export function redactReason({ code, setting }: Reason): Reason {
  const general = setting === undefined ? `The work failed (${code}).` : `The work was stopped by a limit (${code}).`;
  return { code, message: SAID[code] ?? general };
}

const GAPS_SAID: Record<string, string | undefined> = {
  incomplete: "Some of the work did not complete.",
  result_unread: "Only a part of a tool's result was read.",
  history_lost: "A part of the conversation was left out.",
  result_lost: "A part of a tool's result was lost.",
  unauthorized: "A service did not let the team in.",
  write_failed: "Something that the team tried to do failed.",
};

/** One for each code. */
export function redactGaps(gaps: Gap[]): Gap[] {
  return [...new Set(gaps.map(({ code }) => code))].map((code) => {
    return { code, message: GAPS_SAID[code] ?? `The work has a gap (${code}).`, task: null, member: null };
  });
}

export function redactPending(pending: Pending): CallerPending {
  const { id, run_id, member, question, expires_at } = pending;
  const kind = getKindForStarter(pending);
  return { id, run_id, kind, member, question: kind === "question" ? question : undefined, expires_at };
}

/** The name that the caller gave its context. The stored id has the caller and the team in front. */
export function toContextName(contextId: string): string {
  return contextId.replace(/^[^/]+\/[^/]+\//, "");
}

function redactPreview({ request, vars, sent_vars = [] }: RunPreview): RunPreview {
  return { request, vars: Object.fromEntries(Object.entries(vars).filter(([name]) => sent_vars.includes(name))) };
}

export function redactResult(result: RunResult): CallerResult {
  return {
    run_id: result.run_id,
    context_id: toContextName(result.context_id),
    name: result.name,
    caller: result.caller,
    status: result.status,
    degraded: result.degraded,
    output: result.output,
    partial: result.partial,
    files: result.files,
    reason: result.reason && redactReason(result.reason),
    cost_usd: result.cost_usd,
    assumed_usd: result.assumed_usd,
    usage: result.usage,
    scripted: result.scripted,
    gaps: redactGaps(result.gaps),
    pending: result.pending.map(redactPending),
    interrupted: result.interrupted,
    ...(result.suspect && { suspect: true }),
    ...(result.set_aside && { set_aside: true }),
    started_at: result.started_at,
    last_event_id: result.last_event_id,
  };
}

/** When any member has output rails of its own, only the member that answers the caller is heard as it streams. */
export function isAudible({ members, driver }: Team, { member, parent }: Origin): boolean {
  const answerer = driver.kind === "member" ? driver.entry : driver.steps.at(-1)?.member;
  const hasOwnRails = [...members.values()].some(({ agent }) => agent.guardrails?.output);
  return (member === answerer && parent === null) || !hasOwnRails;
}

function redactEvent(team: Team, event: RunEvent): CallerEvent | undefined {
  if (event.id === undefined) return event.type === "text.delta" && isAudible(team, event) ? { ...event } : undefined;
  const { id, at, type, task, parent, member } = event;
  const details = getTraits(event).showClient?.(event, { reason: redactReason, pending: redactPending });
  return details && { id, at, type, task, parent, member, ...details };
}

async function* redactEvents(worker: Worker, run: Run, options: EventOptions): AsyncIterable<CallerEvent> {
  const team = await worker.loadPinnedTeam(fold(await worker.store.read(run.id, 0, 1)));
  for await (const event of run.events(options)) {
    const shown = redactEvent(team, event);
    if (shown) yield shown;
  }
}

/** What a scope shows to a principal that comes from outside. */
export function showToCaller(worker: Worker) {
  return {
    run: (run: Run): RunHandle<CallerResult, CallerEvent> => ({
      id: run.id,
      contextId: toContextName(run.contextId),
      warnings: [],
      isLocal: run.isLocal,
      events: (options = {}) => redactEvents(worker, run, options),
      result: () => run.result().then(redactResult),
      snapshot: () => run.snapshot().then(redactResult),
      cancel: () => run.cancel().then(redactResult),
    }),
    result: redactResult,
    pending: redactPending,
    contextId: toContextName,
    preview: redactPreview,
    seesAll: false,
    usageKey: (key: string): boolean => ["day", "name", "caller"].includes(key),
  };
}
