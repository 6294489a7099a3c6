import type { Worker } from "../../engine/worker.ts";
import type { Cause } from "../../store/grouping.ts";
import type { TroubleRow } from "../../store/overview.ts";
import { FRESH_MS, LOOK_BACK_MS, toIso } from "./periods.ts";

const MAX_GROUPS = 20;
const MAX_MESSAGE_CHARS = 500;

async function describeTrouble({ store }: Worker, row: TroubleRow, now: number) {
  const { name, status, count, run, last_at } = row;
  const cause: Partial<Cause> = JSON.parse(row.cause ?? "{}");
  const { reason, gaps } = (await store.overview.readEnding(run)) ?? {};
  const isOpen = now - last_at < FRESH_MS || !(await store.overview.hasRecovered(row));
  return {
    name,
    status: status === "completed" ? ("degraded" as const) : status,
    ...cause,
    count,
    first_started_at: toIso(row.first_started_at),
    last_at: toIso(last_at),
    run_id: run,
    message: (reason ?? gaps?.[0])?.message.slice(0, MAX_MESSAGE_CHARS) ?? "",
    // A person's refusal is the team working as it should.
    needs_attention: isOpen && cause.code !== "denied",
  };
}

/** The runs that failed, stopped or degraded, by team and cause, newest first. */
export async function listTroubles(worker: Worker, now: number) {
  const rows = await worker.store.overview.listTroubles(now - LOOK_BACK_MS);
  return {
    groups: await Promise.all(rows.slice(0, MAX_GROUPS).map((row) => describeTrouble(worker, row, now))),
    other_runs: rows.slice(MAX_GROUPS).reduce((sum, { count }) => sum + count, 0),
  };
}

export async function listHeld({ store }: Worker) {
  const rows = await store.overview.listHeld();
  return rows.map(({ name, count, since, run }) => ({ name, count, since: toIso(since), run_id: run }));
}
