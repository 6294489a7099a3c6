import { sha256 } from "../../base/hash.ts";
import { canonicalJson } from "../../base/json-text.ts";
import type { Catalog } from "../catalog.ts";
import { selectKits } from "../kit.ts";
import type { CredentialSlot } from "../schemas/common.ts";
import { getOAuthSettings, getStoredName, listOAuthHosts, listRefs, needsPerson, type OwnedSlot } from "./slots.ts";

/** The service that a slot's tokens are for. */
export interface ProtectedResource {
  url: string;
  isMcp: boolean;
}

/** Tokens are found by all the terms that they were given on, so a manifest that comes to name others finds none. */
export function getSignInKey(slot: OwnedSlot): { id: string; agent: string; slot: string } {
  const { redirect_uri: _redirect, client_auth: _auth, scopes = [], ...terms } = getOAuthSettings(slot);
  const id = sha256(canonicalJson([getStoredName(slot), terms, scopes.toSorted()]));
  return { id, agent: String(slot.owner), slot: slot.ref };
}

export function findProtectedResource(catalog: Catalog, { owner = "", ref }: OwnedSlot): ProtectedResource | undefined {
  const agent = catalog.agents.get(owner)?.value;
  if (!agent) return undefined;
  const [server] = selectKits(catalog.kits, agent).flatMap(
    (kit) => kit.findMcpServer?.(agent, ref, catalog.project.value) ?? [],
  );
  if (server) return { url: server, isMcp: true };
  const [url] = [
    ...(agent.remote?.auth_ref === ref ? [agent.remote.card_url] : []),
    ...(agent.tools ?? []).flatMap(({ action }) =>
      action?.type === "http" && listRefs(action.auth_ref).includes(ref) ? action.url : [],
    ),
  ];
  const origin = URL.parse(url ?? "")?.origin;
  return origin ? { url: origin, isMcp: false } : undefined;
}

/** For the pre-flight report, and for whoever adds the agent: a phrase for each slot that has OAuth. */
export function describeSignIns(slots: CredentialSlot[]): string[] {
  return slots.flatMap((slot) => {
    if (!slot.oauth) return [];
    const { scopes } = getOAuthSettings(slot);
    const how = needsPerson(slot) ? "a person's sign-in" : "its client's credentials";
    const where = listOAuthHosts(slot).join(" and ") || "the host that its server names";
    return `gets tokens for ${slot.allowed_hosts?.join(" and ")} by ${how} at ${where}${scopes?.length ? ` (${scopes.join(", ")})` : ""}`;
  });
}
