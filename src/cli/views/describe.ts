import { plural, spellOut } from "../../base/text.ts";
import { getConnectCommand } from "../../definitions/compile/slots.ts";
import type { DecisionRecord } from "../../engine/result.ts";
import type { Decision, JournalEvent, Pending } from "../../journal/events.ts";
import { exactJson, oneLine } from "../output.ts";

const DETAIL_LENGTH = 200;
const shorten = (text: string): string => oneLine(text, DETAIL_LENGTH);

export const HELD = "waits for an authorisation on the other side";

const HOW_TO_DECIDE: Record<Exclude<Pending["kind"], "sign_in">, (id: string) => string> = {
  approval: (id) => `dept approve ${id}   or   dept deny ${id}`,
  question: (id) => `dept answer ${id} <text>   or   dept deny ${id}`,
  outcome_unknown: (id) => `dept resolve ${id} --done | --failed | --retry`,
};

export function howToDecide({ kind, id, run_ended, sign_in }: Pending): string {
  if (kind === "sign_in") return `${sign_in ? getConnectCommand(sign_in) : "dept connect"}   or   dept deny ${id}`;
  return run_ended ? `dept resolve ${id} --done, or --failed` : HOW_TO_DECIDE[kind](id);
}

/** All that a person needs to decide, uncut. A model's words are quoted, so they cannot pass for one of these lines. */
export function describePending(pending: Pending): string[] {
  const { kind, path, tool, step, request, rule, question, expires_at, sign_in } = pending;
  const who = step ? `The step ${step}` : path.join(" > ");
  const hasArguments = step ? Object.keys(pending.arguments).length > 0 : kind !== "question" && !sign_in;
  const { diff, ...others } = pending.arguments;
  const rows = Array.isArray(diff) && !request && diff.every((row) => typeof row === "string") ? diff : undefined;
  const lines = [
    kind === "question" && `${who} asks: ${exactJson(question)}`,
    kind === "approval" && (step ? `${who} needs approval: ${exactJson(question)}` : `${who} wants to call ${tool}`),
    kind === "outcome_unknown" && `${who} called ${tool}, and the outcome is unknown`,
    sign_in && `${who} needs a sign-in for the slot ${sign_in.slot}, to use ${tool}`,
    hasArguments && `${step ? "About" : "Arguments"}: ${exactJson(rows ? others : pending.arguments)}`,
    ...(rows ?? []).map((row) => `Diff: ${exactJson(row)}`),
    request && `Request: ${request.method} ${request.url}`,
    ...Object.entries(request?.headers ?? {}).map(([name, value]) => `Header: ${name}: ${value}`),
    request?.body && `Body: ${request.body}`,
    rule && `${kind === "outcome_unknown" || sign_in ? "Cause" : "Rule"}: ${rule}`,
    pending.late_answer && `Its worker has since reported: ${exactJson(pending.late_answer)}`,
    pending.by && `For: ${pending.by.join(" or ")}. A decision here is recorded as the operator's.`,
    expires_at && `Expires: ${expires_at}`,
  ];
  return lines.flatMap((line) => (line ? [spellOut(line)] : []));
}

function describeVerdict({ verdict, by, via }: Pick<Decision, "verdict" | "by" | "via">): string {
  return `${verdict}${by ? ` by ${oneLine(by)}` : ""}${via ? `, via ${via}` : ""}`;
}

export function describeDecision(record: DecisionRecord): string[] {
  const { pending_id, tool, at, text, changed } = record;
  const said = text ? `: ${exactJson(text)}` : "";
  const changes = changed ? [`  Asked: ${exactJson(changed.from)}`, `  Approved: ${exactJson(changed.to)}`] : [];
  return [`${pending_id} (${oneLine(tool)}): ${describeVerdict(record)}${at ? `, at ${at}` : ""}${said}`, ...changes];
}

export function describeScript(model: string): string {
  return `Scripted replies: ${model} is not a real model.`;
}

const AFTER_A_FAILURE = {
  retry: "discarded, trying again",
  shrink: "trying again with less",
  fallback: "discarded, trying the next model",
  lost: "discarded",
  end: undefined,
};

/** One line for each event that a person watching would want to know of. */
export function describeEvent(event: JournalEvent): string | undefined {
  switch (event.type) {
    case "task.started":
      return "started";
    case "task.told":
      return event.kind === "brief" && event.parent !== null ? `brief: ${shorten(event.text)}` : undefined;
    case "task.recalled":
      return event.memories.length > 0
        ? `is shown ${plural(event.memories.length, "note")} from its memory`
        : undefined;
    case "task.paused":
      return `this reply is not its last: it waits for ${plural(event.children.length, "subagent")}, then answers again`;
    case "task.delivering":
      return "has answered, and its work is being committed and pushed";
    case "task.retried":
      return "tries again";
    case "task.noted":
      return `note: ${shorten(event.text)}`;
    case "step.ended":
      return event.status === "skipped" ? `skipped: ${shorten(event.reason?.message ?? "")}` : undefined;
    case "task.ended": {
      const { status, reason } = event.outcome;
      return reason ? `${status}: ${oneLine(reason.message)}` : status;
    }
    case "model.waiting":
      return `waiting${event.wait_ms > 0 ? ` ${(event.wait_ms / 1000).toFixed(1)} s` : ""}: ${shorten(event.cause)}`;
    case "model.replied":
      return event.summary?.text ? "summarised its history, to make room" : undefined;
    case "model.failed": {
      const next = AFTER_A_FAILURE[event.next];
      return next && `the reply failed (${shorten(event.error)}); ${next}`;
    }
    case "tool.started":
      return `calls ${oneLine(event.tool)} ${shorten(exactJson(event.arguments))}`;
    case "tool.checked":
      return `asks ${oneLine(event.tool)} whether its write was done: ${event.is_done ? "it was" : "nothing shows it"}`;
    case "tool.ended": {
      const { ok, refused, thread, answer, text } = event.result;
      if (thread || answer !== undefined) return undefined;
      return `${shorten(event.tool)} ${ok ? "gave" : refused ? "was refused" : "failed"}: ${shorten(text)}`;
    }
    case "remote.accepted":
      return `works elsewhere, as the task ${shorten(event.task_id)}`;
    case "remote.held":
      return event.held ? `${HELD}: ${exactJson(oneLine(event.text, 4 * DETAIL_LENGTH))}` : "goes on";
    case "remote.left":
      if (event.error) return `its remote task could not be canceled: ${shorten(event.error)}`;
      return event.state === "canceled" ? "its remote task was canceled" : undefined;
    case "pending.opened":
      return `waits for a person about ${event.pending.tool} (${event.pending.id})`;
    case "pending.closed":
      return `${event.pending_id}: ${describeVerdict(event.decision)}`;
    case "approval.refused":
      return `${event.by} may not approve, so ${event.pending_id} still waits`;
    case "rail.blocked":
      return `blocked by ${event.rule}`;
    default:
      return undefined;
  }
}
