import { DeptError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { FORMAT, RUN_ORIGIN } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { getRunTime, type RunState } from "../../journal/state.ts";
import type { EncodedEvent } from "../../journal/store.ts";
import { findLedger } from "../../policy/ledger.ts";
import { checkOverrides } from "../../policy/limits.ts";
import { findInheritedText } from "../../policy/outside-text.ts";
import { createHandle, findRun, type Run } from "../handle.ts";
import { cleanBrief } from "../intake.ts";
import { describeMissingKeys, preflight, refuseAll } from "../preflight.ts";
import { type LimitOptions, toOverrides } from "../start.ts";
import type { Worker } from "../worker.ts";
import { checkChanges, checkFit, findTask } from "./checks.ts";
import { copyEvents } from "./copy.ts";
import { cutJournal, type Hop, listHops } from "./cut.ts";
import { copyWorkspaces, saveCopies } from "./workspaces.ts";

export interface ForkOptions extends LimitOptions {
  /** In place of the brief that the task would be given. It passes the member's input rails. */
  brief?: string;
  /** provider/model, for all that the fork does. */
  model?: string;
}

/**
 * Starts a run, in a new context, from the part of another's journal that did not depend on one task. It is the
 * operator's, whoever started the first. All that can refuse it does so before anything is stored.
 */
export async function forkRun(
  worker: Worker,
  id: string,
  at: string,
  options: ForkOptions,
  startedBy: string[] = [],
): Promise<Run> {
  await worker.refresh();
  const { project, store } = worker;
  worker.refuseIfDraining();
  const row = await findRun(worker, id);
  if (row.status === "working" && row.owned) {
    throw new DeptError("conflict", `The run ${id} is at work.`, "Wait until it ends or waits, or cancel it.");
  }
  if (row.set_aside || row.suspect) {
    const cause = row.suspect ? "may be what killed its process" : "was set aside";
    throw new DeptError("conflict", `The run ${id} ${cause}, so it cannot be forked.`, "Start a new run.");
  }
  const events = await store.read(row.run_id);
  const first = fold(events);
  const { name, input, vars, files, trial, fork: before } = first.start;
  const chosen = findTask(first, String(at).normalize());
  const hops = listHops(chosen, await worker.loadPinnedTeam(first));
  checkChanges(hops.at(-1) as Hop, options);

  const loaded = await worker.loadTeam(name);
  const { team, pin } = loaded;
  checkOverrides(team, toOverrides(options));
  const limits = { ...first.limits, ...toOverrides(options) };
  const model = options.model ?? first.start.model;
  const found = await preflight(project, team, { model, trial });
  const { errors, missingKeys, missingFunctions, warnings, hostModels } = found;

  const secrets = project.secrets(team);
  const { task } = chosen.origin;
  const brief = options.brief ?? (before?.task === task ? before.brief : undefined);
  const now = Date.now();
  const copied = copyEvents(events, cutJournal(events, first, hops), row.run_id, now).map(secrets.encode);
  const family = before?.family ?? row.run_id;
  const cleaned = brief && cleanBrief(team, secrets, chosen, brief);
  const starters = [...new Set([...first.starters, ...startedBy])];
  const planned = secrets.encode({
    id: 1,
    at: now,
    type: "run.started" as const,
    format: FORMAT,
    run_id: newId("run"),
    context_id: newId("ctx"),
    definition: pin.hash,
    host_models: hostModels,
    timezone: project.host.timezone,
    // The guards of the steps that it copies must come out as they did.
    now: getRunTime(first).getTime(),
    name,
    input,
    vars,
    model,
    limits,
    files,
    trial,
    started_by: starters.length > 0 ? starters : undefined,
    ledger: await findLedger(store, first.start),
    outside: await findInheritedText(store, first.start),
    fork: { run: row.run_id, task, family, brief: cleaned, copied: copied.length },
    ...RUN_ORIGIN,
  });
  const foldWith = (opening: EncodedEvent): RunState => fold([opening, ...copied].map(({ event }) => event));
  const state = foldWith(planned);
  checkFit(state, hops, loaded);
  refuseAll([...errors, ...missingFunctions, ...describeMissingKeys(missingKeys)]);

  // Before the run is stored, so that no process can take it up with half its files.
  const lacking = await copyWorkspaces(worker, team, first, state);
  await saveCopies(worker, team, state);
  warnings.push(...lacking.values());
  const lacks_files = lacking.size > 0 ? [...lacking.keys()] : undefined;
  const start = secrets.encode({ ...planned.event, fork: { ...planned.event.fork, lacks_files } });
  // No webhook hears of it: its receiver would take that for a second answer to the first request.
  const { lease } = await worker.noteIfLost(
    start.event.run_id,
    store.create({ start, copied, pin, owner: worker.owner }),
  );
  if (lease) worker.startDriving({ lease, state: foldWith(start), team });
  return createHandle(worker, start.event, { warnings, isLocal: lease !== undefined, takeOver: worker.continueRun });
}
