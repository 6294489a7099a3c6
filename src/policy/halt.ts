import type { EndStatus, Reason } from "../journal/events.ts";

/** Ends a task without an answer. `runTask` catches it and records the outcome. */
export class Halt extends Error {
  readonly status: Exclude<EndStatus, "completed">;
  readonly reason: Reason;

  constructor(status: EndStatus, reason: Reason) {
    super(reason.message);
    this.status = status === "completed" ? "failed" : status;
    this.reason = reason;
  }
}

/** The code of a reason when a person has canceled one task, and not the run. */
export const TASK_CANCELED = "task_canceled";

export function canceledAlone(member: string): Halt {
  return new Halt("canceled", { code: TASK_CANCELED, member, message: `A person canceled the task of ${member}.` });
}

/** Unwinds a run's code and ends nothing: the journal holds all that is needed to go on. */
export class Detach extends Error {}

export function failure(code: string, member: string, message: string): Halt {
  return new Halt("failed", { code, member, message });
}

/** Settles as the promise does, or rejects with the signal's reason as soon as it aborts. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Rejects with the signal's own reason, where Node's timers would wrap it. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await unlessAborted(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Doubles from half a second, with jitter so that callers do not return together. */
export function backoffMs(failures: number): number {
  return Math.min(8000, 500 * 2 ** (failures - 1)) * (0.75 + Math.random() / 2);
}
