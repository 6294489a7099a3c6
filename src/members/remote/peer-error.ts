import type { SignInNeeded } from "../../net/token-errors.ts";

export interface Circumstances {
  /** The request may have had its effect. */
  isOutcomeUnknown?: boolean;
  /** The same request may do better later. */
  isRetryable?: boolean;
  /** It is transient, and no work was begun, so even a write can be sent again. */
  isUntouched?: boolean;
  /** The peer does not know the task. */
  isGone?: boolean;
  retryAfterMs?: number;
  /** Of an HTTP answer that was not a success. */
  status?: number;
  /** It was not sent, or not read, and a person can get the token that it lacked. */
  signIn?: SignInNeeded;
}

/** A request to a peer that gave no usable answer. The message may hold the peer's own words, with secrets masked. */
export class PeerError extends Error {
  readonly circumstances: Circumstances;

  constructor(message: string, circumstances: Circumstances = {}) {
    super(message);
    this.circumstances = circumstances;
  }
}
