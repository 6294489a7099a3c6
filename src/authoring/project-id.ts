import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../base/hash.ts";
import { getStoreAddress, type Project } from "../engine/project.ts";

/** Empty for a folder that cannot be written, which is then known by its path alone. */
function loadMark(stateDir: string): string {
  const file = join(stateDir, "project-id");
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    if (!existsSync(file)) writeFileSync(file, randomUUID(), { flag: "wx" });
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/**
 * Servers that share a database are one project. Otherwise a path is not enough, since every container has the same one,
 * and a mark is not enough, since it is copied with its folder.
 */
export function identifyProject({ catalog, host }: Project): string {
  const address = URL.parse(getStoreAddress(catalog) ?? "");
  const isShared = address?.protocol.startsWith("postgres");
  const place = address && isShared ? address.host + address.pathname : host.dir + loadMark(host.stateDir);
  return sha256(place).slice(0, 16);
}
