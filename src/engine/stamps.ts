import { readdirSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { SCRIPTED } from "../definitions/providers/providers.ts";

// Files are looked at and not watched, because mounted volumes and swapped links raise no events.

const FOLDERS = ["agents", "departments", "triggers", SCRIPTED];
const SETTINGS = /^(dept\.(ya?ml|json|toml)(\.txt)?|\.env)$/i;

/** By path in the project: a text that changes whenever that file does, or the list of that folder's entries. */
export type Stamps = Map<string, string>;

function stat(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function list(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

const stamp = (stats?: Stats): string => (stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "");

const findSettings = (dir: string): string[] => list(dir).filter((entry) => SETTINGS.test(entry));

export function takeStamps(dir: string): Stamps {
  const stamps: Stamps = new Map();
  const visit = (path: string, depth: number): void => {
    const stats = stat(join(dir, path));
    if (!stats || (stats.isDirectory() && depth === 0)) return;
    stamps.set(path, stamp(stats));
    if (stats.isDirectory()) for (const entry of list(join(dir, path))) visit(`${path}/${entry}`, depth - 1);
  };
  for (const file of findSettings(dir)) visit(file, 0);
  for (const folder of FOLDERS) visit(folder, 2);
  return stamps;
}

export function areEqual(a: Stamps, b: Stamps): boolean {
  return a.size === b.size && [...a].every(([path, value]) => b.get(path) === value);
}

/** Looks only at the settings, the folders themselves and `files`, so its cost does not grow with the project. */
export function haveChanged(dir: string, stamps: Stamps, files: string[]): boolean {
  const settings = findSettings(dir);
  const known = ["dept.yaml", "dept.yml", "dept.json", "dept.toml", ".env"].filter((file) => stamps.has(file));
  return [...new Set([...settings, ...known, ...FOLDERS, ...files])].some(
    (path) => stamp(stat(join(dir, path))) !== (stamps.get(path) ?? ""),
  );
}
