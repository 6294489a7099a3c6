import { DeptError, refuse, refuseErrors } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";
import { plural } from "../base/text.ts";
import { refuseBadSettings } from "../definitions/catalog.ts";
import { getSignInKey } from "../definitions/compile/sign-in.ts";
import {
  findSlotSecret,
  getConnectCommand,
  getStoredName,
  isUnreadable,
  type OwnedSlot,
} from "../definitions/compile/slots.ts";
import type { Env } from "../definitions/providers/providers.ts";
import type { Project } from "../engine/project.ts";
import { getStoreAddress } from "../engine/project.ts";
import type { SignInStatus } from "../engine/sign-in.ts";
import { forgetSecrets, loadSecrets, storeSecret } from "../engine/stored-secrets.ts";
import { IN_MEMORY, isPostgres, openStore } from "../store/open.ts";
import type { SealedSecret } from "../store/secrets.ts";
import type { Store } from "../store/store.ts";

function findSource(slot: OwnedSlot, env: Env): "stored" | "unreadable" | "variable" | "missing" {
  if (env[getStoredName(slot)]) return "stored";
  if (isUnreadable(slot, env)) return "unreadable";
  return findSlotSecret(slot, env) ? "variable" : "missing";
}

export function listSlots(project: Project, signIns: SignInStatus[]) {
  const { env } = project.catalog;
  return project.slots.map((slot) => ({
    agent: slot.owner,
    slot: slot.ref,
    source: signIns.find((one) => one.agent === slot.owner && one.slot === slot.ref)?.status ?? findSource(slot, env),
    env: slot.env,
    hosts: slot.allowed_hosts ?? [],
  }));
}

export function findSlot(project: Project, agent: string, ref: string): OwnedSlot {
  const { files, problems } = project.catalog;
  const listed = files.get(agent.normalize());
  if (!listed) throw new DeptError("not_found", `There is no agent "${agent}".`, suggest(agent, [...files.keys()]));
  const own = project.slots.filter(({ owner }) => owner === listed.slug);
  const slot = own.find((one) => one.ref === ref);
  if (slot) return slot;
  refuseErrors(problems.filter(({ file }) => file === listed.file));
  const refs = own.map((one) => one.ref).join(", ");
  const remedy = refs ? `Its slots: ${refs}.` : `Add one to credential_slots in ${listed.file}.`;
  // The name is not repeated, in case the secret was typed in its place.
  throw new DeptError("not_found", `${agent} has no such credential slot.`, remedy);
}

/** Says why other processes may not be able to read what this one stores. */
export function findKeyWarning({ catalog, seal }: Project, rows: SealedSecret[]): string | undefined {
  const others = rows.filter(({ sealed }) => sealed !== null && seal.decrypt(sealed) === undefined).length;
  if (others > 0) {
    return `The store also has ${plural(others, "secret")} under another key, and no process can read both.\nUse one DEPT_SECRET_KEY everywhere, and set again each secret that \`dept secret list\` calls unreadable.`;
  }
  if (!isPostgres(getStoreAddress(catalog)) || catalog.env.DEPT_SECRET_KEY?.trim()) return undefined;
  return "Its key is in .dept/secret.key, on this machine alone.\nOn other machines, set DEPT_SECRET_KEY to the text of that file.";
}

/** Makes the store if there is none. Gives any warning. */
export async function setSecret(project: Project, slot: OwnedSlot, value: string): Promise<string | undefined> {
  if (slot.oauth)
    refuse(`The slot "${slot.ref}" gets its tokens by OAuth.`, `Run \`${getConnectCommand(getSignInKey(slot))}\`.`);
  if (!value.trim()) refuse("The secret is empty.", "Type it when asked, or pipe it in.");
  // Settings that cannot be read may name another store.
  refuseBadSettings(project.catalog);
  const { dir } = project.host;
  const address = getStoreAddress(project.catalog);
  if (address === IN_MEMORY)
    refuse("A store in memory would forget the secret.", "Unset DEPT_STORE or `store` for this command.");
  const store = await openStore(dir, address);
  try {
    await storeSecret(dir, store.secrets, project.seal, slot, value.trim());
    return findKeyWarning(project, await loadSecrets(dir, store.secrets));
  } finally {
    await store.close();
  }
}

export async function removeSecret(
  project: Project,
  store: Store | undefined,
  agent: string,
  ref: string,
): Promise<void> {
  if ((await forgetSecrets(project.host.dir, store?.secrets, agent.normalize(), ref)) > 0) return;
  throw new DeptError("not_found", `No secret is stored for that slot of ${agent}.`, "See `dept secret list`.");
}
