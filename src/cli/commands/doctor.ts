import { type Command, InvalidArgumentError } from "commander";
import { findFaults } from "../../quality/doctor/types.ts";
import { EXIT } from "../exit-codes.ts";
import { withService } from "../invocation.ts";
import { parseCount } from "../options.ts";
import { note, printResult } from "../output.ts";

interface Flags {
  model?: string;
  timeout: number;
}

const DEFAULT_TIMEOUT_SECS = 45;
const MAX_TIMEOUT_SECS = 3600;

function parseTimeout(text: string): number {
  if (parseCount(text) > MAX_TIMEOUT_SECS) throw new InvalidArgumentError(`Give at most ${MAX_TIMEOUT_SECS}.`);
  return parseCount(text);
}

/** Either signal cancels the calls, so that none is left in the store for a worker to make later. */
function cancelOnSignals(): AbortSignal {
  const canceling = new AbortController();
  const cancel = (exitCode: number): void => {
    process.exitCode = exitCode;
    canceling.abort();
  };
  process.on("SIGINT", () => cancel(EXIT.canceled)).on("SIGTERM", () => cancel(EXIT.terminated));
  return canceling.signal;
}

async function act(name: string | undefined, { model, timeout }: Flags, command: Command): Promise<void> {
  const { describeDoctorReport, describeSpending } = await import("../views/doctor.ts");
  await withService(command, async ({ operator, json }) => {
    const plan = await operator.quality.planDoctor({ name, model });
    note(describeSpending(plan));
    const report = await operator.quality.runDoctor(plan, { timeoutSecs: timeout, signal: cancelOnSignals() });
    printResult(json, report, `\n${describeDoctorReport(report)}`);
    const faults = [...report.problems, ...report.models.flatMap(findFaults)];
    const isStopped = faults.every((fault) => fault === "stopped");
    process.exitCode ??= report.ok ? EXIT.completed : isStopped ? EXIT.stopped : EXIT.failed;
  });
}

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("make one small real call to each model, and say what works")
    .argument("[name]", "only the models of this agent or department")
    .option("--model <provider/model>", "only this model")
    .option("--timeout <secs>", "how long to wait for each reply", parseTimeout, DEFAULT_TIMEOUT_SECS)
    .action(act);
}
