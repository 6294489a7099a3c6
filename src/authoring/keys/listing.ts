import { listReferences } from "../../base/variable-references.ts";
import { listResources } from "../../definitions/compile/programs.ts";
import {
  getStoredName,
  getUnreadableName,
  getVariableSlot,
  isUnreadable,
  type OwnedSlot,
  VARIABLES_OWNER,
} from "../../definitions/compile/slots.ts";
import type { Env } from "../../definitions/providers/providers.ts";
import type { KeyKind, KeyUser, NeededKey } from "../../engine/needed-keys.ts";
import type { Project } from "../../engine/project.ts";

/** How a key stands. It never holds a value. */
export interface KeyStatus {
  /** A variable, or `<agent>/<slot>` for a key of one slot alone. */
  name: string;
  kind: KeyKind | "unused";
  provider?: string;
  used_by: KeyUser[];
  hosts: string[];
  /** Where the value in use comes from. Null while there is none. */
  source: "environment" | "dotenv" | "store" | null;
  /** What the store holds for it. `not_used` was stored for other hosts, or for files that have since changed. */
  stored: "in_use" | "overridden" | "not_used" | "unreadable" | null;
  /** For a value that is more than a key: `user:password`, or the whole of an Authorization header. */
  form?: "login" | "header";
  /** Why it cannot be stored. */
  locked?: string;
}

/** A key, with the slot under which it is stored. */
export interface ProjectKey {
  status: KeyStatus;
  slot: OwnedSlot;
  readers: OwnedSlot[];
}

/** The owner and ref of every secret that the store has given, whatever its hosts. */
function listStored(env: Env): [owner: string, ref: string][] {
  return Object.keys(env).flatMap((name) => (name.startsWith('["') ? [JSON.parse(name)] : []));
}

function describeStored(slot: OwnedSlot, env: Env, stored: Set<string>): KeyStatus["stored"] {
  if (env[getStoredName(slot)]) return "in_use";
  if (isUnreadable(slot, env)) return "unreadable";
  return stored.has(getUnreadableName(slot)) ? "not_used" : null;
}

const hasOwnSecret = (slot: OwnedSlot, env: Env): boolean =>
  Boolean(env[getStoredName(slot)]) || isUnreadable(slot, env);

function describeVariable({ catalog, storedVariables }: Project, need: NeededKey, stored: Set<string>): ProjectKey {
  const { name, kind, provider, users, hosts, locked, slots } = need;
  const { env, dotenv } = catalog;
  const slot = getVariableSlot(name, hosts);
  const isGiven = Boolean(env[name]?.trim()) && !storedVariables.has(name);
  const outside = isGiven ? (env[name] === dotenv[name] ? "dotenv" : "environment") : null;
  const found = describeStored(slot, env, stored);
  const held = found !== "in_use" ? found : outside ? "overridden" : locked ? "not_used" : found;
  const isServed = ({ name: user }: KeyUser): boolean =>
    slots.length === 0 || slots.some((one) => one.owner === user && !hasOwnSecret(one, env));
  const source = outside ?? (held === "in_use" ? "store" : null);
  const status = {
    name,
    kind,
    provider,
    used_by: users.filter(isServed),
    hosts,
    source,
    stored: held,
    locked,
  } as const;
  return { status, slot, readers: slots };
}

function describeSlot({ catalog }: Project, slot: OwnedSlot, stored: Set<string>): ProjectKey {
  const { owner = "", ref, allowed_hosts: hosts = [] } = slot;
  const held = describeStored(slot, catalog.env, stored);
  const used_by: KeyUser[] = [{ kind: catalog.departments.has(owner) ? "department" : "agent", name: owner }];
  const source = held === "in_use" ? "store" : null;
  return {
    status: { name: `${owner}/${ref}`, kind: "agent", used_by, hosts, source, stored: held },
    slot,
    readers: [slot],
  };
}

function describeLeftOver([owner, ref]: [string, string]): ProjectKey {
  const name = owner === VARIABLES_OWNER ? ref : `${owner}/${ref}`;
  const locked = "No file names it now.";
  const status: KeyStatus = { name, kind: "unused", used_by: [], hosts: [], source: null, stored: "not_used", locked };
  return { status, slot: { owner, ref }, readers: [] };
}

function findForm({ catalog: { project, kits } }: Project, { status, readers }: ProjectKey): KeyStatus["form"] {
  const schemes = readers.flatMap(({ auth_scheme, oauth }) => (oauth ? [] : auth_scheme));
  if (schemes.includes("basic")) return "login";
  if (readers.length > 0) return schemes.includes("raw") ? "header" : undefined;
  const ofProviders = Object.values(project.value.providers ?? {}).flatMap(({ headers = {} }) =>
    Object.entries(headers),
  );
  const isWhole = ([header, value]: [string, string]): boolean =>
    /^authorization$/i.test(header) && value.startsWith("$") && listReferences(value)[0]?.name === status.name;
  return [...ofProviders, ...listResources(project.value, kits).headers].some(isWhole) ? "header" : undefined;
}

/** All that the files name, and then what is stored though none does. */
export function listKeys(project: Project): ProjectKey[] {
  const { env } = project.catalog;
  const held = listStored(env);
  const stored = new Set(held.map(([owner, ref]) => getUnreadableName({ owner, ref })));
  const ownSlots = project.slots.filter((slot) => !slot.oauth && (!slot.env || hasOwnSecret(slot, env)));
  const named = [
    ...project.neededKeys.map((need) => describeVariable(project, need, stored)),
    ...ownSlots.map((slot) => describeSlot(project, slot, stored)),
  ];
  const known = new Set(named.map(({ slot }) => getUnreadableName(slot)));
  const leftOver = held.filter(([owner, ref]) => !known.has(getUnreadableName({ owner, ref })));
  const described = named.map((key) => ({ ...key, status: { ...key.status, form: findForm(project, key) } }));
  return [...described, ...leftOver.map(describeLeftOver)];
}
