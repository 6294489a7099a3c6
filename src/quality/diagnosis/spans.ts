import type { JournalEvent, ModelFailed } from "../../journal/events.ts";

export type Use = "models" | "tools" | "retries" | "people";

/** One request, call or wait. */
export interface Span {
  task: string;
  member: string;
  use: Use;
  /** The model or the tool. */
  name: string;
  /** Its share of the run's time. */
  ms: number;
}

/**
 * Spans that are open together share the time equally. `#each` is what one that had always been open would have had,
 * so a span's share is one subtraction, however many are open.
 */
class SharedClock {
  readonly #open = new Map<string, { span: Span; from: number }>();
  #each = 0;

  /** False when no span is open to take it. */
  pass(ms: number): boolean {
    if (this.#open.size > 0) this.#each += ms / this.#open.size;
    return this.#open.size > 0;
  }

  open(key: string, span: Span): void {
    this.close(key, { use: "retries" });
    this.#open.set(key, { span, from: this.#each });
  }

  close(key: string, changes?: Partial<Span>): void {
    const open = this.#open.get(key);
    if (open) Object.assign(open.span, { ms: this.#each - open.from }, changes);
    this.#open.delete(key);
  }

  closeAll(): void {
    for (const key of this.#open.keys()) this.close(key);
  }
}

/** The end of a lost request is recorded after the restart, so its time is mostly downtime and is nobody's. */
function classifyFailure({ next }: ModelFailed): Partial<Span> {
  return next === "end" ? {} : next === "lost" ? { ms: 0 } : { use: "retries" };
}

/**
 * All that took time, up to the last event. No moment is counted twice: waiting for a person counts only while
 * nothing is at work, and a caller is not charged for waiting on its callees. An ended run's clock stands still.
 */
export function buildSpans(events: readonly JournalEvent[]): { spans: Span[]; totalMs: number } {
  const work = new SharedClock();
  const people = new SharedClock();
  const spans: Span[] = [];
  let totalMs = 0;
  let now = 0;
  let hasEnded = true;
  for (const event of events) {
    // The clocks of two machines may disagree.
    const ms = hasEnded ? 0 : Math.max(0, event.at - now);
    now = Math.max(now, event.at);
    hasEnded = event.type === "run.ended";
    totalMs += ms;
    if (!work.pass(ms)) people.pass(ms);
    if (event.type === "run.waiting" || hasEnded) work.closeAll();
    if (hasEnded) people.closeAll();
    if (event.task === null) continue;

    const { task, member } = event;
    const begin = (clock: SharedClock, key: string, use: Use, name: string): void => {
      const span = { task, member, use, name, ms: 0 };
      spans.push(span);
      clock.open(key, span);
    };
    const pause = `pause ${task}`;
    switch (event.type) {
      case "model.waiting":
        begin(work, pause, "retries", event.model);
        break;
      case "model.requested":
        work.close(pause);
        begin(work, `model ${event.message}`, "models", event.model);
        break;
      case "model.replied":
        work.close(`model ${event.message}`);
        break;
      case "model.failed":
        work.close(`model ${event.message}`, classifyFailure(event));
        break;
      case "tool.started":
        // Dept's own tools take no time, or wait for a callee or a person.
        if (event.effect !== "none") begin(work, `tool ${event.call}`, "tools", event.tool);
        break;
      case "tool.ended":
        work.close(`tool ${event.call}`);
        break;
      case "pending.opened":
        work.close(`tool ${event.call}`);
        begin(people, event.pending.id, "people", event.pending.tool);
        break;
      case "pending.closed":
        people.close(event.pending_id);
        break;
      case "task.ended":
        work.close(pause);
        break;
    }
  }
  work.closeAll();
  people.closeAll();
  return { spans, totalMs };
}
