import type { Pinned } from "../../definitions/pin.ts";
import type { ScriptedReply } from "../../definitions/schemas/script.ts";
import type { Test } from "../../definitions/schemas/test.ts";
import type { ScriptedDecision, Stub } from "../../definitions/schemas/trial.ts";
import { type JournalEvent, type Part, textOf, type Usage } from "../../journal/events.ts";
import { type PendingState, type Reply, type RunState, repliesOf, type TaskState } from "../../journal/state.ts";
import { outputText } from "../../members/answer.ts";
import { parseArguments } from "../../tools/tool.ts";
import { routeOf } from "./expectations.ts";

/** By task, then by turn. */
export type Replies = Map<string, ScriptedReply[]>;

const orNone = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

function scriptOf({ parts, calls, finish }: Reply, usage: Usage | undefined): ScriptedReply {
  const { estimated: _estimated, ...counts } = usage ?? { input_tokens: 0, output_tokens: 0 };
  return {
    text: textOf(parts) || undefined,
    calls: orNone(calls.map(({ part }) => ({ tool: part.tool, arguments: parseArguments(part.input) ?? part.input }))),
    finish: finish === "stop" ? undefined : finish,
    usage: usage && counts,
  };
}

export function repliesIn({ tasks }: RunState, events: JournalEvent[]): Replies {
  const usages = new Map<Part[], Usage>(
    events.flatMap((one) => (one.type === "model.replied" ? [[one.parts, one.usage]] : [])),
  );
  const ofTask = ({ history, outcome, remote, coding }: TaskState): ScriptedReply[] => {
    const reason = outcome?.status === "failed" ? outcome.reason : undefined;
    // What a remote or coding agent did on the way is its own affair. Only its answer is replayed.
    if (remote || coding) return [reason ? { error: reason.message } : { text: outputText(outcome?.output) }];
    const replies = repliesOf(history).map((reply) => scriptOf(reply, usages.get(reply.parts)));
    return reason?.code === "model_error" ? [...replies, { error: "the model failed in the recorded run" }] : replies;
  };
  return new Map([...tasks].map(([id, task]) => [id, ofTask(task)]));
}

/** A template is filled in again. Every other call that was made gives what it gave then. */
function stubsIn({ calls }: RunState): Record<string, Stub[]> {
  const stubs = new Map<string, Stub[]>();
  for (const { key, part, effect = "none", result } of calls.values()) {
    if (effect === "none") continue;
    const gave = !result ? { lost: true as const } : result.ok ? { result: result.text } : { error: result.text };
    stubs.set(part.tool, [...(stubs.get(part.tool) ?? []), { call: key, ...gave }]);
  }
  return Object.fromEntries(stubs);
}

function decisionIn({ pending, decision, task }: PendingState): ScriptedDecision[] {
  const { kind, tool, member, arguments: when } = pending;
  if (!decision || task.remote || task.coding || kind === "outcome_unknown") return [];
  const about = { member: pending.step ? undefined : member, when: orNone(when) };
  if (decision.verdict === "approved") return [{ approve: tool, ...about }];
  if (decision.verdict === "denied") return [{ deny: tool, reason: decision.text, ...about }];
  return decision.verdict === "answered" ? [{ answer: decision.text, ...about }] : [];
}

/** All of a run's test but its recording and its attachments. */
export function testFrom(state: RunState, { peers }: Pinned): Test {
  const { start, outcome, limits, status } = state;
  const hasOutput = status === "completed";
  return {
    name: `As ${start.run_id} went`,
    input: start.input,
    vars: orNone(start.vars),
    limits: orNone(limits),
    model: start.model,
    peers,
    decisions: orNone([...state.pendings.values()].flatMap(decisionIn)),
    expect: {
      status: status === "working" ? undefined : status,
      degraded: outcome?.degraded,
      reason: outcome?.reason?.code,
      output: hasOutput ? outcome?.output : undefined,
      // The requests already hold the order.
      route: [routeOf(state).sort()],
    },
    tools: orNone(stubsIn(state)),
  };
}
