import type { Scope } from "../scopes/scope.ts";
import { LOOK_BACK_MS, toIso } from "./periods.ts";
import { hasUsableModel, listBrokenFiles, listMissingKeys, listNeededSignIns } from "./set-up.ts";
import { readSpending } from "./spending.ts";
import { readTriggers } from "./triggers.ts";
import { listHeld, listTroubles } from "./troubles.ts";
import { listWaiting } from "./waiting.ts";

export async function readOverview(scope: Scope) {
  const { worker } = scope;
  await worker.refresh();
  const { project, store } = worker;
  const now = Date.now();
  const [waiting, troubles, held, spending, triggers, sign_ins, undelivered, lastStart] = await Promise.all([
    listWaiting(scope),
    listTroubles(worker, now),
    listHeld(worker),
    readSpending(worker, now),
    readTriggers(worker, now),
    listNeededSignIns(worker),
    store.overview.listUndelivered(now - LOOK_BACK_MS),
    store.overview.findLastStart(),
  ]);
  return {
    has_agent: project.catalog.agents.size > 0,
    has_model: hasUsableModel(project),
    last_run_at: lastStart === undefined ? null : toIso(lastStart),
    waiting,
    troubles,
    held,
    spending,
    triggers,
    sign_ins,
    keys: listMissingKeys(project),
    files: listBrokenFiles(project),
    undelivered: undelivered.map((row) => ({ ...row, last_at: toIso(row.last_at) })),
  };
}
