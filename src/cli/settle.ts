import type { Command } from "commander";
import { DeptError } from "../base/errors.ts";
import type { Run } from "../engine/handle.ts";
import type { OperatorClient } from "../service/service.ts";
import { EXIT } from "./exit-codes.ts";
import { follow } from "./follow.ts";
import { type Invocation, withService } from "./invocation.ts";
import { note, printJson, warn } from "./output.ts";
import { report } from "./views/report.ts";

/** What a person has decided about a pending, or about one task of a run. */
export interface Settlement {
  id: string;
  run: string;
  record(): Promise<Run>;
}

/** Shows what each run does next. `after` has the last event of each from before the decisions. */
async function showRuns(invocation: Invocation, runs: Run[], after: Map<string, number>, quiet?: boolean) {
  const { json } = invocation;
  if (json && runs.length > 1) {
    for (const run of runs) warn(run.warnings);
    return printJson({ runs: await Promise.all(runs.map((run) => (run.isLocal ? run.result() : run.snapshot()))) });
  }
  for (const run of runs) {
    if (!run.isLocal) {
      warn(run.warnings);
      report(await run.snapshot(), { json, quiet });
      continue;
    }
    const code = await follow(invocation, run, { quiet, after: after.get(run.id) });
    if (code !== EXIT.canceled && code !== EXIT.terminated) continue;
    process.exitCode = code;
    return;
  }
}

/**
 * Exits 0 once the decisions are recorded, however the runs then fare, unless one is canceled or interrupted. `plan` refuses
 * what it can before anything is recorded. A decision that fails after that does not hold up the others.
 */
export function settle(command: Command, plan: (operator: OperatorClient) => Promise<Settlement[]>) {
  return withService(command, async (invocation) => {
    const { service, operator, json } = invocation;
    const { quiet } = command.opts<{ quiet?: boolean }>();
    const settlements = await plan(operator);
    const after = new Map<string, number>();
    for (const id of new Set(settlements.map(({ run }) => run))) {
      after.set(id, (await (await operator.runs.get(id)).snapshot()).last_event_id);
    }
    const runs = new Map<string, Run>();
    const failures: DeptError[] = [];
    for (const { id, run, record } of settlements) {
      try {
        runs.set(run, await record());
        if (!quiet) note(`Recorded for ${id}.`);
      } catch (error) {
        if (!(error instanceof DeptError)) throw error;
        failures.push(error);
      }
    }
    const [failure, ...others] = failures;
    warn(others.map(({ message }) => message));
    // With --json the error is all that is printed.
    if (!(failure && json)) await showRuns(invocation, [...runs.values()], after, quiet);
    if (!failure || process.exitCode) return;
    // A decision that came too late has woken its run, which now follows its rule for an expiry.
    await service.idle();
    throw failure;
  });
}

/** For what a person says to one task of a run. */
export function settleTask(
  command: Command,
  start: string,
  task: string,
  record: (operator: OperatorClient, run: string) => Promise<Run>,
) {
  return settle(command, async (operator) => {
    const run = await operator.runs.expandId(start);
    return [{ id: task, run, record: () => record(operator, run) }];
  });
}
