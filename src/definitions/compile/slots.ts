import type { Env } from "../providers/providers.ts";
import type { CredentialSlot } from "../schemas/common.ts";

/** A slot of a compiled team, which knows whose it is. */
export type OwnedSlot = CredentialSlot & { owner?: string };

/** A stored secret is looked up by its slot's hosts too, so a manifest that comes to name others finds none. */
export function getStoredName({ owner, ref, allowed_hosts = [] }: OwnedSlot): string {
  return JSON.stringify([owner, ref, allowed_hosts.map((host) => host.toLowerCase()).sort()]);
}

/** Where its secret may be. A stored one comes before the variable. */
export function listKeyNames(slot: OwnedSlot): string[] {
  return [getStoredName(slot), ...(slot.env ? [slot.env] : [])];
}

export function findSlotSecret(slot: OwnedSlot, env: Env): string | undefined {
  const secrets = listKeyNames(slot).map((name) => env[name]?.trim());
  return secrets.find(Boolean);
}

/** What a person knows the key by: its variable, or else `<agent>/<ref>`. */
export function getSlotLabel({ env, owner, ref }: OwnedSlot): string {
  return env ?? `${owner}/${ref}`;
}

export function explainHowToSetKeys(labels: string[]): string {
  const stored = labels.filter((label) => label.includes("/"));
  const variables = labels.filter((label) => !stored.includes(label));
  const what = stored.length > 0 ? variables.join(", ") : variables.length === 1 ? "it" : "them";
  const steps = stored.map((label) => `Run \`dept secret set ${label.replace("/", " ")}\`.`);
  if (variables.length > 0) steps.unshift(`Put ${what} in the environment or in .env.`);
  return steps.join(" ");
}
