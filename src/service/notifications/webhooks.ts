import { createHmac } from "node:crypto";
import { refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import type { JournalEvent } from "../../journal/events.ts";
import { readStart } from "../../policy/ledger.ts";
import { toContextName } from "../caller-view.ts";
import type { Composer } from "./outbox.ts";

const SECRET = /^whsec_((?:[A-Za-z\d+/]{4}){8,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?)$/;

/** As the Standard Webhooks specification has it, so that its libraries can verify. */
function sign(key: Buffer, signed: string): string {
  return `v1,${createHmac("sha256", key).update(signed).digest("base64")}`;
}

function describeEvent(event: JournalEvent): object | undefined {
  if (event.type === "pending.opened") return { pending: event.pending };
  if (event.type !== "run.ended") return undefined;
  const { status, output, degraded = false, gaps, reason = null, files = [] } = event.outcome;
  return { status, degraded, gaps, output, partial: output !== null && status !== "completed", files, reason };
}

/** Only the specification's form is taken, since libraries differ on how they read any other. */
function readKey(project: Project, variable: string): Buffer {
  const secret = project.secrets().get(variable);
  const base64 = SECRET.exec(secret ?? "")?.[1];
  if (base64) return Buffer.from(base64, "base64");
  const cause = secret ? "is not whsec_ and then at least 24 bytes in base64" : "is not set";
  const remedy = 'Set it to what `echo "whsec_$(openssl rand -base64 32)"` prints, and give the receiver the same.';
  refuse(`${variable} ${cause}, so a webhook cannot be signed.`, remedy);
}

export function requireWebhookSecrets({ project }: Worker): void {
  for (const { secret_env } of project.catalog.project.value.webhooks ?? []) readKey(project, secret_env);
}

/** A webhook that has left dept.yaml hears no more. */
export function createWebhookComposer(worker: Worker): Composer {
  return async ({ run, id: subscriber }, event) => {
    const { project, store } = worker;
    const webhook = project.catalog.project.value.webhooks?.find(({ url }) => sha256(url) === subscriber);
    const details = describeEvent(event);
    if (!webhook || !details) return undefined;
    const { name, context_id: context, caller = null, vars } = await readStart(store, run);
    const data = { run_id: run, name, caller, context_id: caller ? toContextName(context) : context, vars, ...details };
    const body = JSON.stringify({ type: event.type, timestamp: new Date(event.at).toISOString(), data });
    const id = `${run}_${event.id}`;
    const now = String(Math.floor(Date.now() / 1000));
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": now,
      "webhook-signature": sign(readKey(project, webhook.secret_env), `${id}.${now}.${body}`),
    };
    return { method: "POST", url: webhook.url, headers, body };
  };
}
