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
  /** The team that it runs. */
  team: string;
  /** When it was due, in ISO 8601. */
  at: string;
  /** In Dept's own words. It must not quote a payload, which no rail has read. */
  cause: string;
  /** How many occurrences this stands for. Default 1. */
  count?: number;
}
