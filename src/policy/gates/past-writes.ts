import { flatten } from "../../base/flatten.ts";
import { sha256 } from "../../base/hash.ts";
import type { ApprovalCause, EarlierWrite, ToolResult } from "../../journal/events.ts";
import type { CallState, TaskState } from "../../journal/state.ts";
import type { Task } from "../task.ts";

// What a person and a model are told of a write that has been made before.

const MAX_NAMED = 3;
const MAX_QUOTED = 500;
const MAX_LISTED = 6;
const MAX_LISTED_CHARS = 80;
const MAX_RETOLD = 8000;

/** A write that a run made or may have made: a tool's call, or a remote or coding agent's whole task. */
export interface PastWrite {
  run: string;
  task: TaskState;
  call?: CallState;
  /** How often it was sent. */
  sends: number;
}

/** Its result is known, or its task has ended without one. */
export function isOver({ call, task }: PastWrite): boolean {
  return call?.result !== undefined || task.outcome !== undefined;
}

/** Why a write may repeat earlier ones, so that a person must decide. */
export interface Repeat {
  /** What the person is told. */
  rule: string;
  /** The start of that, which quotes no write. */
  summary: string;
  /** The most alike first. */
  writes: PastWrite[];
  /** Changes with the writes, so that a decision covers only those that the person was told of. */
  subject: string;
  /** The writes may be another customer's, so the model is told nothing of them. */
  isPrivate?: boolean;
}

function quote(value: unknown, length: number): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > length ? `${text.slice(0, length).toWellFormed()} [cut]` : text;
}

function describeOutcome({ task: { outcome }, call, sends }: PastWrite, length: number): string {
  const result = call
    ? call.result
    : outcome && { ok: outcome.status === "completed", text: outcome.reason?.message ?? outcome.output };
  if (!result) return sends === 0 ? "It is about to be sent." : "Its outcome is unknown.";
  return `${result.ok ? "It succeeded" : "It did not succeed, and may have had its effect"}: ${quote(result.text, length)}`;
}

export function describeRepeat(cause: string, writes: PastWrite[], names: unknown[]): Repeat {
  const named = writes.slice(0, MAX_NAMED).map((write) => {
    const { member, task } = write.task.origin;
    const what = write.call
      ? `called ${write.call.part.tool} with ${quote(write.call.arguments ?? write.call.part.input, MAX_QUOTED)}`
      : `was sent the task ${task}`;
    return `In ${write.run}, ${member} ${what}. ${describeOutcome(write, MAX_QUOTED)}`;
  });
  const more = writes.length > MAX_NAMED ? [`There are ${writes.length - MAX_NAMED} more.`] : [];
  return {
    rule: [cause, ...named, ...more].join(" "),
    summary: cause,
    writes,
    subject: ` again ${sha256(JSON.stringify(names))}`,
  };
}

function summariseWrite({ run, task: { origin, outcome }, call, sends }: PastWrite): EarlierWrite {
  const ok = call ? call.result?.ok : outcome && outcome.status === "completed";
  const leaves = flatten(call?.arguments ?? {}).slice(0, MAX_LISTED);
  return {
    run_id: run,
    member: origin.member,
    tool: call?.part.tool,
    arguments: leaves.map(({ name, text }) => ({
      name: quote(name, MAX_LISTED_CHARS),
      text: quote(text, MAX_LISTED_CHARS),
    })),
    outcome: ok === undefined ? (sends === 0 ? "unsent" : "unknown") : ok ? "succeeded" : "failed",
  };
}

/** With its parts too, so that a view can keep Dept's words apart from those that it quotes. */
export function toApprovalCause({ rule, summary, writes }: Repeat): ApprovalCause {
  const count = writes.length > MAX_NAMED ? ` There are ${writes.length} earlier ones.` : "";
  return {
    code: "repeat",
    text: rule,
    summary: summary + count,
    writes: writes.slice(0, MAX_NAMED).map(summariseWrite),
  };
}

/** The first result, in place of a second write. */
export function answerFromRecord({ state }: Task, { task, call }: PastWrite): ToolResult {
  if (state.tool && call?.result) return { ...call.result, same_as: call.key };
  const { ok, text, note, outside, stubbed } = call?.result ?? { ok: task.outcome?.status === "completed", text: "" };
  const was = ok ? "was already made" : "was already sent, and may have had its effect";
  const lead = `[Not sent again: the same call ${was}. If a second one is really wanted, call again, and a person will decide.]`;
  return {
    ok,
    text: `${lead} Its result then:\n${text}`,
    note,
    outside,
    stubbed,
    same_as: call?.key ?? task.origin.task,
  };
}

/**
 * What the model is told after a denial. A call of its own that succeeded stands for this one, so `must_call` and
 * `requires` are met, unless it was a push, which was of another commit. It is never shown another member's call.
 */
export function describeDeniedRepeat({ member }: Task, { writes, isPrivate }: Repeat, reason?: string): ToolResult {
  const known = isPrivate ? [] : writes;
  const own = known.find(({ task }) => task.origin.member === member.alias);
  const { result, arguments: args } = (own ?? known[0])?.call ?? {};
  const was = result?.ok ? "was already done" : "may already have been done";
  const text = [
    `A person chose not to send this call again, because it ${was}. Do not repeat it.`,
    reason && `Their reason: ${reason}`,
    own && args && `The earlier call had the arguments ${quote(args, MAX_RETOLD)}. ${describeOutcome(own, MAX_RETOLD)}`,
  ];
  const ok = own !== undefined && result?.ok === true && !result.pushed;
  const rule = "the rule on repeated writes";
  return { ok, refused: "denied", rule, text: text.filter(Boolean).join("\n"), outside: own && result?.outside };
}
