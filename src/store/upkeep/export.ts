import { DeptError } from "../../base/errors.ts";
import { BY_NUMBER, KINDS, type Kind, RECORDS, type StoreRecord, TABLES } from "./records.ts";
import { PRUNED_RUNS, type Row, type Sql } from "./tables.ts";

/** The value of `runs.moved` from the start of a move until its file is whole. */
const LEAVING = 0;
const PAGE_ROWS: Partial<Record<Kind, number>> = { file: 4, definition: 20, event: 200 };

/** From here on nothing can change the runs. The new epoch shuts out an owner that was only frozen. */
export async function beginMove(sql: Sql): Promise<void> {
  if ((await sql.all(`SELECT id FROM runs WHERE moved > ${LEAVING} LIMIT 1`)).length > 0) {
    const remedy = "If that file was lost, export without --move, and import with --restore.";
    throw new DeptError("conflict", "This store's runs have moved already.", remedy);
  }
  const [busy] = await sql.all<{ id: string }>(`SELECT id FROM runs WHERE ${sql.held} LIMIT 1`);
  if (busy) {
    const remedy = "Stop the servers and workers, or wait until it ends or waits. A killed process holds it for 15 s.";
    throw new DeptError("conflict", `The run ${busy.id} is at work, so it cannot move.`, remedy);
  }
  await sql.all(`UPDATE runs SET moved = ${LEAVING}, epoch = epoch + 1, owner = NULL`);
}

/** With null for the time, the runs stay after all. */
export async function endMove(sql: Sql, at: number | null): Promise<void> {
  await sql.all(`UPDATE runs SET moved = ? WHERE moved = ${LEAVING}`, at);
}

/** What follows the table's name in the query for one kind. `taken` is a condition on `runs`. */
function restOf(sql: Sql, kind: Kind, taken: string): string {
  const joined = `JOIN runs ON runs.${BY_NUMBER.includes(kind) ? "number" : "id"} = own.run WHERE ${taken}`;
  switch (kind) {
    case "context":
      return `WHERE id IN (SELECT context FROM runs WHERE ${taken})`;
    case "run":
      return `WHERE ${taken} ORDER BY number`;
    case "event":
      return `${joined} ORDER BY own.run, own.id`;
    case "fork":
    case "pending":
    case "mail":
      return `${joined} ORDER BY own.${sql.order}`;
    case "call":
    case "subscription":
    case "draw":
      return joined;
    case "pool":
      return `WHERE run = ${PRUNED_RUNS}`;
    case "token":
      return `ORDER BY ${sql.order}`;
    default:
      return "";
  }
}

/** A move leaves out a run that has started since `beginMove`, as that one goes on here. */
export async function* recordsOf(sql: Sql, isMove: boolean): AsyncIterable<StoreRecord> {
  for (const type of KINDS) {
    const columnOf = (name: string): string =>
      name === "run" && BY_NUMBER.includes(type) ? "runs.id AS run" : `own.${name}`;
    const columns = Object.keys(RECORDS[type].shape).map(columnOf);
    const rest = restOf(sql, type, isMove ? `moved = ${LEAVING}` : "true");
    const query = `SELECT ${columns.join()} FROM ${TABLES[type]} AS own ${rest}`;
    for await (const row of sql.each<Row>(PAGE_ROWS[type] ?? 1000, query)) {
      if (type === "file") row.bytes = Buffer.from(row.bytes as Uint8Array).toString("base64");
      yield { type, ...RECORDS[type].parse(row) } as StoreRecord;
    }
  }
}
