import type { Env } from "../providers/providers.ts";
import type { CredentialSlot, OAuthSettings } from "../schemas/common.ts";

/** A slot of a compiled team, which knows whose it is. */
export type OwnedSlot = CredentialSlot & { owner?: string };

type AuthRef = string | string[] | undefined;

export const listRefs = (authRef: AuthRef): string[] => [authRef ?? []].flat();

/** The slots that an `auth_ref` names. */
export function findSlots<Slot extends CredentialSlot>(slots: Slot[] | undefined, authRef: AuthRef): Slot[] {
  return listRefs(authRef).flatMap((ref) => slots?.find((slot) => slot.ref === ref) ?? []);
}

export const getOAuthSettings = ({ oauth }: CredentialSlot): OAuthSettings => (oauth === true ? {} : (oauth ?? {}));

/** Whether its tokens come from a person's sign-in, and not from the client's own credentials. */
export function needsPerson(slot: CredentialSlot): boolean {
  const { token_url, authorize_url, issuer } = getOAuthSettings(slot);
  return slot.oauth !== undefined && Boolean(authorize_url ?? issuer ?? !token_url);
}

/** The hosts that a slot's OAuth settings name. */
export function listOAuthHosts(slot: CredentialSlot): string[] {
  const { issuer, authorize_url, token_url } = getOAuthSettings(slot);
  return [...new Set([issuer, authorize_url, token_url].flatMap((url) => URL.parse(url ?? "")?.host ?? []))];
}

/** The variables that a slot reads, each with the hosts that it opens. A client's secret opens what its tokens do, unless a person must agree. */
export function listSlotVariables(slot: CredentialSlot): { name: string; path: string[]; hosts: string[] }[] {
  const { env, allowed_hosts = [] } = slot;
  const named = listOAuthHosts(slot);
  const hosts = needsPerson(slot) && named.length > 0 ? named : [...new Set([...named, ...allowed_hosts])];
  const ofClient = (["client_id_env", "client_secret_env"] as const).flatMap((key) => {
    const name = getOAuthSettings(slot)[key];
    return name ? [{ name, path: ["oauth", key], hosts }] : [];
  });
  return env ? [{ name: env, path: ["env"], hosts: allowed_hosts }, ...ofClient] : ofClient;
}

/** A stored secret is looked up by its slot's hosts too, so a manifest that comes to name others finds none. */
export function getStoredName({ owner, ref, allowed_hosts = [] }: OwnedSlot): string {
  return JSON.stringify([owner, ref, allowed_hosts.map((host) => host.toLowerCase()).sort()]);
}

/** The variable that is set when the slot has a stored secret which this process's key does not open. */
export function getUnreadableName({ owner, ref }: OwnedSlot): string {
  return JSON.stringify([owner, ref]);
}

export function isUnreadable(slot: OwnedSlot, env: Env): boolean {
  return !env[getStoredName(slot)] && env[getUnreadableName(slot)] !== undefined;
}

/** No agent can have this name. */
export const VARIABLES_OWNER = "$";

/** A variable's value is stored as the secret of a slot that no agent owns, and so is bound to its hosts too. */
export function getVariableSlot(name: string, hosts: string[]): OwnedSlot {
  return { owner: VARIABLES_OWNER, ref: name, allowed_hosts: [...new Set(hosts.map((host) => host.toLowerCase()))] };
}

/** Where the value of one of a slot's variables may be. The variable itself comes before a stored value. */
export function listValueNames(slot: CredentialSlot, variable: string | undefined): string[] {
  const own = listSlotVariables(slot).find(({ name }) => name === variable);
  return own ? [own.name, getStoredName(getVariableSlot(own.name, own.hosts))] : [];
}

/** Where its secret may be. One that is stored for this slot alone comes before the variable. */
export function listKeyNames(slot: OwnedSlot): string[] {
  return [getStoredName(slot), ...listValueNames(slot, slot.env)];
}

export function findSlotSecret(slot: OwnedSlot, env: Env): string | undefined {
  // The variable may be another account's key, so it never stands in for a secret that is stored.
  if (isUnreadable(slot, env)) return undefined;
  const secrets = listKeyNames(slot).map((name) => env[name]?.trim());
  return secrets.find(Boolean);
}

/** What a person knows the key by: its variable, or else `<agent>/<ref>`. */
export function getSlotLabel({ env, owner, ref }: OwnedSlot): string {
  return env ?? `${owner}/${ref}`;
}

const UNREADABLE = " (stored under another key)";

export const isUnreadableLabel = (label: string): boolean => label.endsWith(UNREADABLE);

/** What must be set for a slot to work: its key, or its OAuth client's variables. */
export function listSlotKeys(slot: OwnedSlot, env: Env): { env: string; set: boolean; hosts: string[] }[] {
  const isSet = (variable: string): boolean => listValueNames(slot, variable).some((name) => env[name]?.trim());
  if (slot.oauth) return listSlotVariables(slot).map(({ name, hosts }) => ({ env: name, set: isSet(name), hosts }));
  const label = isUnreadable(slot, env) ? `${slot.owner}/${slot.ref}${UNREADABLE}` : getSlotLabel(slot);
  return [{ env: label, set: findSlotSecret(slot, env) !== undefined, hosts: slot.allowed_hosts ?? [] }];
}

export function explainHowToSetKeys(all: string[]): string {
  const labels = all.filter((label) => !isUnreadableLabel(label));
  const stored = labels.filter((label) => label.includes("/"));
  const variables = labels.filter((label) => !stored.includes(label));
  const what = stored.length > 0 ? variables.join(", ") : variables.length === 1 ? "it" : "them";
  const steps = stored.map((label) => `Run \`dept secret set ${label.replace("/", " ")}\`.`);
  if (variables.length > 0) steps.unshift(`Put ${what} in the environment or in .env, or under Keys in the web UI.`);
  if (labels.length < all.length) {
    steps.push(
      "Set DEPT_SECRET_KEY to the key that `dept secret set` had, which may be in its .dept/secret.key, or store the secret again.",
    );
  }
  return steps.join(" ");
}

export const getConnectCommand = ({ agent, slot }: { agent: string; slot: string }): string =>
  `dept connect ${agent} ${/^[\w.-]+$/.test(slot) ? slot : `'${slot.replaceAll("'", "'\\''")}'`}`;
