import { refuse } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import { formatOutput } from "../../members/answer.ts";
import type { Case } from "./cases.ts";
import { findFolder, isRunning, listIds, readJson, readJsonLines, readTerms } from "./folder.ts";
import { buildReport } from "./report.ts";
import { Tally } from "./tally.ts";
import type { Attempt, CaseFilter, CasePage, CaseReport, Report } from "./types.ts";

const MAX_PAGE = 200;
const MAX_SHOWN = 500;

/** A value as text that is short enough to keep beside each attempt. */
export function excerpt(value: unknown): string {
  const text = formatOutput(value);
  return text.length > MAX_SHOWN ? `${truncate(text, MAX_SHOWN - 1)}…` : text;
}

/** Newest first. `dir` is the project's folder. */
export async function listEvaluations(dir: string): Promise<Report[]> {
  const reports: Report[] = [];
  for (const id of listIds(dir)) reports.push(await readEvaluation(dir, id));
  return reports.sort((a, b) => b.started_at.localeCompare(a.started_at));
}

/** As it stands now, while it runs too. */
export async function readEvaluation(dir: string, id: string): Promise<Report> {
  const folder = findFolder(dir, id);
  // Asked before the attempts are read, so that one that ends meanwhile is not taken for interrupted.
  const wasRunning = isRunning(folder);
  const terms = readTerms(folder);
  return readJson<Report>(folder.report) ?? buildReport(await Tally.read(folder, terms), wasRunning);
}

function matchesFilter(tally: Tally, index: number, { only, arm: chosen }: CaseFilter): boolean {
  if (!only) return true;
  const arms = [...tally.arms.keys()];
  if (only === "differing") return new Set(arms.flatMap((arm) => tally.getScore(index, arm)?.share ?? [])).size > 1;
  return (chosen === undefined ? arms : [chosen]).some((arm) =>
    tally.listRepeats(index, arm).some(({ verdict = "not_run" }) => verdict === only),
  );
}

/** In the dataset's order. `size` is for a caller that may have more than a page. */
export async function readCases(
  dir: string,
  id: string,
  { after = -1, limit = 50, only, arm }: CaseFilter = {},
  size = Math.min(limit, MAX_PAGE),
): Promise<CasePage> {
  const folder = findFolder(dir, id);
  const tally = await Tally.read(folder, readTerms(folder));
  if (arm !== undefined && arm >= tally.arms.length) {
    refuse(`This evaluation has no arm ${arm}.`, `Give one from 0 to ${tally.arms.length - 1}.`);
  }
  const page = new Map<number, CaseReport>();
  let index = -1;
  let next: number | null = null;
  for await (const { line, name, input } of readJsonLines<Case>(folder.cases)) {
    if (++index <= after || !matchesFilter(tally, index, { only, arm })) continue;
    if (page.size >= size) {
      next = [...page.keys()].at(-1) ?? after;
      break;
    }
    page.set(index, { case: index, line, name, input: excerpt(input), attempts: [] });
  }
  const latest = new Map<number, Attempt>();
  for await (const attempt of readJsonLines<Attempt>(folder.attempts))
    if (page.has(attempt.case) && attempt.arm === (arm ?? attempt.arm)) latest.set(tally.getSlot(attempt), attempt);
  for (const [, attempt] of [...latest].sort(([a], [b]) => a - b)) page.get(attempt.case)?.attempts.push(attempt);
  return { cases: [...page.values()], next };
}
