import { isDeepStrictEqual } from "node:util";
import { sha256 } from "../definitions/pin.ts";
import { type GatedTool, writesOutside } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import { apply, fold } from "../journal/fold.ts";
import { type CallState, callsOf, isWrite, type RunState, type TaskState } from "../journal/state.ts";
import type { LiveRun, Task } from "./task.ts";
import { mayWrite } from "./trial.ts";

// What keeps a fork, or a run that has been forked, from doing again, unasked, what another run of its family did.
// Their journals are read at each write, since they may have gone on since the fork was made.

const MAX_NAMED = 3;
const MAX_QUOTED = 500;
const MAX_RETOLD = 8000;
const AGAIN = " again ";

/** A write that a run made or may have made: a tool's call, or a remote or coding agent's whole task. */
export interface Deed {
  run: string;
  task: TaskState;
  call?: CallState;
  /** How often it was sent. */
  sends: number;
}

export interface Repeat {
  /** The likest first. With none, another run is about to make the same write. */
  deeds: Deed[];
  /** Changes with the deeds, so that a decision covers only those that the person was told of. */
  subject: string;
  /** Whether the run that asks is a fork, and not the first. */
  isFork: boolean;
}

const families = new WeakMap<RunState, Map<string, RunState>>();

/** Only the events that are new since the last look are read. */
async function familyOf({ state, store }: LiveRun, runs: string[]): Promise<RunState[]> {
  const known = families.get(state) ?? new Map([[state.start.run_id, state]]);
  families.set(state, known);
  for (const run of runs.filter((id) => id !== state.start.run_id)) {
    const events = await store.read(run, known.get(run)?.lastId);
    const other = known.get(run) ?? fold(events);
    known.set(run, other);
    for (const event of events) if (event.id > other.lastId) apply(other, event);
  }
  return runs.map((run) => known.get(run) as RunState);
}

const sendsOf = ({ remote, coding }: TaskState): number => remote?.sends ?? coding?.prompts ?? 0;

/** A copy that a retry has opened again is no longer reused. */
function isReused({ calls, tasks }: RunState, { run, task, call, sends }: Deed): boolean {
  const copy = call ? calls.get(call.key) : tasks.get(task.origin.task);
  return copy?.reusedFrom === run && ("part" in copy ? copy.result && copy.sends : sendsOf(copy)) === sends;
}

/**
 * Two runs that come to one write at the same moment see nothing of each other in the journals. They have counted the
 * same deeds, though, and only one can take the place that comes next.
 */
async function isFirst({ store, journal }: LiveRun, place: unknown[]): Promise<boolean> {
  const pool = JSON.stringify(["fork", ...place]);
  return !(await store.draw(journal.lease, { key: pool, amount: 1, pools: [{ pool, limit: 1 }] }));
}

async function repeatOf(
  { run }: Task,
  what: string,
  deedsOf: (task: TaskState) => Pick<Deed, "call" | "sends">[],
  likeness: (deed: Deed) => number,
  isApproved = false,
): Promise<Repeat | undefined> {
  const { fork, run_id } = run.state.start;
  const family = fork?.family ?? run_id;
  const runs = mayWrite(run.state) ? await run.store.family(family) : [];
  if (runs.length < 2) return undefined;
  const all = (await familyOf(run, runs)).flatMap(({ start, tasks }) =>
    [...tasks.values()].flatMap((task) => deedsOf(task).map((deed) => ({ ...deed, run: start.run_id, task }))),
  );
  const deeds = all.filter((deed) => deed.run !== run_id && !isReused(run.state, deed));
  if (deeds.length === 0 && ((await isFirst(run, [family, what, all.length])) || isApproved)) return undefined;
  const names = deeds.map((deed) => [deed.run, deed.call?.key ?? deed.task.origin.task, deed.sends]);
  const likest = deeds.toReversed().sort((a, b) => likeness(b) - likeness(a));
  return { deeds: likest, subject: AGAIN + sha256(JSON.stringify(names)), isFork: fork !== undefined };
}

export function targetOf(tool: GatedTool): string | undefined {
  const { action } = tool;
  return action?.type === "http" && writesOutside(tool)
    ? sha256(`${action.method} ${action.url}`).slice(0, 16)
    : undefined;
}

