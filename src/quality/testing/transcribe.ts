import { parseKeepingNumbers, stringifyKeepingNumbers } from "../../base/exact-numbers.ts";
import type { Pinned } from "../../definitions/compile/pin.ts";
import type { ScriptedReply } from "../../definitions/schemas/script.ts";
import type { Test } from "../../definitions/schemas/test.ts";
import type { ScriptedDecision, StartingMemories, Stub } from "../../definitions/schemas/trial.ts";
import { type JournalEvent, joinText, type Part, type Usage } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import {
  type CallState,
  listCalls,
  listReplies,
  type PendingState,
  type Reply,
  type RunState,
  type TaskState,
} from "../../journal/state.ts";
import { formatOutput } from "../../members/answer.ts";
import { diffArguments } from "../../policy/gates/changes.ts";
import type { Store } from "../../store/store.ts";
import { loadWhole } from "../../tools/results/keep.ts";
import { type Arguments, parseArguments } from "../../tools/tool.ts";
import { listRoute } from "./expectations.ts";
import { getAttachmentId } from "./offline-run.ts";

/** By task, then by turn. */
export type Replies = Map<string, ScriptedReply[]>;

/** A run, with what its journal lacks if it is a fork: what the reused work cost, and what people decided in it. */
export interface Original {
  state: RunState;
  events: JournalEvent[];
  /** By a reply's parts. */
  usages: Map<Part[], Usage>;
  pendings: Map<CallState | TaskState | undefined, PendingState[] | undefined>;
  /** By call, the whole of each result that the journal has only a page of. */
  wholeResults: Map<string, string>;
}

export async function readOriginal(store: Store, id: string): Promise<Original> {
  const events = await store.read(id);
  const state = fold(events);
  const original: Original = { state, events, usages: new Map(), pendings: new Map(), wholeResults: new Map() };
  for (const { key, result } of state.calls.values()) {
    if (result?.page?.file) original.wholeResults.set(key, await loadWhole(store, result));
  }
  for (const run of new Set(events.map(({ reused }) => reused))) {
    const source = run ? await store.read(run) : events;
    const { calls, tasks } = run ? fold(source) : state;
    const usages = new Map(source.flatMap((one) => (one.type === "model.replied" ? [[one.message, one.usage]] : [])));
    for (const event of events.filter(({ reused }) => reused === run)) {
      if (event.type === "model.replied") original.usages.set(event.parts, usages.get(event.message) ?? event.usage);
      if (event.type === "tool.ended")
        original.pendings.set(state.calls.get(event.call), calls.get(event.call)?.pendings);
      if (event.type === "task.ended")
        original.pendings.set(state.tasks.get(event.task), tasks.get(event.task)?.pendings);
    }
  }
  return original;
}

const omitIfEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

/** They stay text when parsing would change a number's digits, which a string argument keeps. */
function scriptArguments(input: string): Arguments | string {
  const args = parseArguments(input);
  const isSame =
    args && (!input.trim() || stringifyKeepingNumbers(parseKeepingNumbers(input)) === JSON.stringify(args));
  return isSame ? args : input;
}

function writeScript(reply: Reply, usage: Usage | undefined, renameFiles: (text: string) => string): ScriptedReply {
  const { parts, calls, finish, malformed } = reply;
  const { estimated: _estimated, ...counts } = usage ?? { input_tokens: 0, output_tokens: 0 };
  return {
    text: joinText(parts) || undefined,
    calls: omitIfEmpty(
      calls.map(({ part }) => ({ tool: part.tool, arguments: scriptArguments(renameFiles(part.input)) })),
    ),
    malformed,
    finish: finish === "stop" ? undefined : finish,
    usage: usage && counts,
  };
}

export function collectReplies({ state: { tasks, start }, usages }: Original): Replies {
  // A model may name an attachment by its id.
  const renameFiles = (text: string): string =>
    (start.files ?? []).reduce((sofar, { id }, index) => sofar.replaceAll(id, getAttachmentId(index)), text);
  const scriptTask = ({ history, outcome, remote, coding }: TaskState): ScriptedReply[] => {
    const reason = outcome?.status === "failed" ? outcome.reason : undefined;
    // Only the answer of a remote or coding agent is replayed, and not its steps.
    if (remote || coding) return [reason ? { error: reason.message } : { text: formatOutput(outcome?.output) }];
    const replies = listReplies(history).map((reply) => writeScript(reply, usages.get(reply.parts), renameFiles));
    return reason?.code === "model_error" ? [...replies, { error: "the model failed in the recorded run" }] : replies;
  };
  return new Map([...tasks].map(([id, task]) => [id, scriptTask(task)]));
}

