import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../../base/lists.ts";
import type { Transaction } from "../database.ts";
import { allOf, oneOf, sql } from "../sql.ts";
import { type Batch, deleteBatch, type Hold, planBatch } from "./prune-batch.ts";
import { type Tables, tableNamed } from "./tables.ts";

/** A file or a definition that no run has used yet may be about to be, so it stays for this long at least. */
const GRACE_MS = 24 * 60 * 60 * 1000;

const MEMORY_ROWS = 100;

const THINGS = {
  files: { key: sql`id`, time: sql`created_at`, size: sql`size`, pageRows: 25 },
  definitions: { key: sql`hash`, time: sql`kept_at`, size: sql`0`, pageRows: 200 },
};

export interface PruneTerms {
  /** Runs that ended before this time go. */
  cutoff: number;
  dryRun: boolean;
  /** The memories from before that time go too. */
  withMemories?: boolean;
  /** Hears of the contexts that go and have not moved, while no run can start in them. */
  onContexts(contexts: string[]): void;
}

export interface Pruned {
  runs: number;
  events: number;
  contexts: number;
  files: number;
  file_bytes: number;
  definitions: number;
  memories: number;
  /** How many runs that are old enough stay, by the reason. */
  kept: Record<Hold, number>;
}

interface Thing {
  id: string;
  time: number;
  size: number;
  users: number;
}

/** Repeats `step` until it gives false, and leaves the store to others for as long as each one took. */
async function inSteps(tables: Tables, dryRun: boolean, step: (tx: Transaction) => Promise<boolean>): Promise<void> {
  for (;;) {
    const began = performance.now();
    if (!(await tables.transaction(dryRun ? "read" : "alone", step))) return;
    if (!dryRun) await sleep(performance.now() - began);
  }
}

/** `released` counts the uses that a dry run would have deleted. */
async function sweep(
  tables: Tables,
  table: keyof typeof THINGS,
  { cutoff, dryRun }: PruneTerms,
  released: Map<string, number>,
): Promise<{ count: number; bytes: number }> {
  const { key, time, size, pageRows } = THINGS[table];
  const settled = Math.min(cutoff, Date.now() - GRACE_MS);
  const uses = sql`FROM dept.uses WHERE thing = ${key}`;
  const swept = { count: 0, bytes: 0 };
  let after = "";
  await inSteps(tables, dryRun, async (tx) => {
    const where = allOf(sql`${key} > ${after}`, !dryRun && sql`NOT EXISTS (SELECT 1 ${uses})`);
    const page = await tx.all<Thing>(sql`
      SELECT ${key} AS id, ${time} AS time, ${size} AS size, (SELECT count(*) ${uses}) AS users FROM ${tableNamed(table)}
      WHERE ${where} ORDER BY ${key} LIMIT ${pageRows}`);
    const unused = page.filter(
      ({ id, time, users }) =>
        users === (released.get(id) ?? 0) && time < (users > 0 && table === "files" ? cutoff : settled),
    );
    const ids = unused.map(({ id }) => id);
    if (!dryRun) await tx.all(sql`DELETE FROM ${tableNamed(table)} WHERE ${key} ${oneOf(ids)}`);
    swept.count += unused.length;
    swept.bytes += sum(unused, ({ size }) => size);
    after = page.at(-1)?.id ?? "";
    return page.length === pageRows;
  });
  return swept;
}

/**
 * The key of a delivery or a message that started a run stays, so that it starts no second one. An occurrence never comes
 * again, and only the last is read, as `trigger.previous`. True when there may be more.
 */
async function deleteFirings(tx: Transaction, cutoff: number): Promise<boolean> {
  const isSpent = sql`source = 'schedule' AND outcome = 'started' AND NOT EXISTS (SELECT 1 FROM dept.runs WHERE id = own.run)
    AND EXISTS (SELECT 1 FROM dept.firings WHERE slug = own.slug AND outcome = 'started' AND source = 'schedule' AND at > own.at)`;
  const old = sql`SELECT key FROM dept.firings AS own
    WHERE at < ${cutoff} AND (outcome NOT IN ('started', 'queued') OR ${isSpent}) LIMIT 5000`;
  return (await tx.all(sql`DELETE FROM dept.firings WHERE key IN (${old}) RETURNING key`)).length > 0;
}

