import { DeptError } from "../base/errors.ts";
import type { Catalog } from "../definitions/catalog.ts";
import type { Pending, RunStarted } from "../journal/events.ts";
import { type Decider, type DecisionTerms, findCurrentDeciders, findRefusal, joinTerms } from "../policy/deciders.ts";
import { readStart } from "../policy/ledger.ts";
import type { Store } from "../store/store.ts";
import type { Worker } from "./worker.ts";

type Opening = Pick<RunStarted, "definition" | "caller">;

const MAX_OPENINGS = 5000;
/** By run. An inbox is listed again every few seconds, and a run's first event is large and never changes. */
const openings = new WeakMap<Store, Map<string, Opening>>();

async function readOpening(store: Store, run: string): Promise<Opening> {
  const known = openings.get(store) ?? new Map<string, Opening>();
  openings.set(store, known);
  const { definition, caller } = known.get(run) ?? (await readStart(store, run));
  if (known.size >= MAX_OPENINGS) known.clear();
  known.set(run, { definition, caller });
  return { definition, caller };
}

/** Reads no journal but its first event, and not even that in a project that names no people. */
export async function readTerms(worker: Worker, pending: Pending): Promise<DecisionTerms> {
  const { project, store } = worker;
  const { catalog } = project;
  if (!pending.by && !catalog.project.value.people) return { rules: [], starters: [] };
  const start = await readOpening(store, pending.run_id);
  const team = await project.compile(start.definition, (hash) => store.definition(hash));
  // A pending of format 1 does not say who started its run.
  const started_by = pending.started_by ?? (start.caller === undefined ? [] : [start.caller]);
  return joinTerms(catalog, { ...pending, started_by }, findCurrentDeciders(catalog, team, pending));
}

function selectDeciders(catalog: Catalog, terms: DecisionTerms): string[] | undefined {
  if (terms.rules.length === 0) return undefined;
  const names = Object.keys(catalog.project.value.people ?? {});
  return names.filter((name) => !findRefusal(catalog, terms, { name, standing: "person" }));
}

/** The people who may decide it now. Nothing when no file names any, so that it is for every approver. */
export async function listDeciders(worker: Worker, pending: Pending): Promise<string[] | undefined> {
  return selectDeciders(worker.project.catalog, await readTerms(worker, pending));
}

/** Judges by the files as they were last read. `refusal` is why this person may not decide it. */
export async function judgeDecider(worker: Worker, pending: Pending, decider: Decider) {
  const terms = await readTerms(worker, pending);
  const { catalog } = worker.project;
  const refusal = decider.standing === "operator" ? undefined : findRefusal(catalog, terms, decider);
  return { refusal: refusal && new DeptError("forbidden", ...refusal), deciders: selectDeciders(catalog, terms) };
}

/** Throws unless the files, as they were and as they are, let this person decide it. Every decision passes here. */
export async function requireDecider(worker: Worker, pending: Pending, decider: Decider): Promise<void> {
  // The operator must be able to decide whatever state the files are in.
  if (decider.standing === "operator") return;
  await worker.refresh();
  const { refusal } = await judgeDecider(worker, pending, decider);
  if (refusal) throw refusal;
}
