import { appendFileSync, closeSync, openSync } from "node:fs";
import { DeptError } from "../../base/errors.ts";
import { tidy } from "../../base/money.ts";
import type { Worker } from "../../engine/worker.ts";
import { attempt, type Stage } from "./attempt.ts";
import type { Case } from "./cases.ts";
import { type Folder, findFolder, occupy, readJsonLines, readTerms, replaceJson, type StoredTerms } from "./folder.ts";
import { judgePin } from "./judge.ts";
import { type Cast, requireCast } from "./prepare.ts";
import { buildReport } from "./report.ts";
import { isDecided, type Place, Tally } from "./tally.ts";
import type { Attempt, Report } from "./types.ts";

const DEFAULT_CONCURRENCY = 4;

export interface EvaluateOptions {
  /** In place of the evaluation's, for all that it has spent and will spend. */
  budget?: number;
  concurrency?: number;
  /** Once it aborts, the attempts at work are seen to their end and no other starts. */
  signal?: AbortSignal;
  onStart?(tally: Tally, warnings: string[]): void;
  onProgress?(tally: Tally): void;
}

async function loadCast({ project, store }: Worker, { id, arms }: StoredTerms): Promise<Cast> {
  const pinned = arms.map(async ({ definition: hash }) => {
    const json = await store.definition(hash).catch((error) => {
      if (error instanceof DeptError) throw error;
      throw new DeptError("not_found", `The runs of ${id} are not in this store.`, "Use the store that it began with.");
    });
    return project.loadPin({ hash, json });
  });
  return { arms: (await Promise.all(pinned)) as Cast["arms"], judge: await project.loadPin(judgePin()) };
}

/** Every arm has a case before the next case starts, and every case a run before any is repeated. A cut is then fair. */
async function* undecided(folder: Folder, tally: Tally): AsyncIterable<[Case, Place]> {
  for (let repeat = 0; repeat < tally.terms.repeats; repeat++) {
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
function overspent({ terms, teamUsd, judgeUsd }: Tally, place: Place): Attempt | undefined {
  if (tidy(teamUsd + judgeUsd) <= terms.budget_usd) return undefined;
  const note = `The evaluation has spent its $${terms.budget_usd}.`;
  return { ...place, verdict: "not_run", note, output: "", failures: [], route: [], cost_usd: 0, latency_ms: 0 };
}

async function work(stage: Stage, folder: Folder, tally: Tally, session: EvaluateOptions): Promise<void> {
  const { concurrency = DEFAULT_CONCURRENCY, signal, onProgress } = session;
  const queue = undecided(folder, tally);
  const log = openSync(folder.attempts, "a");
  const failures: unknown[] = [];
  let isCutOff = false;
  const lane = async (): Promise<void> => {
    for await (const [one, place] of queue) {
      if (isCutOff || failures.length > 0 || signal?.aborted) return;
      const { verdict = "not_run", cost } = tally.at(place);
      const isNew = verdict === "not_run" && cost === 0;
      const made = (isNew && overspent(tally, place)) || (await attempt(stage, one, place));
      if (!made) return;
      appendFileSync(log, `${JSON.stringify(made)}\n`);
      tally.add(made);
      isCutOff ||= made.verdict === "not_run";
      onProgress?.(tally);
    }
  };
  try {
    // Ends a line that a crash may have torn.
    appendFileSync(log, "\n");
    await Promise.all(Array.from({ length: concurrency }, () => lane().catch((error) => failures.push(error))));
  } finally {
    closeSync(log);
  }
  if (failures.length > 0) throw failures[0];
}

/** Makes every attempt that has no pass or failure yet. Starting and resuming are the same. */
export async function evaluate(worker: Worker, id: string, session: EvaluateOptions = {}): Promise<Report> {
  const folder = findFolder(worker.project.catalog.dir ?? ".", id);
  const leave = await occupy(folder, worker.owner);
  try {
    const { budget } = session;
    const terms = { ...readTerms(folder), ...(budget !== undefined && { budget_usd: budget }) };
    const cast = await loadCast(worker, terms);
    const warnings = await requireCast(worker, terms, cast);
    if (budget !== undefined) replaceJson(folder.terms, terms);
    const tally = await Tally.of(folder, terms);
    session.onStart?.(tally, warnings);
    await work({ worker, terms, cast }, folder, tally, session);
    const report = buildReport(terms, tally, false);
    replaceJson(folder.report, report);
    return report;
  } finally {
    leave();
  }
}
