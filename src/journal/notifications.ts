import type { Outcome } from "./values.ts";

/** Where a message goes. */
export interface Destination {
  /** A name in `channels`. */
  channel: string;
  /** In that channel's own terms: `#approvals`, a Slack id or an email address. */
  to: string;
  /** The conversation there that it belongs in, such as the `ts` of a Slack thread. */
  thread?: string;
}

/** A trigger that started no run when it should have. */
export interface Missed {
  kind: "missed";
  trigger: string;
  /** The team that it runs, unless its file has errors. */
  team?: string;
  /** When it was due, in ISO 8601. */
  at: string;
  /** In Dept's own words. It must not quote a payload, which no rail has read. */
  cause: string;
  /** How many occurrences this stands for. Default 1. */
  count?: number;
}

interface AboutRun {
  run: { id: string; team: string; caller?: string };
  /** The hash of its pinned definitions, whose rails say what may be shown. */
  definition: string;
}

/** What is kept of something that people are to be told of. It is part of the stored format. */
export type Notice =
  | Missed
  | ({ kind: "pending"; pending: string; passed_rails?: boolean } & AboutRun)
  | ({ kind: "failed" | "stopped" | "degraded"; outcome: Pick<Outcome, "reason" | "gaps"> } & AboutRun)
  /** With no outcome, the run waits for a person. */
  | ({ kind: "reply"; outcome?: Outcome } & AboutRun)
  | { kind: "budget"; level: "nearly_spent" | "spent"; caller?: string; day: string; limit_usd: number };

/** A notification with this is saved only if so much of the pool has been spent, and is saved with the amount. */
export interface Threshold {
  pool: string;
  usd: number;
}

/** One notice for one destination, as the columns of its row. */
export interface NewNotification {
  /** The same notice for the same destination always has the same, so it is saved once. */
  id: string;
  channel: string;
  recipient: string;
  /** Empty when it is for no thread. */
  thread: string;
  run: string | null;
  pending: string | null;
  /** Its notice. */
  json: string;
  /** Set when it can never be sent. It is then saved as failed. */
  error: string | null;
  threshold?: Threshold;
}

export const NOTIFICATION_STATUSES = ["waiting", "sent", "failed"] as const;
export type NotificationStatus = (typeof NOTIFICATION_STATUSES)[number];
