import { DeptError } from "../../base/errors.ts";
import { findExcess, isRecord, MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { parseHosts } from "../../definitions/compile/reach.ts";
import type { CredentialSlot } from "../../definitions/schemas/common.ts";
import { asText, buildManifest, type Candidate, toSlug } from "./candidate.ts";

type Card = Record<string, unknown>;

const listRecords = (value: unknown): Card[] => (Array.isArray(value) ? value.filter(isRecord) : []);

function parseCard(url: string, body: string): Card {
  const refusal = (cause: string): DeptError =>
    new DeptError("usage", `No agent card or API description was read from ${url}: ${cause}.`, "Check the URL.");
  if (Buffer.byteLength(body) > MAX_FILE_BYTES) throw refusal(`the answer is larger than ${MAX_FILE_BYTES / 1024} KiB`);
  let card: unknown;
  try {
    card = JSON.parse(body);
  } catch {
    throw refusal("the answer is not JSON");
  }
  if (isRecord(card) && !findExcess(card) && asText(card.name) && listHosts(card).length > 0) return card;
  throw refusal("the answer has no name, or no address to call");
}

/** In versions 1.0 and 0.3. */
function listHosts(card: Card): string[] {
  const interfaces = [card, ...listRecords(card.supportedInterfaces), ...listRecords(card.additionalInterfaces)];
  return parseHosts(interfaces.map(({ url }) => asText(url) ?? "").filter((url) => /^https?:/i.test(url)));
}

/** How a key is sent under one of the card's schemes, if Dept can do that. */
function chooseAuthScheme(scheme: unknown): Pick<CredentialSlot, "auth_scheme" | "header_name"> | undefined {
  if (!isRecord(scheme)) return undefined;
  const terms = Object.values(scheme).find(isRecord) ?? scheme;
  const http = asText(terms.scheme)?.toLowerCase();
  if (http === "bearer" || http === "basic") return { auth_scheme: http };
  const header_name = asText(terms.name);
  return (terms.location ?? terms.in) === "header" && header_name ? { auth_scheme: "header", header_name } : undefined;
}

export function fromCard(url: string, text: string): Candidate {
  const card = parseCard(url, text);
  const { host } = new URL(url);
  const hosts = [...new Set([host, ...listHosts(card)])];
  const needsKey = listRecords(card.securityRequirements ?? card.security).length > 0;
  const schemes = needsKey && isRecord(card.securitySchemes) ? Object.values(card.securitySchemes) : [];
  const sending = schemes.map(chooseAuthScheme).find(Boolean);
  // The slot names no variable: a card has no say over which of the operator's keys it gets.
  const slot = needsKey ? { ref: "key", allowed_hosts: hosts, ...sending } : undefined;
  const definition = {
    name: asText(card.name),
    description: asText(card.description),
    remote: { card_url: url, auth_ref: slot?.ref },
    credential_slots: slot && [slot],
  };
  const leftOut = slot && !sending ? ["Its way to sign in: Dept sends the slot's key as a bearer token."] : [];
  const slug = toSlug(asText(card.name), "remote");
  const original = JSON.stringify(card);
  return { slug, path: "", format: "a2a", original, hosts, leftOut, ...buildManifest(definition) };
}
