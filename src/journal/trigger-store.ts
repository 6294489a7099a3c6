/** `ignored` is an event that the trigger's `when` left out. A `queued` occurrence waits for its turn. */
export const FIRING_OUTCOMES = ["queued", "started", "ignored", "skipped", "refused"] as const;

/** What became of one occurrence, delivery or message. */
export interface Firing {
  /** A hash that includes the trigger's slug. Its run has the same key. */
  key: string;
  source: "schedule" | "webhook" | "chat" | "manual";
  /** For an occurrence, the time that it was due. */
  at: number;
  outcome: (typeof FIRING_OUTCOMES)[number];
  /** Why it started no run: `paused`, `overlap`, `downtime`, `edited`, `removed`, `own_post`, `loop`, or an error's code. */
  reason: string | null;
  note: string | null;
  run: string | null;
}

/** Where a schedule stands. */
export interface Timing {
  /** The expression, then any zone that the files give. A change of it is an edit. */
  schedule: string | null;
  /** The zone in use. It is kept, so that machines in different zones agree. */
  timezone: string | null;
  /** The first occurrence that is not yet on record. */
  next_at: number | null;
  /** When its job is due. */
  wake_at: number | null;
}

export interface TriggerState extends Timing {
  slug: string;
  /** Counts the changes of its timing, so that two servers never both make one. */
  revision: number;
  paused_by: string | null;
}
