import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { listSecretVariables, type Webhook } from "../../definitions/schemas/webhook.ts";
import type { Project } from "../../engine/project.ts";
import { describeWebhookSource } from "../../engine/trigger-request.ts";
import type { Worker } from "../../engine/worker.ts";
import { type Fired, fireTrigger } from "./fire.ts";
import { traceDelivery } from "./loops.ts";
import { parsePayload } from "./payload.ts";
import type { Handshake } from "./signatures/scheme.ts";
import { decodeSecrets, readSignedBody, SCHEMES } from "./signatures/verify.ts";

const CREDENTIAL_HEADER = /authorization|cookie|signature|token|secret|api-?key|hmac/;

export interface Delivery {
  headers: Headers;
  /** It is not called for a request that the headers rule out. */
  readBody(): Promise<Uint8Array>;
}

export type Receipt = { handshake: Handshake } | Omit<Fired, "handle">;

/** Anyone may ask, so no error quotes a file or names another trigger. */
function findWebhook({ catalog }: Project, slug: string): { team: string; webhook: Webhook } {
  const trigger = catalog.triggers.get(slug)?.value;
  if (trigger?.webhook) return { team: trigger.run, webhook: trigger.webhook };
  if (trigger || !catalog.triggerFiles.has(slug)) {
    throw new DeptError("not_found", "There is no such webhook.", "Its address is /hooks/<slug> of a trigger's file.");
  }
  throw new DeptError("unavailable", "This trigger's file has errors.", "See the server's log, or run `dept check`.");
}

export function readKeys(project: Project, webhook: Webhook): Buffer[] {
  const values = listSecretVariables(webhook).map((name) => project.getSigningSecret(name));
  return decodeSecrets(webhook, values);
}

/** Throws for the webhooks that can take no delivery. */
export function requireSigningSecrets({ project }: Worker): void {
  const faults = [...project.catalog.triggers.values()].flatMap(({ file, value: { webhook } }) => {
    if (!webhook || readKeys(project, webhook).length > 0) return [];
    const form = webhook.verify === "standard" ? ", or is not whsec_ and then base64" : "";
    return `${listSecretVariables(webhook).join(" or ")} is not set${form}, so ${file} refuses every delivery.`;
  });
  if (faults.length > 0) throw new DeptError("usage", faults.join("\n"), "Put the sender's signing secret in .env.");
}

function listReadableHeaders(headers: Headers, { header }: Webhook): Record<string, string> {
  const isCredential = (name: string): boolean => CREDENTIAL_HEADER.test(name) || name === header?.toLowerCase();
  return Object.fromEntries([...headers].filter(([name]) => !isCredential(name)));
}

/**
 * Verifies a request to a trigger's webhook, and fires the trigger. Nothing is parsed, and the store is not touched,
 * until the signature is found good.
 */
export async function receiveDelivery(worker: Worker, slug: string, { headers, readBody }: Delivery): Promise<Receipt> {
  const { project, store } = worker;
  const { team, webhook } = findWebhook(project, slug);
  const scheme = SCHEMES[webhook.verify];
  const keys = readKeys(project, webhook);
  const [newestKey] = keys;
  // The fault is the server's, so the sender is to try again.
  if (!newestKey) throw new DeptError("unavailable", "This webhook has no secret yet.", "See the server's log.");
  const challenge = scheme.answerChallenge?.(headers, newestKey);
  if (challenge) return { handshake: challenge };

  const bytes = await readSignedBody(webhook, keys, headers, readBody);
  const at = Date.now();
  const body = parsePayload(bytes, headers.get("content-type") ?? "");
  const handshake = scheme.answerHandshake?.(body);
  if (handshake) return { handshake };

  const { id, lifetimeMs } = scheme.identify?.(body, headers) ?? {};
  const digest = sha256(`${slug} ${sha256(bytes)}`);
  const since = lifetimeMs === undefined ? 0 : await store.deliveries.noteBody(digest, at, lifetimeMs);
  const { trail, skip } = await traceDelivery(store, { team, body, at, key: newestKey });
  const { handle: _, ...fired } = await fireTrigger(worker, slug, {
    source: "webhook",
    key: id === undefined ? `body ${digest} ${since}` : `id ${id}`,
    at,
    input: body,
    variables: { body, headers: listReadableHeaders(headers, webhook) },
    origin: { lineage: { outside: describeWebhookSource(slug), trail } },
    findSkip: async () => (webhook.allow_loops ? undefined : skip),
  });
  return fired;
}