/** A template is filled in again. Every other call that was made gives what it gave then. */
function collectStubs({ state: { calls, tasks }, wholeResults }: Original): Record<string, Stub[]> {
  const stubs = new Map<string, Stub[]>();
  // No recorded reply holds a tool step's arguments, so its stub does.
  const ofSteps = new Set([...tasks.values()].filter(({ tool }) => tool).flatMap(listCalls));
  for (const call of calls.values()) {
    const { key, part, effect = "none", result } = call;
    if (effect === "none") continue;
    const text = wholeResults.get(key) ?? result?.text;
    const gave = !result ? { lost: true as const } : result.ok ? { result: text } : { error: text };
    const when = ofSteps.has(call) ? omitIfEmpty(call.arguments ?? {}) : undefined;
    stubs.set(part.tool, [
      ...(stubs.get(part.tool) ?? []),
      { call: key, when, ...gave, note: result?.note, cut: result?.lost, more: result?.more },
    ]);
  }
  return Object.fromEntries(stubs);
}

/** What each agent's first task was shown. Only references are written, since no erasure could reach a test's file. */
function collectMemories({ events }: Original): StartingMemories {
  const agents = new Map(events.flatMap((one) => (one.type === "model.requested" ? [[one.task, one.agent]] : [])));
  const memories = new Map<string, StartingMemories[string]>();
  for (const event of events) {
    const agent = agents.get(event.task ?? "");
    if (event.type !== "task.recalled" || agent === undefined || memories.has(agent)) continue;
    const outside = event.outside === undefined ? undefined : true;
    memories.set(agent, event.memories.map((id) => ({ text: `[memory ${id}]`, outside })).reverse());
  }
  return Object.fromEntries([...memories].filter(([, shown]) => shown.length > 0));
}

function scriptDecision({ pending, decision, task }: PendingState): ScriptedDecision[] {
  const { kind, tool, member, arguments: when } = pending;
  if (!decision || task.remote || task.coding || kind === "outcome_unknown" || kind === "sign_in") return [];
  const about = { member: pending.step ? undefined : member, when: omitIfEmpty(when) };
  if (decision.verdict === "approved")
    return [{ approve: tool, ...about, arguments: decision.arguments && diffArguments(when, decision.arguments) }];
  if (decision.verdict === "denied") return [{ deny: tool, reason: decision.text, ...about }];
  return decision.verdict === "answered" ? [{ answer: decision.text, ...about }] : [];
}

/** A call may have been asked about more than once, and a replay asks only once. */
function collectDecisions({ state, pendings }: Original): ScriptedDecision[] {
  return [...state.tasks.values()]
    .flatMap((task) => [task, ...listCalls(task)])
    .flatMap((asker) => {
      const all = (pendings.get(asker) ?? asker.pendings).flatMap(scriptDecision);
      const last = all.at(-1);
      return (last?.approve && all.find((one) => one.arguments)) || last || [];
    });
}

/** All of a run's test but its recording and its attachments. */
export function writeTest(original: Original, { peers }: Pinned): Test {
  const { state } = original;
  const { start, outcome, limits, status } = state;
  const hasOutput = status === "completed";
  return {
    name: `As ${start.run_id} went`,
    input: start.input,
    outside: start.outside,
    vars: omitIfEmpty(start.vars),
    memories: start.trial ? start.trial.memories : omitIfEmpty(collectMemories(original)),
    limits: omitIfEmpty(limits),
    model: start.model,
    peers,
    decisions: omitIfEmpty(collectDecisions(original)),
    expect: {
      status: status === "working" ? undefined : status,
      degraded: outcome?.degraded,
      reason: outcome?.reason?.code,
      output: hasOutput ? outcome?.output : undefined,
      // The requests already hold the order.
      route: [listRoute(state).sort()],
    },
    tools: omitIfEmpty(collectStubs(original)),
  };
}
