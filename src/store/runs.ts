import { hasEnded } from "../journal/events.ts";
import { type Context, type Created, type NewRun, OPERATOR, type RunQuery, type RunRow } from "../journal/store.ts";
import { type Database, type Dialect, type Flag, IS_SUSPECT, JOIN_OWNERS, SEEMS_LEASED } from "./database.ts";
import type { LeaseStore } from "./lease-store.ts";
import { hasDied } from "./liveness.ts";
import type { RunSelector } from "./search/find-runs.ts";
import { allOf, NOTHING, oneOf, raw, type Sql, sql } from "./sql.ts";

const MAX_CALLERS = 500;

type RunFilter = Omit<RunQuery, "limit" | "search">;

interface StoredRun extends Pick<RunRow, "name" | "caller" | "status" | "cost_usd" | "assumed_usd"> {
  id: string;
  context: string;
  degraded: Flag;
  started_at: number;
  changed_at: number;
  /** When it was exported for a move, or 0 while that is under way. */
  moved: number | null;
  is_suspect: Flag;
  is_unbegun: Flag;
  aside_at: number | null;
  is_leased: Flag | null;
  obstacle: string | null;
  machine: string;
  pid: number;
}

/** Few calls have an assumed cost, and only those are in the index that the sum reads. */
const COLUMNS = sql`
  id, context, name, caller, status, degraded, cost_usd, started_at, changed_at, moved, machine, pid, ${SEEMS_LEASED} AS is_leased,
  ${raw(IS_SUSPECT)} AS is_suspect, aside_at, obstacle,
  status = 'working' AND last_id = 1 AND crashes = 0 AND obstacle IS NULL AND moved IS NULL AS is_unbegun,
  (SELECT coalesce(sum(calls.cost_usd), 0) FROM dept.calls WHERE calls.run = runs.number AND estimated AND settled) AS assumed_usd`;

function toRunRow(row: StoredRun): RunRow {
  return {
    run_id: row.id,
    context_id: row.context,
    name: row.name,
    caller: row.caller,
    status: row.status,
    degraded: Boolean(row.degraded),
    cost_usd: row.cost_usd,
    assumed_usd: row.assumed_usd,
    started_at: new Date(row.started_at).toISOString(),
    changed_at: new Date(row.changed_at).toISOString(),
    owned: Boolean(row.is_leased) && !hasDied(row),
    ...(row.obstacle !== null && { hasObstacle: true }),
    ...(row.moved !== null && { moved: true }),
    ...(row.is_suspect && { suspect: true }),
    ...(row.aside_at !== null && { set_aside: true }),
    ...(row.is_unbegun && { queued: true }),
  };
}

/** Names the index of the filter that is likely to leave the fewest runs. */
function chooseIndex({ context, digest, status, degraded, caller, names, byChange }: RunFilter): string | undefined {
  const statuses = [status ?? []].flat();
  if (digest !== undefined) return "runs_by_digest";
  if (context !== undefined) return "runs_in_order_by_context";
  if (statuses.length > 0 && !statuses.some(hasEnded)) return "runs_by_status";
  if (byChange && caller !== undefined && names?.length === 1) return "runs_by_change";
  if (degraded) return "degraded_runs";
  if (statuses.length === 1 && statuses[0] !== "completed") return "runs_by_status";
  if (caller !== undefined) return "runs_by_caller";
  return names?.length === 1 ? "runs_by_name" : undefined;
}

/** An index gives the runs of one filter in order. Any other is checked run by run, and may match none of them. */
function mayPassOverMany({
  limit: _limit,
  before: _before,
  withoutTrials: _trials,
  context,
  digest,
  ...filters
}: RunQuery): boolean {
  if (context !== undefined || digest !== undefined) return false;
  const given = Object.values(filters).filter((value) => value !== undefined);
  return given.flat().length > (chooseIndex(filters) ? 1 : 0);
}

