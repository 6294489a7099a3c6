import { DeptError } from "../../base/errors.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { hasEnded, type Outcome, type Reason, RUN_ORIGIN, SET_ASIDE } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { Journal } from "../../journal/journal.ts";
import { type Lease, type Owner, SUSPECT_CRASHES } from "../../journal/lease.ts";
import type { RunState } from "../../journal/state.ts";
import type { InboxMessage } from "../../journal/store.ts";
import { closePending } from "../../policy/pendings.ts";
import { newOwner } from "../../store/liveness.ts";
import type { Store } from "../../store/store.ts";
import { CANCELED, chargeLostCalls } from "../end-run.ts";
import { addNotifications } from "../notifications.ts";
import type { Project } from "../project.ts";
import { listWrites } from "../result.ts";
import { askAboutCutWrites } from "../unknown-outcomes.ts";
import { readOutline } from "./outline.ts";

/** The part of a worker that is needed here. */
interface Host {
  project: Project;
  store: Store;
  owner: Owner;
  isolatesSuspects: boolean;
  loadPinnedTeam(state: RunState): Promise<Team>;
}

/** Its appends must all be made in one turn of the event loop, so that they share a commit. */
type Amendment = (journal: Journal, inbox: InboxMessage[], team?: Team) => void | Promise<void>;

/**
 * Appends to a run's journal without loading or driving the run. The lease is that of an owner of its own, which
 * this process's runs keep out as any other's do. False when a live process holds the run.
 */
export async function amendRun(host: Host, run: string, amend: Amendment): Promise<boolean> {
  const { store, project } = host;
  const row = await store.run(run);
  if (!row || row.owned) return false;
  // Nothing renews this lease, so the long read comes before it.
  const outline = await readOutline(store, run);
  const team = await host.loadPinnedTeam(outline).catch(() => undefined);
  const owner = newOwner();
  const lease = await store.claim(run, owner);
  if (!lease) return false;
  try {
    const state = await readOutline(store, run, outline);
    const journal = new Journal(store, lease, state, addNotifications(project.secrets(team).encode, host, state, team));
    const after = journal.durableId;
    await amend(journal, await store.inbox(owner), team);
    await journal.durable();
    if (team && !row.set_aside) project.telemetry?.add({ store, run, team, after, until: journal.durableId });
  } finally {
    await store.release(lease, false);
  }
  return true;
}

/** Its tasks stay open, so that a retry goes on with them as after any crash. */
function endUnloaded(journal: Journal, inbox: InboxMessage[], team: Team | undefined, reason: Reason): void {
  const { state } = journal;
  if (hasEnded(state.status)) return;
  chargeLostCalls(journal);
  for (const pending of state.pendings.values()) {
    const sent = inbox.find((message) => message.kind === "decision" && message.pending === pending.pending.id);
    closePending(journal, pending, sent?.kind === "decision" ? sent.decision : { verdict: "void" });
  }
  const spent_by = [...state.spentBy].map(([member, spend]) => ({ member, ...spend }));
  const totals = { spent: state.spent, spent_by, scripted: state.scripted, writes: listWrites(state) };
  journal.append({ type: "run.set_aside", ...totals, ...RUN_ORIGIN });
  askAboutCutWrites(journal, team);
  if (inbox.some(({ kind }) => kind === "cancel")) endAsCanceled(journal);
  else journal.append({ type: "run.ended", outcome: { status: "failed", output: null, reason }, ...RUN_ORIGIN });
}

function endAsCanceled(journal: Journal): void {
  const outcome: Outcome = { status: "canceled", output: null, reason: CANCELED };
  journal.append({ type: "run.ended", outcome, ...RUN_ORIGIN });
}

/**
 * Ends a run as failed, or as canceled if that was asked for, without loading it. `cause` is a sentence that says why.
 * False when it has come to rest, or a live process holds it, this one included. It then stays as it is.
 */
export async function setAside(host: Host, run: string, cause: string): Promise<boolean> {
  const message = `The run was set aside. ${cause}\nFix the cause and go on with \`dept retry\`, or end it with \`dept cancel\`.`;
  let wasAtWork = false;
  await amendRun(host, run, (journal, inbox, team) => {
    const { status } = journal.state;
    wasAtWork = status === "working" || (status === "waiting" && inbox.length > 0);
    if (wasAtWork) endUnloaded(journal, inbox, team, { code: SET_ASIDE, message });
  });
  return wasAtWork;
}

/** It can then never be retried. */
export async function cancelSetAside(host: Host, run: string): Promise<void> {
  const isDone = await amendRun(host, run, (journal) => {
    if (journal.state.aside && journal.state.status === "failed") endAsCanceled(journal);
  });
  if (!isDone) throw new DeptError("conflict", `The run ${run} is busy.`, "Try again in a moment.");
}

/**
 * Loads a run that has just been claimed. A server never loads a suspect, and no process loads one only to cancel it:
 * the lease is then given back, and this gives nothing.
 */
export async function loadClaimed(host: Host, lease: Lease): Promise<RunState | undefined> {
  const { store } = host;
  const { run, crashes = 0 } = lease;
  const row = crashes < SUSPECT_CRASHES ? undefined : await store.run(run);
  if (!row || row.set_aside) return fold(await store.read(run));
  if (!row.suspect) return fold(await store.readWhole(run));
  const inbox = await store.inbox(host.owner);
  const isCanceled = inbox.some((message) => message.run === run && message.kind === "cancel");
  if (!isCanceled && !host.isolatesSuspects) return fold(await store.readWhole(run));
  await store.release(lease, false);
  if (isCanceled)
    await amendRun(host, run, (journal, messages, team) => endUnloaded(journal, messages, team, CANCELED));
  return undefined;
}
