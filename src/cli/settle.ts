import type { Command } from "commander";
import { DeptError } from "../base/errors.ts";
import type { Run } from "../engine/handle.ts";
import type { OperatorClient } from "../service/service.ts";
import { EXIT } from "./exit-codes.ts";
import { follow } from "./follow.ts";
import { withService } from "./invocation.ts";
import { note, warn } from "./output.ts";
import { report } from "./views/report.ts";

/** What a person has decided about: a pending, or one task of a run. */
type Subject = { id: string; run?: string };

/** Exits 0 once the decision is recorded, however the run then fares, unless it is canceled or interrupted. */
export function settle(command: Command, subject: Subject, decide: (operator: OperatorClient) => Promise<Run>) {
  return withService(command, async (invocation) => {
    const { service, operator, json } = invocation;
    const { quiet } = command.opts<{ quiet?: boolean }>();
    const runId = subject.run ?? (await operator.pendings.listAll()).find(({ id }) => id === subject.id)?.run_id;
    const after = runId === undefined ? undefined : (await (await operator.runs.get(runId)).snapshot()).last_event_id;
    const run = await decide(operator).catch(async (error) => {
      // A decision that came too late has woken its run, which now follows its rule for an expiry.
      if (error instanceof DeptError && error.code === "conflict") await service.idle();
      throw error;
    });
    if (!quiet) note(`Recorded for ${subject.id}.`);
    if (!run.isLocal) {
      warn(run.warnings);
      return report(await run.snapshot(), { json, quiet });
    }
    const code = await follow(invocation, run, { quiet, after });
    if (code === EXIT.canceled || code === EXIT.terminated) process.exitCode = code;
  });
}
