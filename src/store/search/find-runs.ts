import { isDeepStrictEqual } from "node:util";
import type { RunQuery, RunRow } from "../../journal/store.ts";
import type { Database, Search } from "../database.ts";
import { oneOf, type Sql, sql } from "../sql.ts";
import { indexRuns } from "./indexer.ts";
import { planSearch } from "./terms.ts";

const NEWEST_RUNS = 500;

/** How the store chooses and reads runs by all but their words. */
export interface RunSelector {
  toCondition(filter: Omit<RunQuery, "limit">): Sql;
  select(query: RunQuery, condition: Sql): Promise<RunRow[]>;
}

/** An index that gives all its matches at once is slow for a common word, of which the newest runs have a pageful. */
async function matchNewest(db: Database, filter: Sql, plan: Search, limit: number): Promise<Sql | undefined> {
  const isMatch = db.dialect.matchTerms?.(plan);
  if (!isMatch) return undefined;
  const newest = await db.all<{ number: number; is_match: boolean | null }>(sql`
    SELECT number, (SELECT ${isMatch} FROM dept.run_texts WHERE run_texts.number = newest.number) AS is_match
    FROM (SELECT number FROM dept.runs WHERE ${filter} ORDER BY number DESC LIMIT ${NEWEST_RUNS}) AS newest`);
  const numbers = newest.flatMap(({ number, is_match }) => (is_match ? number : []));
  return numbers.length >= limit || newest.length < NEWEST_RUNS ? sql`number ${oneOf(numbers)}` : undefined;
}

/** A number or a short word is taken whole, and for the start of longer ones only when that finds no run. */
export async function findRuns(db: Database, { toCondition, select }: RunSelector, query: RunQuery): Promise<RunRow[]> {
  const { search: { text = "", withHidden = false } = {}, caller, names, before } = query;
  const [strict, loose] = [false, true].map((isLoose) => planSearch(text, { withHidden, isLoose }));
  if (!strict || !loose) return [];
  await indexRuns(db, toCondition({ caller, names }));

  async function match(plan: Search, page: RunQuery): Promise<RunRow[]> {
    return select(page, (await matchNewest(db, toCondition(page), plan, page.limit)) ?? db.dialect.matchRuns(plan));
  }

  const rows = await match(strict, query);
  if (rows.length > 0 || isDeepStrictEqual(strict, loose)) return rows;
  const isPastLast =
    before !== undefined && (await match(strict, { ...query, before: undefined, limit: 1 })).length > 0;
  return isPastLast ? [] : match(loose, query);
}
