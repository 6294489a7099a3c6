import { DeptError } from "../../definitions/errors.ts";
import type { CaseFilter, CasePage, Report } from "./types.ts";

function noSuchEvaluation(id: string): DeptError {
  return new DeptError("not_found", `There is no evaluation "${id}".\nList them with \`dept eval --list\`.`);
}

/** Newest first. `dir` is the project's folder. */
export async function listEvaluations(_dir: string): Promise<Report[]> {
  return [];
}

/** As it stands now, while it runs too. */
export async function readEvaluation(_dir: string, id: string): Promise<Report> {
  throw noSuchEvaluation(id);
}

/** In the dataset's order. */
export async function readCases(_dir: string, id: string, _filter: CaseFilter = {}): Promise<CasePage> {
  throw noSuchEvaluation(id);
}
