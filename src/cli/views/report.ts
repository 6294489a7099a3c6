import { plural } from "../../base/text.ts";
import type { RunResult } from "../../engine/result.ts";
import { hasEnded, type Pending } from "../../journal/events.ts";
import type { RunSummary } from "../../service/operations/runs.ts";
import { exactJson, formatCost, note, oneLine, print, printJson } from "../output.ts";
import type { Display } from "../terminal.ts";
import { describePending, howToDecide } from "./describe.ts";

export function formatAnswer({ output }: Pick<RunResult, "output">): string {
  return typeof output === "string" ? output : exactJson(output, 2);
}

/** `facts` are further lines, after its own. */
export function pendingBlock(pending: Pending, ...facts: string[]): string {
  const [title, ...details] = describePending(pending);
  return [`${pending.id}  ${title}`, ...details, ...facts, howToDecide(pending)].join("\n  ");
}

export function formatStatus({
  status,
  degraded,
  interrupted,
  moved,
  queued,
}: Omit<RunSummary, "request" | "vars">): string {
  if (queued) return "queued";
  return interrupted ? "interrupted" : [status, degraded && "degraded", moved && "moved"].filter(Boolean).join(", ");
}

function describeCost({ cost_usd, assumed_usd, usage, scripted }: RunResult): string {
  return [
    formatCost(cost_usd, assumed_usd),
    usage.unpriced && "without the agents that told no cost",
    scripted ? "scripted replies" : plural(usage.input_tokens + usage.output_tokens, "token"),
  ]
    .filter(Boolean)
    .join(", ");
}

function suggestNext({
  run_id,
  status,
  reason,
  interrupted,
  moved,
  degraded,
  kept_workspaces,
}: RunResult): string | undefined {
  if (moved) return "It has moved to another store. Set `store` or DEPT_STORE to the one that it was imported into.";
  if (kept_workspaces && interrupted) {
    return `Go on where those files are, with \`dept resume ${run_id}\`. If they are gone for good, add --abandon-workspaces.`;
  }
  const isDailyLimit = status === "stopped" && ["max_daily_usd", "quota"].includes(reason?.code ?? "");
  if (interrupted || isDailyLimit) return `Go on with \`dept resume ${run_id}\`.`;
  if (status === "stopped") return `Go on with \`dept resume ${run_id} --limit ${reason?.setting}=<value>\`.`;
  if (status === "failed" || degraded) return `Run again what did not succeed with \`dept retry ${run_id}\`.`;
  return undefined;
}

function formatHeadline(result: RunResult): string {
  return `${result.run_id}: ${formatStatus(result)} (${describeCost(result)})`;
}

/** How the run stands, what it cost, and what a person can do about it. */
export function formatSummary(result: RunResult): string {
  const { gaps, reason, partial, pending, definition_changed, status } = result;
  const inDoubt =
    hasEnded(status) && pending.length === 0
      ? result.actions.filter(({ write, outcome }) => write && outcome === "unknown")
      : [];
  return [
    formatHeadline(result),
    reason && oneLine(reason.message),
    ...gaps.map(({ message }) => oneLine(message)),
    ...inDoubt.map(
      (action) =>
        `Check by hand whether this call of ${action.member} took effect: ${action.tool} ${exactJson(action.arguments)}`,
    ),
    result.suspect && "Its process has died under it twice or more, so a server drives it in a child process.",
    result.set_aside && "Its history is not shown, since the run was ended without being loaded.",
    partial && "The output is partial.",
    ...result.files.map((file) =>
      oneLine(`File: ${file.name}, ${"url" in file ? `at ${file.url}` : `to be had with \`dept file ${file.id}\``}`),
    ),
    ...(result.commits ?? []).map(({ member, commit, branch, repository }) =>
      oneLine(`Commit: ${commit} on ${branch} of ${repository}, by ${member}`),
    ),
    ...(result.kept_workspaces ?? []).map(({ member, machine, cause }) =>
      oneLine(`It is kept for the workspace of ${member}${machine ? `, last on ${machine}` : ""}: ${cause}.`),
    ),
    ...pending.map((one) => pendingBlock(one)),
    definition_changed && status !== "completed" && "The files have changed. The run keeps those that it started with.",
    suggestNext(result),
  ]
    .filter(Boolean)
    .join("\n");
}

interface ReportOptions extends Display {
  /** The answer has just streamed to the terminal that it would be printed on. */
  hasShownAnswer?: boolean;
}

/** Prints the answer on stdout, and how the run stands on stderr. */
export function report(result: RunResult, { json, quiet, hasShownAnswer }: ReportOptions): void {
  if (json) printJson(result);
  else if (result.output !== null && !hasShownAnswer) print(formatAnswer(result));
  if (quiet && result.status === "completed" && !result.degraded && !result.scripted) return;
  note(json ? formatHeadline(result) : formatSummary(result));
}
