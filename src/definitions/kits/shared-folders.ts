import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { isFolder } from "../parse/discover.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import { webAddressOf } from "./git.ts";

/** A folder is inside itself. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** As it is written, and as its links lead. */
function formsOf(path: string): string[] {
  return existsSync(path) ? [path, realpathSync.native(path)] : [path];
}

function overlap(a: string, b: string): boolean {
  return formsOf(a).some((one) => formsOf(b).some((other) => isInside(one, other) || isInside(other, one)));
}

/** Why a shared folder cannot be used, as a cause and a remedy. `dir` is the project's folder. */
export function faultOfShared(
  name: string,
  dir: string,
  project: ProjectDefinition,
  store = project.store,
): [string, string] | undefined {
  const folders = new Map(Object.entries(project.shared_folders ?? {}));
  const folder = folders.get(name);
  const label = `The shared folder "${name}"`;
  if (!folder) return [`${label} is not in dept.yaml.`, `Add it there: shared_folders: {${name}: {path: ./${name}}}`];
  const path = resolve(dir, folder.path);
  if (!isFolder(path))
    return [`${label} is at ${folder.path}, where there is no folder.`, "Make it, or mend its path."];

  const secret = [".env", ".dept", ...(store ? [store] : [])];
  // Whoever could write these could widen its own access.
  const defining = folder.access === "write" ? ["agents", "departments", "dept.yaml", ".git"] : [];
  const exposed = [...secret, ...defining].find((own) => overlap(path, resolve(dir, own)));
  if (exposed || isInside(realpathSync.native(path), join(realpathSync.native(dir), ".env"))) {
    return [`${label} would open the project's ${exposed ?? ".env"} to agents.`, "Give it a folder of its own."];
  }
  // Whoever could write a repository could move a protected branch, or give it a hook.
  for (const [repository, { url }] of folder.access === "write" ? Object.entries(project.repositories ?? {}) : []) {
    const gitDir = [resolve(dir, url, ".git"), resolve(dir, url)].find(isFolder) ?? resolve(dir, url);
    if (!webAddressOf(url) && overlap(path, gitDir)) {
      return [`${label} would let agents write the repository ${repository}.`, "Give it a folder of its own."];
    }
  }
  // A writer of the outer one could put a link in the inner one's place.
  for (const [other, { path: at, access }] of folders) {
    const outer = resolve(dir, at);
    const holdsIt = formsOf(outer).some((one) => formsOf(path).some((inner) => isInside(one, inner)));
    if (access === "write" && outer !== path && holdsIt) {
      return [`${label} is inside "${other}", which agents may write.`, "Move one of them."];
    }
  }
  return undefined;
}
