import type { Transport } from "@modelcontextprotocol/client";
import { MAX_MESSAGE_VALUES } from "../../base/json-count.ts";
import type { SignInNeeded } from "../../net/token-errors.ts";

/** The most that a server may send for one answer, with whatever comes before it. */
export const MAX_ANSWER_BYTES = 16 * 2 ** 20;

interface Traits {
  /** The request may have been acted on, and no answer came that says so. */
  isLost?: boolean;
  /** Another try may go better. */
  isRetryable?: boolean;
  /** How long the server asked to be left before that try. */
  waitMs?: number;
  /** The request was not sent, or was turned away before any tool ran. */
  hadNoEffect?: boolean;
  /** The server has forgotten the session. */
  isStale?: boolean;
  /** The connection is as good as before. */
  isAnswer?: boolean;
  /** The server did not take its key, or there was none to send. With `signIn`, a person can get one. */
  unauthorized?: boolean;
  signIn?: SignInNeeded;
}

/** Why a request has no result. The message follows the server's name, as in "exited with status 1". */
export class McpFault extends Error {
  readonly traits: Traits;

  constructor(message: string, traits: Traits = {}) {
    super(message);
    this.traits = traits;
  }
}

export function tooMuch(): McpFault {
  return new McpFault(`sent more than ${MAX_ANSWER_BYTES / 2 ** 20} MiB for one answer`, { isLost: true });
}

export function tooCrowded(): McpFault {
  return new McpFault(`sent more than ${MAX_MESSAGE_VALUES} values for one answer`, { isLost: true });
}

/** The way to one process or one session. */
export interface McpLink extends Transport {
  /** Why it closed, when Dept did not ask for that. */
  fault?: McpFault;
  /** The end of what a program wrote to stderr, masked. */
  stderr?(): string;
  /** Never rejects, and takes at most about a second. */
  end(): Promise<void>;
}

/** Waits for the promise to settle in either way, but no longer than this. */
export async function atMost(ms: number, promise: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([promise.catch(() => {}), new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  clearTimeout(timer);
}
