import { createHmac } from "node:crypto";
import { getOwn, isRecord } from "../../../base/input-limits.ts";
import type { Webhook } from "../../../definitions/schemas/webhook.ts";

/** What a request's headers say of its signature. None of it is believed until the signature is found good. */
export interface Claim {
  /** A sender signs with each of its secrets while one replaces another. One good signature is enough. */
  signatures: string[];
  /** The text that is signed before the body. */
  preamble?: string;
  /** In milliseconds. It is part of the preamble. */
  signedAt?: number;
}

/** What tells a delivery from others, and makes a second copy of it known. */
export interface DeliveryId {
  /** With none, the body's hash. */
  id?: string;
  /** After this long, an equal delivery is a new one. Default: never. */
  lifetimeMs?: number;
}

/** The answer to a request that only tests the address. */
export interface Handshake {
  body?: Record<string, unknown>;
  headers?: Record<string, string>;
}

/** How one sender signs. */
export interface Scheme {
  /** The headers that it needs, for whoever left them out. */
  needs(webhook: Webhook): string;
  /** Undefined when a header is missing or has another form. */
  readClaim(headers: Headers, webhook: Webhook): Claim | undefined;
  /** Default: the secret's text. Undefined when the secret does not have the form that the sender gives. */
  decodeSecret?(secret: string): Buffer | undefined;
  /** The signature that a holder of the key would send. */
  sign(key: Buffer, signed: Uint8Array[], webhook: Webhook): string;
  /** The body is not signed, so a claim is settled before the body is read. */
  ignoresBody?: boolean;
  /** It must read only what the signature vouches for. */
  identify?(body: unknown, headers: Headers): DeliveryId;
  /** For a request whose signature is good. */
  answerHandshake?(body: unknown): Handshake | undefined;
  /** For a test of the address that need not be signed. */
  answerChallenge?(headers: Headers, key: Buffer): Handshake | undefined;
}

export function computeHmac(
  key: Buffer,
  parts: Uint8Array[],
  encoding: "hex" | "base64",
  algorithm = "sha256",
): string {
  const hmac = createHmac(algorithm, key);
  for (const part of parts) hmac.update(part);
  return hmac.digest(encoding);
}

/** The items that start with the prefix, without it. */
export function takePrefixed(items: string[], prefix: string): string[] {
  return items.filter((item) => item.startsWith(prefix)).map((item) => item.slice(prefix.length));
}

export function parseUnixTime(text: string | null | undefined): number | undefined {
  return text && /^\d{1,12}$/.test(text) ? Number(text) * 1000 : undefined;
}

export function readTextField(body: unknown, key: string): string | undefined {
  const value = isRecord(body) ? getOwn(body, key) : undefined;
  return typeof value === "string" && value !== "" ? value : undefined;
}
