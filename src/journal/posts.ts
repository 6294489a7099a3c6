/** What a run that a webhook started keeps of its delivery, so that the echo of its own writes can be recognised. */
export interface Trail {
  /** How many deliveries in a row, up to this one, looked like the echo of a write. */
  echoes: number;
  /** The lines of text in the delivery, hashed with the webhook's secret, since a rail may have redacted them. */
  heard: string[];
}

/** A write to the outside by such a run. Its lines and values are hashes. */
export interface Post extends Trail {
  run: string;
  team: string;
  at: number;
  /** The lines of one of its messages. Empty for a write such as a label or a status. */
  text: string[];
  /** No person would write the same message by chance. */
  isDistinctive: boolean;
  /** The lines of all its arguments. */
  values: string[];
  /** The numbers and ids among those, and in its URL. */
  ids: string[];
  /** The lines of the request's body, to which a template may have added. */
  sent: string[];
}

/** How long a post, or the hash of a body that has no id, is remembered. */
export const RECENT_MS = 3_600_000;
