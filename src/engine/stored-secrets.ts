import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../base/hash.ts";
import { replaceFile } from "../base/replace-file.ts";
import { makeStateFolder } from "../base/state-folder.ts";
import { getStoredName, type OwnedSlot } from "../definitions/compile/slots.ts";
import type { Seal } from "../net/seal.ts";

/** A file for each secret, so that two commands at once lose neither. */
export const SECRETS_FOLDER = join(".dept", "secrets");

const getPrefix = (owner: string | undefined): string => sha256(String(owner)).slice(0, 16);
const getFileName = ({ owner, ref }: OwnedSlot): string => `${getPrefix(owner)}-${sha256(ref).slice(0, 16)}`;

/** Any other file is a draft or somebody's copy, which may hold a key that has since been replaced. */
const OWN_FILE = /^[0-9a-f]{16}-[0-9a-f]{16}$/;

function listFiles(dir: string): string[] {
  const folder = join(dir, SECRETS_FOLDER);
  return existsSync(folder) ? readdirSync(folder).filter((file) => OWN_FILE.test(file)) : [];
}

/** By `getStoredName`. One that was sealed under another key counts as missing. */
export function readSecrets(dir: string, seal: () => Seal): Record<string, string> {
  const opened = listFiles(dir).flatMap(
    (file) => seal().decrypt(readFileSync(join(dir, SECRETS_FOLDER, file), "utf8")) ?? [],
  );
  return Object.fromEntries(opened.map((entry) => JSON.parse(entry)));
}

/** The slot's owner and hosts are sealed with the value, so a copied file serves no other slot. */
export function storeSecret(dir: string, seal: Seal, slot: OwnedSlot, value: string): void {
  const folder = join(dir, SECRETS_FOLDER);
  makeStateFolder(join(dir, ".dept"));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  replaceFile(join(folder, getFileName(slot)), seal.encrypt(JSON.stringify([getStoredName(slot), value])), 0o600);
}

/** With no `ref`, all of the agent's. Gives how many there were. */
export function forgetSecrets(dir: string, owner: string, ref?: string): number {
  const start = ref === undefined ? getPrefix(owner) : getFileName({ owner, ref });
  const files = listFiles(dir).filter((file) => file.startsWith(start));
  for (const file of files) rmSync(join(dir, SECRETS_FOLDER, file), { force: true });
  return files.length;
}
