import { formatPlainly } from "../../../src/base/flatten.ts";
import { truncate } from "../../../src/base/text.ts";
import type { JournalEvent, ModelFailed, Pending } from "../../../src/journal/events.ts";
import type { RunState } from "../../../src/journal/state.ts";
import { formatDuration } from "../../../src/quality/diagnosis/finding.ts";
import { plural } from "../format.ts";
import { describeDecision, describeRecord } from "../pendings/decided.tsx";
import type { Tone } from "../ui/states.tsx";

export interface Remark {
  kind: "task" | "retry" | "rail" | "person" | "run";
  text: string;
  tone?: Tone;
}

const AFTER_A_FAILURE: Record<ModelFailed["next"], string> = {
  retry: "It is discarded, and tried again.",
  shrink: "It is tried again with less.",
  fallback: "It is discarded, and the next model is tried.",
  lost: "It is discarded.",
  end: "",
};

export const STUBBED = "Stubbed, not sent";

const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);

const SUMMARY_LENGTH = 200;

/** The start of a call's arguments, in one line. */
export function summariseArguments(value: unknown): string {
  return truncate(formatPlainly(value), SUMMARY_LENGTH).replaceAll("\n", " · ");
}

function describeAsking({ kind, tool, sign_in }: Pending): string {
  if (sign_in) return `Asked for a sign-in for ${sign_in.slot}`;
  if (kind === "question") return "Asked a person a question";
  return kind === "approval" ? `Asked a person to approve ${tool}` : `Asked a person whether ${tool} went through`;
}

/** One line for each event that is neither a reply nor a call, and that a person watching would want to know of. */
export function remarkOn(event: JournalEvent, { pendings }: RunState): Remark | undefined {
  switch (event.type) {
    case "run.started":
      return { kind: "run", text: "The run started" };
    case "run.waiting":
      return { kind: "run", text: "The run waits for a person", tone: "warning" };
    case "run.changed": {
      const limits = Object.entries(event.limits).map(([setting, value]) => `${setting} is now ${value}`);
      const lost = (event.lacks_files ?? []).map((member) => `Goes on without the files of ${member}`);
      return {
        kind: "run",
        text: [...limits, ...lost, ...(event.definition ? ["Moved to the current files"] : [])].join(", "),
      };
    }
    case "run.set_aside":
      return { kind: "run", text: "The run was set aside", tone: "warning" };
    case "run.reopened":
      return { kind: "retry", text: event.cause === "retry" ? "The run was retried" : "The run was resumed" };
    case "run.ended":
      return { kind: "run", text: `The run ended: ${event.outcome.degraded ? "degraded" : event.outcome.status}` };
    case "step.ended":
      if (event.status !== "skipped") return undefined;
      return { kind: "task", text: `The step ${event.step} was skipped. ${event.reason?.message ?? ""}` };
    case "task.paused":
      return { kind: "task", text: `Waits for ${plural(event.children.length, "subagent")}, then answers again` };
    case "task.delivering":
      return { kind: "task", text: "Has answered, and its work is being committed and pushed" };
    case "task.retried":
      return { kind: "retry", text: "The task is tried again", tone: "warning" };
    case "task.noted":
      return { kind: "person", text: `A person sent a note: ${event.text}` };
    case "task.canceling":
      return { kind: "person", text: "A person canceled this task" };
    case "model.waiting": {
      const time = event.wait_ms > 0 ? ` ${formatDuration(event.wait_ms)}` : "";
      return { kind: "retry", text: `Waits${time}: ${event.cause}`, tone: "warning" };
    }
    case "model.failed": {
      const text = `The reply did not finish: ${sentence(event.error)} ${AFTER_A_FAILURE[event.next]}`;
      return { kind: event.next === "end" ? "task" : "retry", text, tone: "warning" };
    }
    case "remote.accepted":
      return { kind: "task", text: `Works elsewhere, as the task ${event.task_id}` };
    case "remote.held":
      return {
        kind: "task",
        text: event.held ? `Waits for an authorisation on the other side: ${event.text}` : "Goes on",
      };
    case "remote.left":
      if (!event.error) return undefined;
      return { kind: "task", text: `Its remote task could not be canceled: ${event.error}`, tone: "bad" };
    case "task.recalled": {
      const { length } = event.memories;
      return length > 0 ? { kind: "task", text: `Began with ${plural(length, "note")} from its memory` } : undefined;
    }
    case "tool.checked":
      return {
        kind: "retry",
        text: `Asked ${event.tool} whether a write went through: ${event.is_done ? "it did" : "that was not confirmed"}`,
      };
    case "pending.opened":
      return { kind: "person", text: describeAsking(event.pending), tone: "warning" };
    case "pending.closed": {
      const record = describeRecord(event.decision);
      const said = describeDecision(pendings.get(event.pending_id)?.pending.kind, event.decision);
      return { kind: "person", text: record ? `${said} (${record})` : said };
    }
    case "approval.refused":
      return { kind: "person", text: `${event.by} may not approve, so it still waits`, tone: "warning" };
    case "rail.blocked":
      return { kind: "rail", text: `Blocked by ${event.rule}`, tone: "bad" };
    default:
      return undefined;
  }
}

/** The tags tell the engine what a caller gets. A reader sees that beside the stream. */
export const untagged = (text: string): string => text.replaceAll(/<\/?final_answer>/g, "\n\n");
