import { createHash, timingSafeEqual } from "node:crypto";
import { DeptError } from "../../../base/errors.ts";
import type { SignatureScheme, Webhook } from "../../../definitions/schemas/webhook.ts";
import { github } from "./github.ts";
import { hmac } from "./hmac.ts";
import type { Claim, Scheme } from "./scheme.ts";
import { slack } from "./slack.ts";
import { standard } from "./standard.ts";
import { stripe } from "./stripe.ts";
import { token } from "./token.ts";
import { zendesk } from "./zendesk.ts";

/** How far a signed time may be from this machine's, as in Stripe's, Slack's and Standard Webhooks' own libraries. */
const TOLERANCE_MS = 300_000;
const MAX_SIGNATURES = 16;

export const SCHEMES: Record<SignatureScheme, Scheme> = { github, stripe, slack, zendesk, standard, hmac, token };

function reject(summary: string, remedy: string): never {
  throw new DeptError("unauthorized", summary, remedy);
}

/** The keys of those secrets that are set and well formed. Anyone could sign with an empty one. */
export function decodeSecrets({ verify }: Webhook, secrets: (string | undefined)[]): Buffer[] {
  const { decodeSecret = (secret: string) => Buffer.from(secret) } = SCHEMES[verify];
  return secrets.flatMap((secret) => (secret?.trim() ? (decodeSecret(secret) ?? []) : []));
}

function readClaim(webhook: Webhook, headers: Headers): Claim {
  const scheme = SCHEMES[webhook.verify];
  const claim = scheme.readClaim(headers, webhook);
  const signatures = claim?.signatures.filter(Boolean).slice(0, MAX_SIGNATURES) ?? [];
  if (!claim || signatures.length === 0) reject("The request is not signed.", `Send ${scheme.needs(webhook)}.`);
  // Written so that a time that is no number fails.
  if (claim.signedAt !== undefined && !(Math.abs(Date.now() - claim.signedAt) <= TOLERANCE_MS)) {
    reject("The signature's time is more than 5 minutes from the server's.", "Sign it again, and check both clocks.");
  }
  return { ...claim, signatures };
}

/** Digests are compared, so that the time taken tells nothing, not even a token's length. */
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

function requireMatch(webhook: Webhook, keys: Buffer[], { signatures, preamble = "" }: Claim, body: Uint8Array): void {
  const signed = [Buffer.from(preamble, "latin1"), body];
  const expected = keys.map((key) => digest(SCHEMES[webhook.verify].sign(key, signed, webhook)));
  if (signatures.map(digest).some((given) => expected.some((own) => timingSafeEqual(given, own)))) return;
  reject("The signature does not match.", "Give both sides the same secret, and let no proxy change the body.");
}

/**
 * Gives the body of a properly signed request, and throws `unauthorized` for any other, also when there is no key. The
 * body is not read if the headers alone rule the request out.
 */
export async function readSignedBody(
  webhook: Webhook,
  keys: Buffer[],
  headers: Headers,
  readBody: () => Promise<Uint8Array>,
): Promise<Uint8Array> {
  const claim = readClaim(webhook, headers);
  const body = SCHEMES[webhook.verify].ignoresBody ? undefined : await readBody();
  requireMatch(webhook, keys, claim, body ?? new Uint8Array());
  return body ?? readBody();
}
