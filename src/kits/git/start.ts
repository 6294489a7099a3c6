import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Commit } from "../../journal/events.ts";
import { type Checkout, hashKey } from "./checkout.ts";

/** How the repository stood when a task began. It is written before the task's brief, and lasts as the checkout does. */
export interface Start {
  /** What the task has to differ from to count as a change. */
  commit: string;
  /** Where its diff starts. */
  base: string;
  defaultBranch: string;
  /** The work that it was given, to review or to go on with. */
  handed?: Commit;
}

function getStartFile({ gitDir, task: { run, state } }: Checkout): string {
  return join(gitDir, "dept", `${hashKey(run.state.start.run_id, state.origin.task)}.json`);
}

export function saveStart(checkout: Checkout, start: Start): void {
  const file = getStartFile(checkout);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(start), { flush: true });
}

export function findStart(checkout: Checkout): Start | undefined {
  const file = getStartFile(checkout);
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Start) : undefined;
}

export function requireStart(checkout: Checkout): Start {
  return findStart(checkout) ?? checkout.refuseAsGone();
}
