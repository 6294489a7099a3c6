import type { Ask, Decision, TaskEventBody } from "../journal/events.ts";
import type { Intent } from "../policy/gates/intent.ts";
import { type Blocked, passGates, releaseIntent } from "../policy/gates/pass.ts";
import { waitForPerson } from "../policy/pendings.ts";
import { record, type Task } from "../policy/task.ts";

/** Something was sent, and nobody knows what became of it. */
export interface UnknownOutcome extends Pick<Ask, "tool" | "arguments" | "request"> {
  /** Names the try, so that a decision holds for it alone. */
  subject: string;
  /** Why the outcome is unknown. */
  rule: string;
}

/**
 * Anything that acts outside the run: a tool's call, a message to a remote agent, a coding agent's turn. It says where
 * it stands by the journal, so a new process goes on where a dead one stopped. A method that gives a result ends it.
 */
export interface SideEffect<Result> {
  intent(): Intent;
  findUnknownOutcome(): UnknownOutcome | undefined;
  /** Whether the next step would send something that the gates have not let through. */
  needsGates(): boolean;
  /** Sends, or follows what was sent. It must `commit` its intent first. */
  step(): Promise<Result | undefined>;
  /** The gates have held it back. */
  onBlocked(held: Blocked): Promise<Result>;
  /** A person has said what became of the try that was in doubt. */
  onDecision(decision: Decision): Promise<Result | undefined>;
}

export const CONFIRMED_DONE = "The answer was lost, but a person confirmed that this was done.";

/** Resolves when the intent is on disk. Only then may anything be sent. */
export function commitIntent(task: Task, intent: TaskEventBody): Promise<void> {
  record(task, intent);
  return task.run.journal.durable();
}

/** It is waited for even in a task that has been stopped. */
async function askAboutOutcome<Result>(
  effect: SideEffect<Result>,
  { subject, ...doubt }: UnknownOutcome,
): Promise<Result | undefined> {
  const intent = effect.intent();
  const decision = await waitForPerson(intent.task, intent.call, subject, { kind: "outcome_unknown", ...doubt });
  if (decision.verdict === "failed") await releaseIntent(intent);
  return effect.onDecision(decision);
}

/**
 * The one way in which anything acts on the outside: through the gates, intent on disk, send, outcome on disk. What may
 * have happened is never sent again or reported as an error, which would invite a repeat. A person says what became of it.
 */
export async function runEffect<Result>(effect: SideEffect<Result>): Promise<Result> {
  for (;;) {
    const doubt = effect.findUnknownOutcome();
    const held = !doubt && effect.needsGates() ? await passGates(effect.intent()) : undefined;
    if (held) return effect.onBlocked(held);
    const result = await (doubt ? askAboutOutcome(effect, doubt) : effect.step());
    if (result !== undefined) return result;
  }
}
