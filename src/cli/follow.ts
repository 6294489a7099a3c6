import type { Dept } from "../runtime/open.ts";
import type { RunResult } from "../runtime/result.ts";
import type { Run } from "../runtime/run.ts";
import { EXIT } from "./exit-codes.ts";
import { note } from "./output.ts";
import { plainView } from "./views/plain.ts";

export interface FollowOptions {
  json?: boolean;
  quiet?: boolean;
  /** Shows only the events after this one. */
  after?: number;
}

const TERMINATED = 143;

/** Ctrl-C cancels the run, and a second one leaves at once. SIGTERM leaves the run for `dept resume`. */
function handleSignals(dept: Dept, run: Run): () => void {
  let isCanceling = false;
  const cancel = (): void => {
    if (isCanceling) process.exit(EXIT.canceled);
    isCanceling = true;
    // Whatever makes the cancel fail also ends the wait for the result, which reports it.
    run.cancel().catch(() => {});
  };
  const handOver = async (): Promise<void> => {
    await dept.close();
    note(`Interrupted. Go on with \`dept resume ${run.id}\`.`);
    process.exit(TERMINATED);
  };
  process.on("SIGINT", cancel).once("SIGTERM", handOver);
  return () => void process.off("SIGINT", cancel).off("SIGTERM", handOver);
}

/** Shows the run until it ends or can only wait. */
export async function follow(dept: Dept, run: Run, { quiet, after }: FollowOptions): Promise<RunResult> {
  for (const warning of run.warnings) note(`warning: ${warning}`);
  const restoreSignals = handleSignals(dept, run);
  const show = async (): Promise<void> => {
    const view = plainView();
    note(`Run ${run.id}`);
    for await (const event of run.events({ after })) view(event);
  };
  try {
    const [result] = await Promise.all([run.result(), quiet || show()]);
    return result;
  } finally {
    restoreSignals();
  }
}
