import { appendFileSync } from "node:fs";
import { DeptError } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import type { Worker } from "../../engine/worker.ts";
import { runAttempt } from "./attempt.ts";
import type { Case } from "./cases.ts";
import { findFolder, lockFolder, readJsonLines, readTerms, replaceJson, type StoredTerms } from "./folder.ts";
import { checkRunnable, type Evaluation } from "./prepare.ts";
import { buildReport } from "./report.ts";
import { isDecided, type Place, Tally } from "./tally.ts";
import type { Attempt, Report } from "./types.ts";

const DEFAULT_CONCURRENCY = 4;

export interface EvaluateOptions {
  /** Replaces the evaluation's budget. What it has already spent counts toward it. */
  budget?: number;
  concurrency?: number;
  /** Once it aborts, running attempts finish and no other starts. */
  signal?: AbortSignal;
  onStart?(tally: Tally, warnings: string[]): void;
  onProgress?(tally: Tally): void;
}

async function loadTeams({ project, store }: Worker, { id, arms }: StoredTerms): Promise<Evaluation["teams"]> {
  const pinned = arms.map(async ({ definition: hash }) => {
    const json = await store.definition(hash).catch((error) => {
      // The store reports any definition that it lacks as pruned.
      if (!(error instanceof DeptError) || error.code !== "conflict") throw error;
      throw new DeptError("not_found", `The runs of ${id} are not in this store.`, "Use the store that it began with.");
    });
    return project.loadPin({ hash, json });
  });
  return (await Promise.all(pinned)) as Evaluation["teams"];
}

/** Every arm gets a case before the next one starts, and repeats come last, so stopping early favours no arm. */
async function* listUndecided({ folder, terms }: Evaluation, tally: Tally): AsyncIterable<[Case, Place]> {
  for (let repeat = 0; repeat < terms.repeats; repeat++) {
    let index = 0;
    for await (const one of readJsonLines<Case>(folder.cases)) {
      for (const arm of tally.arms.keys()) {
        const place = { case: index, arm, repeat };
        if (!isDecided(tally.at(place).verdict)) yield [one, place];
      }
      index++;
    }
  }
}

/** Nothing can be reserved for a coding agent, so what one reports can only keep further attempts from starting. */
function skipIfOverspent({ terms, teamUsd, judgeUsd }: Tally, place: Place): Attempt | undefined {
  if (roundUsd(teamUsd + judgeUsd) <= terms.budget_usd) return undefined;
  const note = `The evaluation has spent its $${terms.budget_usd}.`;
  return { ...place, verdict: "not_run", note, output: "", failures: [], route: [], cost_usd: 0, latency_ms: 0 };
}

async function runAttempts(evaluation: Evaluation, tally: Tally, options: EvaluateOptions): Promise<void> {
  const { concurrency = DEFAULT_CONCURRENCY, signal, onProgress } = options;
  const queue = listUndecided(evaluation, tally);
  const failures: unknown[] = [];
  let isCutOff = false;
  const runLane = async (): Promise<void> => {
    for await (const [one, place] of queue) {
      if (isCutOff || failures.length > 0 || signal?.aborted) return;
      const { verdict = "not_run", cost } = tally.at(place);
      const isNew = verdict === "not_run" && cost === 0;
      const made = (isNew && skipIfOverspent(tally, place)) || (await runAttempt(evaluation, one, place));
      if (!made) return;
      appendFileSync(evaluation.folder.attempts, `${JSON.stringify(made)}\n`);
      tally.add(made);
      isCutOff ||= made.verdict === "not_run";
      onProgress?.(tally);
    }
  };
  // Ends a line that a crash may have torn.
  appendFileSync(evaluation.folder.attempts, "\n");
  await Promise.all(Array.from({ length: concurrency }, () => runLane().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
}

/** Makes every attempt that has no pass or failure yet. Starting and resuming are the same. */
export async function evaluate(worker: Worker, id: string, options: EvaluateOptions = {}): Promise<Report> {
  const folder = findFolder(worker.project.catalog.dir ?? ".", id);
  const unlock = await lockFolder(folder, worker.owner);
  try {
    const terms = readTerms(folder);
    terms.budget_usd = options.budget ?? terms.budget_usd;
    const evaluation = { worker, folder, terms, teams: await loadTeams(worker, terms) };
    const warnings = await checkRunnable(evaluation);
    if (options.budget !== undefined) replaceJson(folder.terms, terms);
    const tally = await Tally.read(folder, terms);
    options.onStart?.(tally, warnings);
    await runAttempts(evaluation, tally, options);
    const report = buildReport(tally, false);
    replaceJson(folder.report, report);
    return report;
  } finally {
    unlock();
  }
}