async function countUses(tx: Transaction, { runs }: Batch, released: Map<string, number>): Promise<void> {
  const numbers = runs.map(({ number }) => number);
  const uses = await tx.all<{ thing: string }>(sql`SELECT thing FROM dept.uses WHERE run ${oneOf(numbers)}`);
  for (const { thing } of uses) released.set(thing, (released.get(thing) ?? 0) + 1);
}

/** It is done even when no run went, since the prune before may have been killed. */
async function purgeRunTerms(tables: Tables): Promise<void> {
  let steps = 0;
  await inSteps(tables, false, async (tx) => (await tx.dialect.purgeRunTerms?.(tx, steps++ === 0)) ?? false);
}

/** Those about no run. The last day's stay, since they keep a budget from being told of twice. */
async function pruneNotifications(tables: Tables, cutoff: number): Promise<void> {
  const old = sql`SELECT id FROM dept.notifications
    WHERE run IS NULL AND status <> 'waiting' AND created_at < ${Math.min(cutoff, Date.now() - 86_400_000)} LIMIT 1000`;
  const remove = sql`DELETE FROM dept.notifications WHERE id IN (${old}) RETURNING 1`;
  await inSteps(tables, false, async (tx) => (await tx.all(remove)).length > 0);
}

async function pruneMemories(tables: Tables, { cutoff, dryRun, withMemories }: PruneTerms): Promise<number> {
  // An erasure stays on record for as long as there is a run that began before it.
  const firstStart = sql`(SELECT coalesce(min(started_at), ${cutoff}) FROM dept.runs)`;
  const spent = sql`DELETE FROM dept.memory_erasures WHERE erased_at < ${cutoff} AND erased_at < ${firstStart}`;
  if (!dryRun) await tables.transaction("write", (tx) => tx.all(spent));
  if (!withMemories) return 0;
  let count = 0;
  let after = 0;
  await inSteps(tables, dryRun, async (tx) => {
    const page = await tx.all<{ number: number }>(sql`
      SELECT number FROM dept.memories WHERE number > ${after} AND kept_at < ${cutoff} ORDER BY number LIMIT ${MEMORY_ROWS}`);
    const numbers = page.map(({ number }) => number);
    if (!dryRun) await tx.all(sql`DELETE FROM dept.memories WHERE number ${oneOf(numbers)}`);
    count += page.length;
    after = numbers.at(-1) ?? after;
    return page.length === MEMORY_ROWS;
  });
  return count;
}

/** Each batch is chosen and deleted in one transaction, so a kill leaves a sound store, and the next prune goes on. */
export async function prune(tables: Tables, terms: PruneTerms): Promise<Pruned> {
  const { cutoff, dryRun } = terms;
  const totals = { runs: 0, events: 0, contexts: 0 };
  const kept = { unfinished: 0, undelivered_news: 0, conversation: 0, forks: 0 };
  const taken = new Set<string>();
  const released = new Map<string, number>();
  let after = 0;
  await inSteps(tables, dryRun, async (tx) => {
    const batch = await planBatch(tx, cutoff, after, taken);
    if (!batch) return false;
    await (dryRun ? countUses(tx, batch, released) : deleteBatch(tx, batch, cutoff));
    const moved = new Set(batch.runs.flatMap(({ context, moved }) => (moved === null ? [] : context)));
    terms.onContexts(batch.contexts.filter((context) => !moved.has(context)));
    totals.runs += batch.runs.length;
    totals.events += sum(batch.runs, ({ last_id }) => last_id);
    totals.contexts += batch.contexts.length;
    for (const hold of batch.kept) kept[hold] += 1;
    after = batch.last;
    return true;
  });
  if (!dryRun) await purgeRunTerms(tables);
  if (!dryRun) await pruneNotifications(tables, cutoff);
  await inSteps(tables, dryRun, async (tx) => !dryRun && deleteFirings(tx, cutoff));
  const files = await sweep(tables, "files", terms, released);
  const definitions = await sweep(tables, "definitions", terms, released);
  const memories = await pruneMemories(tables, terms);
  return { ...totals, files: files.count, file_bytes: files.bytes, definitions: definitions.count, memories, kept };
}
