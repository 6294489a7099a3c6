import { statSync } from "node:fs";
import { DeptError, type Problem, refuse, refuseErrors } from "../../base/errors.ts";
import { findExcess, isRecord } from "../../base/input-limits.ts";
import type { Group } from "../../base/lists.ts";
import { suggest } from "../../base/suggest.ts";
import { type Report, reportTo, type Source, SyntaxProblem } from "../../definitions/parse/source.ts";
import { validate } from "../../definitions/parse/validate.ts";
import { caseSchema, type WrittenCase } from "../../definitions/schemas/dataset.ts";
import type { Expectation } from "../../definitions/schemas/trial.ts";
import { BUILT_IN_TOOLS, isAmong } from "../../definitions/tool-traits.ts";
import type { LoadedTeam } from "../../engine/project.ts";
import { checkRequest } from "../../engine/start.ts";
import { checkAlias, checkExpectation } from "../testing/expectations.ts";
import { listRemembering, listToolNames } from "../testing/test-files.ts";
import { parseHeader, rowToCase } from "./columns.ts";
import { FaultTally } from "./fault-tally.ts";
import { sharesMembers, withoutMembers } from "./routing.ts";
import { readRows } from "./rows.ts";

const MAX_CASES = 100_000;
const MAX_KINDS_OF_FAULT = 100;

/** A case as an evaluation keeps it. */
export interface Case extends Pick<WrittenCase, "input" | "route" | "judge" | "tools" | "memories" | "answer"> {
  line: number;
  name?: string;
  vars: Record<string, string>;
  expect: Expectation;
}

/** The teams that each case must suit, and the vars that hold for all cases. */
interface DatasetScope {
  arms: Group<LoadedTeam>;
  vars?: Record<string, string>;
}

function parseCase(written: WrittenCase, line: number, { vars: shared }: DatasetScope, report: Report): Case {
  const {
    name,
    input,
    vars,
    expected,
    expect,
    route,
    judge,
    tools,
    memories,
    answer,
    notes: _notes,
    ...plain
  } = written;
  const checks = { ...plain, ...(expected !== undefined && { output: expected }) };
  for (const key of Object.keys(checks).filter((key) => key in (expect ?? {})))
    report.error([], `The check "${key}" is given twice.`, "Keep one of them.");
  const kept = { line, name: name?.toString(), input, route, judge, tools, memories, answer };
  return { ...kept, vars: { ...shared, ...vars }, expect: { ...checks, ...expect } };
}

function requireCheck({ expect, route, judge }: Case, { arms }: DatasetScope, report: Report): void {
  // An empty list is no check, unless it is the output that is expected.
  const hasCheck = (some: Expectation): boolean =>
    Object.entries(some).some(([key, value]) => key === "output" || !Array.isArray(value) || value.length > 0);
  if (judge !== undefined || hasCheck(withoutMembers(expect))) return;
  if (!route && !hasCheck(expect)) {
    report.error([], "The case has no check.", "Give it one: expected, contains, matches, route or judge, say.");
  } else if (!sharesMembers(arms.map(({ team }) => team))) {
    report.error([], "The case checks only its route, and the arms have different members.", "Check its output too.");
  }
}

async function checkCase(one: Case, scope: DatasetScope, report: Report): Promise<void> {
  const [{ team }] = scope.arms;
  const tools = scope.arms.flatMap((arm) => listToolNames(arm.team));
  requireCheck(one, scope, report);
  await checkExpectation(one.expect, team, [...tools, ...BUILT_IN_TOOLS], report);
  for (const alias of [...(one.route ?? []), ...(one.expect.called ?? [])]) checkAlias(alias, team, [], report);
  for (const [tool, stub] of Object.entries(one.tools ?? {})) {
    if (!isAmong(tool, tools)) report.error([], `No member has a tool "${tool}".`, suggest(tool, tools));
    if ([stub].flat().some((choice) => typeof choice !== "string" && choice.lost))
      report.error([], "A lost answer needs a person, and an evaluation has none.", "Try it with `dept test`.");
  }
  const agents = scope.arms.flatMap((arm) => listRemembering(arm.team));
  for (const agent of Object.keys(one.memories ?? {}).filter((slug) => !agents.includes(slug))) {
    report.error([], `"${agent}" is not an agent with memory.`, suggest(agent, agents));
  }
  try {
    for (const arm of scope.arms) await checkRequest(arm, one.input, one.vars);
  } catch (error) {
    if (!(error instanceof DeptError)) throw error;
    const { summary, remedy = "" } = error;
    const forRow = remedy.replace("Pass --input,", "Write it").replace(/^Pass --var/, "Add vars.<name>, or pass --var");
    report.error([], summary, forRow);
  }
}

/** Streams the valid cases. It throws at the end, with every kind of fault, so read it to the end before spending anything. */
export async function* readDataset(file: string, scope: DatasetScope): AsyncIterable<Case> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    refuse(`There is no file ${file}.`, "Give the dataset's path from the current folder.");
  const faults = new FaultTally();
  /** Those of the row that is being read. */
  const problems: Problem[] = [];
  const tallyRow = (): void => {
    for (const problem of problems.splice(0)) faults.add(problem);
  };
  const at = (line: number, value?: unknown): Source => ({ file, value, lineOf: () => line });
  const add = ({ line, message, remedy }: SyntaxProblem): void =>
    reportTo(problems, at(line)).error([], message, remedy);
  const { driver } = scope.arms[0].team;
  const takesJson = driver.kind === "graph" && driver.inputSchema !== undefined;
  let header: string[] | undefined;
  let count = 0;
  try {
    for await (const row of readRows(file)) {
      const { line } = row;
      const report = reportTo(problems, at(line));
      tallyRow();
      if (faults.kinds >= MAX_KINDS_OF_FAULT)
        throw new SyntaxProblem(line, "There are too many faults to go on.", "Mend those.");
      if ("cells" in row && !header) {
        header = parseHeader(row.cells, report);
        // Every row would be blamed for the header's fault.
        if (problems.length > 0) break;
        continue;
      }
      if (++count > MAX_CASES) throw new SyntaxProblem(line, "There are more than 100,000 cases.", "Split the file.");
      if ("fault" in row) {
        add(row.fault);
        continue;
      }
      const value = "cells" in row ? rowToCase(header ?? [], row.cells, takesJson, report) : row.value;
      const excess = isRecord(value) ? findExcess(value) : "is not a JSON object";
      if (excess) report.error([], `The case ${excess}.`, 'Write it like {"input": "...", "expected": "..."}.');
      const written = excess ? undefined : validate(caseSchema, at(line, value), problems)?.value;
      if (!written || problems.length > 0) continue;
      const one = parseCase(written, line, scope, report);
      await checkCase(one, scope, report);
      if (problems.length + faults.kinds === 0) yield one;
    }
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
    add(error);
  }
  if (count + problems.length === 0) add(new SyntaxProblem(1, "The dataset has no case.", "Add a row for each."));
  tallyRow();
  refuseErrors(faults.list());
}
