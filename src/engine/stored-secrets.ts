import { sha256 } from "../base/hash.ts";
import { getStoredName, getUnreadableName, type OwnedSlot } from "../definitions/compile/slots.ts";
import type { Seal } from "../net/seal.ts";
import type { SealedSecret, SecretStore } from "../store/secrets.ts";
import { deleteSecretFile, readUncopiedFiles } from "./secret-files.ts";

const getPrefix = (owner: string | undefined): string => sha256(String(owner)).slice(0, 16);
const getId = ({ owner, ref }: OwnedSlot): string => `${getPrefix(owner)}-${sha256(ref).slice(0, 16)}`;

/** Gives the store's secrets, once it has those of the project's old files too. */
export async function loadSecrets(dir: string | undefined, store: SecretStore): Promise<SealedSecret[]> {
  const rows = await store.list();
  const uncopied = readUncopiedFiles(dir, rows);
  await store.addMissing(uncopied);
  return uncopied.length > 0 ? store.list() : rows;
}

/** As variables: each value under its `getStoredName`, and a mark for each of `slots` whose secret this seal cannot open. */
export function openSecrets(rows: SealedSecret[], slots: OwnedSlot[], seal: Seal | undefined): Record<string, string> {
  const entries = rows.flatMap(({ id, sealed }): [string, string][] => {
    if (sealed === null) return [];
    const opened = seal?.decrypt(sealed);
    if (opened !== undefined) return [JSON.parse(opened)];
    return slots.filter((slot) => getId(slot) === id).map((slot) => [getUnreadableName(slot), "1"]);
  });
  return Object.fromEntries(entries);
}

/** The slot's owner and hosts are sealed with the value, so a copied row serves no other slot. */
export async function storeSecret(dir: string, store: SecretStore, seal: Seal, slot: OwnedSlot, value: string) {
  await store.set(getId(slot), seal.encrypt(JSON.stringify([getStoredName(slot), value])));
  deleteSecretFile(dir, getId(slot));
}

/** With no `ref`, all of the agent's. `store` is absent while the project has none. Gives how many there were. */
export async function forgetSecrets(dir: string, store: SecretStore | undefined, owner: string, ref?: string) {
  const start = ref === undefined ? getPrefix(owner) : getId({ owner, ref });
  const all = store ? await loadSecrets(dir, store) : readUncopiedFiles(dir, []);
  const own = all.filter(({ id }) => id.startsWith(start));
  const held = own.filter(({ sealed }) => sealed !== null).map(({ id }) => id);
  await store?.remove(held);
  for (const { id } of own) deleteSecretFile(dir, id);
  return held.length;
}