function toCondition(filter: RunFilter, { hasPendingDetails }: Dialect): Sql {
  const { status, names, degraded, context, caller, digest, changedSince, changedUntil, hasQuestion, before } = filter;
  const order = filter.byChange ? sql`changed_at, number` : sql`number`;
  const isQuestion = hasPendingDetails
    ? sql`kind = 'question'`
    : sql`json ->> 'kind' = 'question' AND (json ->> 'by' IS NULL OR json ->> 'self')`;
  const questions = sql`SELECT 1 FROM dept.pendings WHERE run = runs.id AND verdict IS NULL AND ${isQuestion}`;
  return allOf(
    status && sql`status ${oneOf([status].flat())}`,
    names && sql`name ${oneOf(names)}`,
    degraded !== undefined && sql`degraded = ${degraded}`,
    context !== undefined && sql`context = ${context}`,
    caller !== undefined && sql`caller = ${caller}`,
    filter.byOperator && sql`(caller IS NULL OR caller = ${OPERATOR})`,
    filter.withoutTrials && sql`is_trial = false`,
    filter.startedSince !== undefined && sql`started_at >= ${filter.startedSince}`,
    filter.startedUntil !== undefined && sql`started_at <= ${filter.startedUntil}`,
    digest !== undefined && sql`request_digest = ${digest}`,
    changedSince !== undefined && sql`changed_at >= ${changedSince}`,
    changedUntil !== undefined && sql`changed_at <= ${changedUntil}`,
    hasQuestion !== undefined && sql`EXISTS (${questions}) = ${hasQuestion}`,
    before !== undefined && sql`(${order}) < (SELECT ${order} FROM dept.runs WHERE id = ${before})`,
  );
}

/** Runs, their contexts and their forks. */
export function createRunStore(db: Database, insertRun: LeaseStore["create"]) {
  const { dialect } = db;

  function hintIndex(filter: RunFilter): Sql {
    const index = chooseIndex(filter);
    return index ? dialect.indexedBy(index) : NOTHING;
  }

  async function select(where: Sql, hint = NOTHING, read = db.all): Promise<RunRow[]> {
    const query = sql`SELECT ${COLUMNS} FROM dept.runs ${hint} ${JOIN_OWNERS} WHERE ${where}`;
    return (await read<StoredRun>(query)).map(toRunRow);
  }

  const find = async (where: Sql): Promise<RunRow | undefined> => (await select(where))[0];

  async function create(run: NewRun): Promise<Created> {
    const { lease, earlier: id } = await insertRun(run);
    if (id === undefined) return { lease };
    const earlier = await find(sql`id = ${id}`);
    // If it has just been pruned, its key is free again.
    return earlier ? { earlier } : create(run);
  }

  const selector: RunSelector = {
    toCondition: (filter) => toCondition(filter, dialect),
    select(query, matches) {
      const where = sql`${toCondition(query, dialect)} AND ${matches} ORDER BY number DESC LIMIT ${query.limit}`;
      return select(where, hintIndex(query), db.scan);
    },
  };

  return {
    /** Throws a conflict when the context belongs to another team, has other vars or has moved, or what it names was pruned. */
    create,
    run: (id: string) => find(sql`id = ${id}`),
    runByKey: (requestKey: string) => find(sql`request_key = ${requestKey}`),

    /** Newest first. */
    async runs(query: RunQuery): Promise<RunRow[]> {
      if (query.search) return (await import("./search/find-runs.ts")).findRuns(db, selector, query);
      const order = query.byChange ? sql`changed_at DESC, number DESC` : sql`number DESC`;
      const where = sql`${toCondition(query, dialect)} ORDER BY ${order} LIMIT ${query.limit}`;
      return select(where, hintIndex(query), mayPassOverMany(query) ? db.scan : db.all);
    },

    async countRuns(filter: RunFilter): Promise<number> {
      const query = sql`SELECT count(*) AS total FROM dept.runs ${hintIndex(filter)} WHERE ${toCondition(filter, dialect)}`;
      const [row] = await db.scan<{ total: number }>(query);
      return row?.total ?? 0;
    },

    /** Those that have runs, in order. An app's users are left out, since they may be very many. */
    async listCallers(): Promise<string[]> {
      const rows = await db.scan<{ caller: string }>(sql`
        SELECT caller FROM dept.runs WHERE caller IS NOT NULL AND substr(caller, 1, 5) <> 'user:'
        GROUP BY caller ORDER BY caller LIMIT ${MAX_CALLERS}`);
      return rows.map(({ caller }) => caller).sort();
    },

    async context(id: string): Promise<Context | undefined> {
      const query = sql`SELECT name, vars FROM dept.contexts WHERE id = ${id}`;
      const [row] = await db.all<{ name: string; vars: string }>(query);
      return row && { name: row.name, vars: JSON.parse(row.vars) };
    },

    /** For a context that a fork began: the run that was forked. */
    forkedFrom: (context: string) => find(sql`id = (SELECT parent FROM dept.forks WHERE context = ${context})`),

    /** A run and all the forks that go back to it, oldest first. */
    async family(first: string): Promise<string[]> {
      const query = sql`SELECT run FROM dept.forks WHERE family = ${first} ORDER BY ${dialect.rowOrder}`;
      const forks = await db.all<{ run: string }>(query);
      return [first, ...forks.map(({ run }) => run)];
    },
  };
}
