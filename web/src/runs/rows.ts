import { wasStubbed } from "../../../src/engine/stubbed.ts";
import type { JournalEvent } from "../../../src/journal/events.ts";
import { assumedUsd } from "../../../src/journal/events.ts";
import { readStatus } from "../../../src/journal/fold.ts";
import type { RunState } from "../../../src/journal/state.ts";
import { describeCause } from "../../../src/quality/diagnosis/finding.ts";
import { plural } from "../format.ts";
import type { Tone } from "../ui/states.tsx";
import { describeMemoryCall } from "./memory-calls.ts";
import { getStanding, LOOKS } from "./status.tsx";
import { type Remark, remarkOn, STUBBED, summariseArguments } from "./words.ts";

export type Kind = Remark["kind"] | "model" | "tool";

/** One line of the timeline: something that lasted, or a moment. */
export interface Row {
  kind: Kind;
  task: string | null;
  member: string | null;
  /** The event that began it, then the one that ended it. */
  events: JournalEvent[];
  text: string;
  detail?: string;
  tone: Tone;
  /** In milliseconds, less the time for which the whole run rested. No end while it lasts. */
  start: number;
  end?: number;
  usd?: number;
  /** The cost of this row and all before it. */
  spent: number;
}

type Change = Partial<Row> & { key: string };

const DETAIL_LENGTH = 160;

function begunBy(event: JournalEvent, { tasks, calls }: RunState): Change[] {
  switch (event.type) {
    case "task.started":
      return [{ key: `task ${event.task}`, kind: "task", text: event.tool ? `Tool step: ${event.tool}` : "Task" }];
    case "run.reopened":
    case "task.retried":
      return event.tasks.map(({ task }) => {
        return { key: `task ${task}`, kind: "task", text: "Task, again", ...tasks.get(task)?.origin };
      });
    case "model.requested":
      return [
        { key: `model ${event.message}`, kind: "model", text: event.model + (event.scripted ? " (scripted)" : "") },
      ];
    case "tool.started": {
      const call = calls.get(event.call);
      const detail = (call && describeMemoryCall(call)) ?? summariseArguments(event.arguments);
      return [{ key: `tool ${event.call}`, kind: "tool", text: event.tool, detail }];
    }
    default:
      return [];
  }
}

function endedBy(event: JournalEvent): Change | undefined {
  switch (event.type) {
    case "task.ended": {
      const { label, tone } = LOOKS[getStanding(event.outcome)];
      const detail = [label, event.outcome.reason && describeCause(event.outcome.reason)].filter(Boolean).join(": ");
      return { key: `task ${event.task}`, tone, detail };
    }
    case "model.replied":
    case "model.failed": {
      const { input_tokens, output_tokens, estimated } = event.usage;
      const tokens =
        plural(input_tokens + output_tokens, "token") +
        (estimated ? ", estimated" : "") +
        (assumedUsd(event) > 0 ? ", cost assumed" : "");
      const charge = { key: `model ${event.message}`, usd: event.cost_usd };
      if (event.type === "model.replied")
        return { ...charge, tone: "neutral", detail: event.summary ? `A summary of its history, ${tokens}` : tokens };
      return { ...charge, tone: "bad", detail: `Did not finish, ${tokens}` };
    }
    case "tool.ended": {
      const { ok, refused, rule, text, thread } = event.result;
      const call = { key: `tool ${event.call}`, kind: refused === "rule" ? "rail" : "tool", text: event.tool } as const;
      if (ok) return { ...call, tone: "neutral", ...(thread && { detail: text.slice(0, DETAIL_LENGTH) }) };
      const verdict = refused ? `Refused${rule ? ` by ${rule}` : ""}` : "Failed";
      return { ...call, tone: "bad", detail: `${verdict}: ${text.slice(0, DETAIL_LENGTH)}` };
    }
    default:
      return undefined;
  }
}

function isStubbed({ events: [first] }: Row, state: RunState): boolean {
  const call = first?.type === "tool.started" && state.calls.get(first.call);
  return call ? wasStubbed(state, call) : false;
}

/** A fork also copies the start of its own task, and of the calls that lead to it. Only what had ended is reused. */
function isReused({ events }: Row, state: RunState): boolean {
  const last = events.at(-1);
  return last?.reused !== undefined && (events.length > 1 || begunBy(last, state).length === 0);
}

/** A row for each task, model call and tool call, and for each remark, in the order in which they began. */
export function buildRows(events: JournalEvent[], state: RunState): { rows: Row[]; length: number } {
  const rows: Row[] = [];
  const open = new Map<string, Row>();
  let now = 0;
  let spent = 0;
  const add = (event: JournalEvent, given: Partial<Row>): Row => {
    const { task, member } = event;
    const plain = { kind: "run", text: "", tone: "accent" } as const;
    const row: Row = { ...plain, task, member, events: [event], start: now, spent, ...given };
    rows.push(row);
    return row;
  };
  /** For what is over, though a crash or a cancel kept its end off the record. */
  const abandon = (key: string): void => {
    Object.assign(open.get(key) ?? {}, { end: now, tone: "warning" });
    open.delete(key);
  };
  for (const [index, event] of events.entries()) {
    const before = events[index - 1];
    if (before && readStatus(before) === "working") now += Math.max(0, event.at - before.at);
    const remark = remarkOn(event, state);
    if (remark) add(event, { tone: "neutral", ...remark, end: now });
    for (const { key, ...given } of begunBy(event, state)) {
      abandon(key);
      open.set(key, add(event, given));
    }
    const ended = endedBy(event);
    if (ended) {
      const { key, ...given } = ended;
      open.get(key)?.events.push(event);
      // A call that was refused has an end and no start.
      Object.assign(open.get(key) ?? add(event, {}), given, { end: now });
      open.delete(key);
    }
    if (event.type === "run.ended") for (const key of open.keys()) abandon(key);
  }
  for (const row of rows) {
    spent += row.usd ?? 0;
    row.spent = spent;
    if (isStubbed(row, state)) Object.assign(row, { tone: "warning", text: `${STUBBED}: ${row.text}` });
    else if (isReused(row, state)) row.text = `Reused: ${row.text}`;
  }
  return { rows, length: now };
}
