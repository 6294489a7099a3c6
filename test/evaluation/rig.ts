import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { evaluate } from "../../src/quality/evaluation/evaluate.ts";
import { prepareEvaluation } from "../../src/quality/evaluation/prepare.ts";
import { readCases } from "../../src/quality/evaluation/read.ts";
import { setUp, writeFiles } from "../rig/project.ts";

export const jsonLines = (cases) => cases.map((one) => JSON.stringify(one)).join("\n");
export const numbered = (length, make) => Array.from({ length }, (_, index) => make(index));
/** The judge's scripted reply. The model server knows the judge as "impartial". */
export const verdict = (pass, reason = "Because.") => JSON.stringify({ reason, pass });

/** `setUp`, with ways to evaluate in this process. A dataset is text, bytes, or a list of cases. */
export async function setUpEvaluation(definitions) {
  const project = await setUp(definitions);
  const { dir } = project;
  const worker = await openWorker({ dir, env: definitions.env ?? {} });
  onTestFinished(() => worker.close());
  const write = (dataset) => {
    writeFiles(dir, { cases: Array.isArray(dataset) ? jsonLines(dataset) : dataset });
    return join(dir, "cases");
  };
  const resume = async (id, session) => {
    const report = await evaluate(worker, id, session);
    const { cases } = await readCases(dir, id, { limit: 200 });
    return { report, cases, attempts: cases.flatMap(({ attempts }) => attempts) };
  };
  const run = async (dataset, { concurrency, ...request } = {}) => {
    const name = definitions.team ? "team" : Object.keys(definitions.replies ?? {})[0];
    const id = await prepareEvaluation(worker, { name, writes: "stubbed", dataset: write(dataset), ...request });
    return resume(id, { concurrency });
  };
  /** Each fault, as "<line>: <message>". */
  const faultsIn = (dataset, request) =>
    run(dataset, request).then(
      () => [],
      (error) => error.problems.map(({ line, message }) => `${line}: ${message}`),
    );
  return { ...project, worker, write, evaluate: run, resume, faultsIn };
}
