import { createHmac } from "node:crypto";
import { DeptError } from "../definitions/errors.ts";
import { sha256 } from "../definitions/pin.ts";
import type { JournalEvent, RunStarted } from "../journal/events.ts";
import type { Project } from "../runtime/project.ts";
import { contextNameOf } from "../runtime/service/caller-view.ts";
import type { Composer } from "../runtime/service/courier.ts";
import type { Worker } from "../runtime/worker.ts";

const BASE64_MARK = "whsec_";

/** As the Standard Webhooks specification has it, so that its libraries can verify. */
function signatureOf(secret: string, signed: string): string {
  const key = secret.startsWith(BASE64_MARK) ? Buffer.from(secret.slice(BASE64_MARK.length), "base64") : secret;
  return `v1,${createHmac("sha256", key).update(signed).digest("base64")}`;
}

function newsIn(event: JournalEvent): object | undefined {
  if (event.type === "pending.opened") return { pending: event.pending };
  if (event.type !== "run.ended") return undefined;
  const { status, output, degraded = false, reason = null, files = [] } = event.outcome;
  return { status, degraded, output, partial: output !== null && status !== "completed", files, reason };
}

function secretIn(project: Project, variable: string): string {
  const secret = project.secrets().get(variable);
  if (secret) return secret;
  const remedy = "Put a long random value in the environment or in .env, and give the receiver the same.";
  throw new DeptError("usage", `${variable} is not set, so a webhook cannot be signed.\n${remedy}`);
}

export function requireWebhookSecrets({ project }: Worker): void {
  for (const { secret_env } of project.catalog.project.value.webhooks ?? []) secretIn(project, secret_env);
}

/** A webhook that has left dept.yaml hears no more. */
export function webhookComposer(worker: Worker): Composer {
  return async ({ run, id: subscriber }, event) => {
    const { project, store } = worker;
    const webhook = project.catalog.project.value.webhooks?.find(({ url }) => sha256(url) === subscriber);
    const news = newsIn(event);
    if (!webhook || !news) return undefined;
    const { name, context_id, caller = null, vars } = (await store.read(run, 0, 1))[0] as RunStarted;
    const data = {
      run_id: run,
      name,
      caller,
      context_id: caller ? contextNameOf(context_id) : context_id,
      vars,
      ...news,
    };
    const body = JSON.stringify({ type: event.type, timestamp: new Date(event.at).toISOString(), data });
    const [id, now] = [`${run}_${event.id}`, String(Math.floor(Date.now() / 1000))];
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": now,
      "webhook-signature": signatureOf(secretIn(project, webhook.secret_env), `${id}.${now}.${body}`),
    };
    return { method: "POST", url: webhook.url, headers, body };
  };
}
