import { STORE_MS, startWork, type WorkOptions } from "../service/background.ts";
import { Outbox, type OutboxLog } from "../service/outbox.ts";
import { pushComposer } from "./a2a/push.ts";
import type { Site } from "./site.ts";
import { webhookComposer } from "./webhooks.ts";

const RATES_MS = 60_000;

/** Starts all that a server does unasked. Gives the function that ends it. */
export function startChores({ worker, log, rates }: Site, options: WorkOptions): () => Promise<void> {
  const failed: OutboxLog["failed"] = ({ run, kind }, error, isGivenUp) =>
    log[isGivenUp ? "error" : "warn"]({ run, kind, error }, isGivenUp ? "delivery given up" : "delivery failed");
  const couriers = [
    new Outbox(worker, "webhook", webhookComposer(worker), { failed }),
    new Outbox(worker, "a2a", pushComposer(worker), { failed }),
  ];
  const chores = startWork(worker, log, options);
  for (const courier of couriers) chores.every(STORE_MS, "deliver news", () => courier.round());
  chores.every(RATES_MS, "forget idle callers", () => rates.forgetIdle());
  return async () => {
    await Promise.all([chores.stop(), ...couriers.map((courier) => courier.stop())]);
  };
}
