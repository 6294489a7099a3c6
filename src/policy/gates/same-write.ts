import { sha256 } from "../../base/hash.ts";
import { canonicalJson, parseJsonOr } from "../../base/json-text.ts";
import { findSlots, getStoredName, needsPerson, type OwnedSlot } from "../../definitions/compile/slots.ts";
import type { Member } from "../../definitions/compile/team.ts";
import { isFormType } from "../../definitions/expressions/template.ts";
import { listTools } from "../../definitions/kit.ts";
import { changesOutside, getAuthRef, getEffect, isAmong } from "../../definitions/tool-traits.ts";
import { REPEATED_TASK, type RunStarted } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { Mark } from "../../journal/mark-store.ts";
import { type CallState, listCalls, listSiblingCalls, type RunState, type TaskState } from "../../journal/state.ts";
import type { Outgoing } from "../../net/egress.ts";
import { listMarks } from "../ledger.ts";
import type { Proposal } from "./intent.ts";
import { getIntentKey, hashTarget } from "./intent.ts";
import { describeRepeat, isOver, type PastWrite, type Repeat } from "./past-writes.ts";
import { isRepeatOfStep } from "./tool-steps.ts";

// The same write is sent once in a context. Its ledger has a mark for each write that took effect, or may have.

const RECENT_WRITES = 50;

function sortPairs(query: string): string[][] {
  const pairs = new URLSearchParams(query);
  pairs.sort();
  return [...pairs];
}

/** Requests that differ only in the order of their keys or parameters are the same write. */
export function normaliseRequest({ method, url, headers, body }: Outgoing): unknown {
  const { origin, pathname, search } = new URL(url);
  const content = body && (isFormType(headers["content-type"] ?? "") ? sortPairs(body) : parseJsonOr(body, body));
  return [method, origin + pathname, sortPairs(search), headers, content];
}

export function hashWrite({ tool, args, request, identity }: Proposal): string {
  return sha256(canonicalJson([tool.name, identity ?? (request ? normaliseRequest(request) : args)]));
}

/** Whether sending it twice is ordinary work. */
export function isRepeatable({ tool, request }: Proposal): boolean {
  const setsState = getEffect(tool) === "idempotent" && ["PUT", "DELETE"].includes(request?.method ?? "");
  return !changesOutside(tool) || tool.repeatable === true || setsState;
}

/** What the ledger knows of a write that is asked for again. */
export type SameWrite =
  /** Its first result answers it. */
  | { is: "answered"; write: PastWrite }
  /** The first is under way in this run. */
  | { is: "under way"; write: PastWrite }
  /** With `mayBeAnswered`, another run of the same message is sending the first, whose result would answer it. */
  | { is: "for a person"; repeat: Repeat; mayBeAnswered: boolean };

function findMarkedWrite(state: RunState, { run, call: key }: Mark): PastWrite | undefined {
  const whole = state.tasks.get(key);
  if (whole) return { run, task: whole, sends: whole.remote?.sends ?? 0 };
  const call = state.calls.get(key);
  const task = call && state.tasks.get(key.slice(0, key.lastIndexOf("/")));
  return call && task && { run, task, call, sends: call.sends };
}

/** A fork has its own copy of what it reuses. A run that has been pruned has left only the mark. */
async function readFirst({ task: { run } }: Proposal, mark: Mark): Promise<{ state?: RunState; write?: PastWrite }> {
  const own = findMarkedWrite(run.state, mark);
  const isOwn = mark.run === run.state.start.run_id || (own?.call ?? own?.task)?.reusedFrom === mark.run;
  if (isOwn) return { state: run.state, write: own };
  const events = await run.store.readOutlined(mark.run, (event) => !("call" in event) || event.call === mark.call);
  const state = events.length > 0 ? fold(events) : undefined;
  return { state, write: state && findMarkedWrite(state, mark) };
}

function isBeingSent(write: PastWrite): boolean {
  return !isOver(write) && (write.call ?? write.task).pendings.every(({ decision }) => decision);
}

/** The model's call that asks for this write, and that model's task. A remote agent's task is asked for by its parent. */
function findRequester({ task, call }: Proposal): { task: TaskState; call: CallState } | undefined {
  if (call) return { task: task.state, call };
  const { parent, call: delegation } = task.state;
  return parent && delegation && { task: parent, call: delegation };
}

function isInOneReply(intent: Proposal, first: PastWrite): boolean {
  const requester = findRequester(intent);
  const other = first.call ?? first.task.call;
  return Boolean(requester && other && listSiblingCalls(requester.task, requester.call).includes(other));
}

