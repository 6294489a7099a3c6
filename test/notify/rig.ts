import { onTestFinished } from "vitest";
import { startMail } from "../../examples/services/mail.mjs";
import { openWorker } from "../../src/engine/open.ts";
import { createDeliveryHandler } from "../../src/service/notifications/deliver.ts";
import { createOperator } from "../../src/service/principal.ts";
import { openService } from "../../src/service/service.ts";

export const MAIL = { type: "email", url_env: "SMTP_URL", from: "Dept <dept@example.com>" };
export const EVERYTHING = ["pending", "failed", "stopped", "degraded", "missed", "budget"];
export const PUBLIC_URL = "https://dept.example.com/ops";

export async function startMailServer(options = {}) {
  const mail = await startMail({ onMessage: () => {}, ...options });
  onTestFinished(mail.stop);
  return mail;
}

/** What dept.yaml needs so that ops hears of everything. */
export const notifying = (channel = {}, more = {}) => ({
  channels: { mail: { ...MAIL, ...channel } },
  notify: [{ on: EVERYTHING, channel: "mail", to: "ops@example.com" }],
  server: { public_url: PUBLIC_URL },
  ...more,
});

/** The operations of the command line, in this process. */
export async function openOperator({ dir }, env) {
  const service = await openService({ dir, env }, () => {});
  onTestFinished(() => service.close());
  return service.as(createOperator("cli"));
}

export const refusal = (responseCode, text) => Object.assign(new Error(text), { responseCode });

/** For a test that does the queue's jobs itself, one at a time. */
export async function openQueue({ dir }, env) {
  const worker = await openWorker({ dir, env });
  onTestFinished(() => worker.store.jobs.stop().then(() => worker.close()));
  const takeJob = async () => (await worker.store.jobs.take("notify", 1, []))[0];
  return { worker, handler: createDeliveryHandler(worker, {}), takeJob };
}
