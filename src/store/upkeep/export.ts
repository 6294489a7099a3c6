import { DeptError } from "../../base/errors.ts";
import { type Dialect, JOIN_OWNERS, type Row, SEEMS_LEASED, type Transaction } from "../database.ts";
import { ENQUEUE_ALL } from "../queued-runs.ts";
import { NOTHING, raw, type Sql, sql } from "../sql.ts";
import { BY_NUMBER, getTable, KINDS, type Kind, RECORDS, type StoreRecord } from "./records.ts";
import { PRUNED_RUNS, tableNamed } from "./tables.ts";

/** The value of `runs.moved` from the start of a move until its file is whole. */
const LEAVING = 0;
const PAGE_ROWS: Partial<Record<Kind, number>> = { file: 4, workspace_object: 4, definition: 20, event: 200 };

/** What has gone with the runs, and must not be used in both stores. */
const GIVE_UP = [
  sql`DELETE FROM dept.sign_ins`,
  sql`DELETE FROM dept.firings WHERE outcome = 'queued'`,
  sql`UPDATE dept.triggers SET paused_by = 'a move to another store' WHERE paused_by IS NULL`,
];

/** From here on nothing can change the runs. The new epoch shuts out an owner that was only frozen. */
export async function beginMove(tx: Transaction): Promise<void> {
  if ((await tx.all(sql`SELECT id FROM dept.runs WHERE moved > ${LEAVING} LIMIT 1`)).length > 0) {
    const remedy = "If that file was lost, export without --move, and import with --restore.";
    throw new DeptError("conflict", "This store's runs have moved already.", remedy);
  }
  const leased = sql`SELECT id FROM dept.runs ${JOIN_OWNERS} WHERE ${SEEMS_LEASED} LIMIT 1`;
  const [busy] = await tx.all<{ id: string }>(leased);
  if (busy) {
    const remedy = "Stop the servers and workers, or wait until it ends or waits. A killed process holds it for 10 s.";
    throw new DeptError("conflict", `The run ${busy.id} is at work, so it cannot move.`, remedy);
  }
  await tx.all(sql`UPDATE dept.runs SET moved = ${LEAVING}, epoch = epoch + 1, owner = NULL`);
}

/** With null for the time, the runs stay after all. */
export async function endMove(tx: Transaction, at: number | null): Promise<void> {
  await tx.all(sql`UPDATE dept.runs SET moved = ${at} WHERE moved = ${LEAVING}`);
  for (const statement of at === null ? ENQUEUE_ALL : GIVE_UP) await tx.all(statement);
}

/** What follows the table's name in the query for one kind. */
function chooseRows(kind: Kind, isMove: boolean, { rowOrder }: Dialect): Sql {
  const taken = isMove ? sql`moved = ${LEAVING}` : sql`true`;
  const joined = sql`JOIN dept.runs ON runs.${raw(BY_NUMBER.includes(kind) ? "number" : "id")} = own.run WHERE ${taken}`;
  switch (kind) {
    case "context":
      return sql`WHERE id IN (SELECT context FROM dept.runs WHERE ${taken})`;
    case "workspace":
    case "workspace_object":
      return sql`WHERE context IN (SELECT context FROM dept.runs WHERE ${taken})`;
    case "run":
      return sql`WHERE ${taken} ORDER BY number`;
    case "event":
      return sql`${joined} ORDER BY own.run, own.id`;
    case "fork":
    case "pending":
    case "mail":
      return sql`${joined} ORDER BY own.${rowOrder}`;
    case "call":
    case "subscription":
    case "draw":
      return joined;
    case "notification":
      return sql`WHERE run IS NULL OR run IN (SELECT id FROM dept.runs WHERE ${taken}) ORDER BY number`;
    case "pool":
      return sql`WHERE run = ${PRUNED_RUNS}`;
    // A service revokes a sign-in whose refresh token is used twice, so that is never in two stores.
    case "sign_in":
      return isMove ? NOTHING : sql`WHERE false`;
    case "memory":
      return sql`ORDER BY number`;
    case "token":
      return sql`ORDER BY ${rowOrder}`;
    default:
      return NOTHING;
  }
}

/** A move leaves out a run that has started since `beginMove`, as that one goes on here. */
export async function* readRecords(tx: Transaction, isMove: boolean): AsyncIterable<StoreRecord> {
  for (const type of KINDS) {
    const columns = Object.keys(RECORDS[type].shape).map((name) =>
      name === "run" && BY_NUMBER.includes(type) ? "runs.id AS run" : `own.${name}`,
    );
    const rows = chooseRows(type, isMove, tx.dialect);
    const table = tableNamed(type === "memory" ? "whole_memories" : getTable(type));
    const query = sql`SELECT ${raw(columns.join())} FROM ${table} AS own ${rows}`;
    for await (const row of tx.each<Row>(PAGE_ROWS[type] ?? 1000, query)) {
      if ("bytes" in row) row.bytes = Buffer.from(row.bytes as Uint8Array).toString("base64");
      yield { type, ...RECORDS[type].parse(row) } as StoreRecord;
    }
  }
}