/** Whether the model that asks has already been given the first result in place of a second write. */
function wasTold(intent: Proposal, mark: Mark): boolean {
  const requester = findRequester(intent);
  if (!requester) return false;
  const siblings = listSiblingCalls(requester.task, requester.call);
  const isAnswered = ({ result, tasks }: CallState): boolean =>
    result?.same_as === mark.call ||
    tasks.some(({ outcome }) => outcome?.same_as === mark.call || outcome?.reason?.code === REPEATED_TASK);
  return listCalls(requester.task).some((earlier) => !siblings.includes(earlier) && isAnswered(earlier));
}

/** A regenerated message of a known user asks for nothing new. */
function isSameMessage(own: RunStarted, other: RunStarted): boolean {
  return own.chat !== undefined && own.chat.turn === other.chat?.turn && !own.chat.anonymous;
}

/** Under another key, an equal request may be for another account, whose result is not this member's to see. */
function hasOtherKey({ task: { run, member }, tool }: Proposal, { task }: PastWrite): boolean {
  const readKey = (one: Member | undefined): string => {
    const { credential_slots, remote } = one?.agent ?? {};
    const declared = one && listTools(one).find(({ name }) => isAmong(tool.name, [name]));
    const ref = declared ? getAuthRef(declared) : remote?.auth_ref;
    // A token changes while its account stays the same. Two agents' sign-ins may be two people's.
    const identify = (slot: OwnedSlot): unknown =>
      needsPerson(slot) ? getStoredName(slot) : (slot.oauth ?? run.secrets.getForSlot(slot));
    return JSON.stringify(findSlots(credential_slots, ref).map(identify));
  };
  return readKey(member) !== readKey(run.team.members.get(task.origin.member));
}

/** Why a person must decide on this repeat. With no cause, the first result answers it. */
async function findCause(intent: Proposal, mark: Mark, state: RunState, write: PastWrite): Promise<string | undefined> {
  const { state: own } = intent.task.run;
  if (intent.task.state.tool && !write.call?.result?.ok) return "This step has sent the same write before.";
  if (hasOtherKey(intent, write)) return "Another member made the same write, with another key.";
  if (state === own && isInOneReply(intent, write)) return undefined;
  if (state !== own && !isSameMessage(own.start, state.start)) return "An earlier run made the same write.";
  if (!(write.call ? write.call.result : write.task.outcome)) return "The same write was sent before.";
  if (wasTold(intent, mark)) return "The model was told that it had made this write already, and asks for it again.";
  const [newest] = await listMarks(intent.task.run, { topic: "write", limit: 1 });
  const isLast = state === own ? newest?.call === mark.call && newest.run === mark.run : newest?.run === mark.run;
  return isLast ? undefined : "The same write was made before, and others have been made since.";
}

export async function findSameWrite(intent: Proposal): Promise<SameWrite | undefined> {
  const { state: own } = intent.task.run;
  for (const mark of await listMarks(intent.task.run, { topic: "write", digest: hashWrite(intent) })) {
    if (mark.run === own.start.run_id && mark.call === getIntentKey(intent)) return undefined;
    if (intent.task.state.tool && !(await isRepeatOfStep(intent.task, mark))) continue;
    const { state, write } = await readFirst(intent, mark);
    const wasNeverSent = write?.sends === 0 && isOver(write);
    if (wasNeverSent || (state !== own && write?.call?.result?.stubbed)) continue;
    if (write && state === own && !isOver(write)) return { is: "under way", write };

    const unread = state ? `The run ${mark.run}, whose history is not shown,` : `The pruned run ${mark.run}`;
    const cause = state && write ? await findCause(intent, mark, state, write) : `${unread} made the same write.`;
    if (!cause) return { is: "answered", write: write as PastWrite };
    const mayBeStrangers = own.start.chat?.anonymous === true && state?.start.context_id !== own.start.context_id;
    const repeat = describeRepeat(cause, write ? [write] : [], [mark.run, mark.call]);
    const mayBeAnswered = Boolean(state && write && isSameMessage(own.start, state.start) && isBeingSent(write));
    return { is: "for a person", repeat: { ...repeat, isPrivate: mayBeStrangers }, mayBeAnswered };
  }
  return undefined;
}

/**
 * A customer who gets no answer asks again, and the model may word its write differently. So while the outcome of an
 * earlier run's write is unknown, a person decides on any other write to the same target.
 */
export async function findUnresolvedWrite(intent: Proposal): Promise<Repeat | undefined> {
  const { run, state } = intent.task;
  if (state.tool) return undefined;
  const target = hashTarget(intent);
  const recent = await listMarks(run, { topic: "write", limit: RECENT_WRITES });
  const last = recent.find(({ note, run: id }) => note === target && id !== run.state.start.run_id);
  const pendings = last ? await run.store.pendings({ run: last.run }) : [];
  const open = pendings.find(({ kind, tool }) => kind === "outcome_unknown" && tool === intent.tool.name);
  if (!open) return undefined;
  const cause = `This may repeat a call of ${open.tool} in ${open.run_id}, whose outcome is still unknown (${open.id}).`;
  return describeRepeat(cause, [], [open.id]);
}
