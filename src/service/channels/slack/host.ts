import type { Logger } from "pino";
import type { Choice } from "../../../engine/decide.ts";
import type { Worker } from "../../../engine/worker.ts";
import type { PendingItem } from "../channel.ts";
import type { CallSlack, SlackContext } from "./client.ts";

/** What Slack's clicks and messages need of the process that receives them. */
export interface SlackHost {
  worker: Worker;
  log: Logger;
  /** Aborts when the process stops. */
  signal: AbortSignal;
  /** As a notification would show it now. */
  readPending(id: string): Promise<PendingItem | undefined>;
  /** The service's own operations, as a person whom Slack vouches for. */
  actAs(person: string): {
    requireDecider(id: string): Promise<void>;
    decide(id: string, choice: Choice): Promise<unknown>;
  };
}

/** One payload's channel, as the files define it now. */
export interface Reception extends SlackHost {
  context: SlackContext;
  call: CallSlack;
}