/** The calls that this one may repeat: any of the same tool or address, by any member, with any arguments. */
export async function earlierCalls(
  task: Task,
  { key, pendings }: CallState,
  tool: GatedTool,
  args: Record<string, unknown>,
): Promise<Repeat | undefined> {
  if (!writesOutside(tool)) return undefined;
  const target = targetOf(tool);
  const isSame = (call: CallState): boolean => call.part.tool === tool.name || (!!target && call.target === target);
  const deedsOf = (other: TaskState): Pick<Deed, "call" | "sends">[] =>
    callsOf(other)
      .filter((call) => isWrite(call) && isSame(call) && !call.reusedFrom && !call.result?.stubbed)
      .map((call) => ({ call, sends: call.sends }));
  const likeness = ({ call }: Deed): number =>
    4 * Number(isDeepStrictEqual(call?.arguments, args)) + 2 * Number(call?.key === key) + Number(!!call?.result?.ok);
  // A fork that only waits for its own approval does not undo one that was asked for before it came.
  const isApproved = pendings.some(
    ({ subject, decision }) => decision?.verdict === "approved" && !subject.includes(AGAIN),
  );
  return repeatOf(task, target ?? tool.name, deedsOf, likeness, isApproved);
}

/** The tasks that a remote or coding agent may repeat: any that the same member, or the same agent elsewhere, was sent. */
export function earlierTasks(task: Task): Promise<Repeat | undefined> {
  const { member, state, run } = task;
  const isSame = ({ origin, remote }: TaskState): boolean =>
    origin.member === member.alias ||
    run.team.members.get(origin.member)?.slug === member.slug ||
    (remote !== undefined && remote.cardUrl === member.agent.remote?.card_url);
  const deedsOf = (other: TaskState): Pick<Deed, "sends">[] =>
    isSame(other) && !other.reusedFrom && sendsOf(other) > 0 ? [{ sends: sendsOf(other) }] : [];
  const likeness = ({ task: { origin, outcome } }: Deed): number =>
    2 * Number(origin.task === state.origin.task) + Number(outcome?.status === "completed");
  return repeatOf(task, `agent ${member.slug}`, deedsOf, likeness);
}

function quote(value: unknown, length: number): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > length ? `${text.slice(0, length).toWellFormed()} [cut]` : text;
}

function fateOf({ task: { outcome }, call }: Deed, length: number): string {
  const result = call
    ? call.result
    : outcome && { ok: outcome.status === "completed", text: outcome.reason?.message ?? outcome.output };
  if (!result) return "Its outcome is unknown.";
  return `${result.ok ? "It succeeded" : "It did not succeed, and may have had its effect"}: ${quote(result.text, length)}`;
}

/** What the person is told. */
export function ruleOf({ deeds, isFork }: Repeat): string {
  if (deeds.length === 0) return "Another run of the same request is about to do this too.";
  const named = deeds.slice(0, MAX_NAMED).map((deed) => {
    const { member, task } = deed.task.origin;
    const what = deed.call
      ? `called ${deed.call.part.tool} with ${quote(deed.call.arguments, MAX_QUOTED)}`
      : `was sent the task ${task}`;
    return `In ${deed.run}, ${member} ${what}. ${fateOf(deed, MAX_QUOTED)}`;
  });
  const more = deeds.length > MAX_NAMED ? [`There are ${deeds.length - MAX_NAMED} more.`] : [];
  return [
    isFork ? "This fork may be repeating a write." : "This run may be repeating a write of its fork.",
    ...named,
    ...more,
  ].join(" ");
}

/**
 * What the model is told. A call of its own that succeeded stands for this one, so `must_call` and `requires` are met,
 * unless it was a push, which was of another commit. It is never shown another member's call.
 */
export function deniedRepeat({ member }: Task, { deeds }: Repeat, reason?: string): ToolResult {
  const own = deeds.find(({ task }) => task.origin.member === member.alias);
  const { result, arguments: args } = (own ?? deeds[0])?.call ?? {};
  const was = result?.ok ? "was already done" : "may already have been done";
  const text = [
    `A person chose not to send this call again, because it ${was} in another run of this request. Do not repeat it.`,
    reason && `Their reason: ${reason}`,
    own && `The earlier call had the arguments ${quote(args, MAX_RETOLD)}. ${fateOf(own, MAX_RETOLD)}`,
  ];
  const ok = own !== undefined && result?.ok === true && !result.pushed;
  return { ok, refused: "denied", rule: "the rule on writes in a fork", text: text.filter(Boolean).join("\n") };
}
