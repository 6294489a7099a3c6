import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { isInside } from "../../base/paths.ts";
import { listResources } from "../../definitions/compile/programs.ts";
import type { KitDefinition } from "../../definitions/kit.ts";
import { isFolder } from "../../definitions/parse/discover.ts";
import type { WorkspaceProject } from "./schema.ts";

/** As it is written, and as its links lead. */
function listPathForms(path: string): string[] {
  return existsSync(path) ? [path, realpathSync.native(path)] : [path];
}

function overlap(a: string, b: string): boolean {
  return listPathForms(a).some((one) => listPathForms(b).some((other) => isInside(one, other) || isInside(other, one)));
}

/** Why a shared folder cannot be used, as a cause and a remedy. `dir` is the project's folder. */
export function findSharedFolderError(
  name: string,
  dir: string,
  project: WorkspaceProject,
  kits: readonly KitDefinition[],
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
  const guarded = listResources(project, kits, dir).guardedFolders.find((one) => overlap(path, one.path));
  if (guarded && folder.access === "write") {
    return [`${label} would let agents write ${guarded.label}.`, "Give it a folder of its own."];
  }
  // A writer of the outer one could put a link in the inner one's place.
  for (const [other, { path: at, access }] of folders) {
    const outer = resolve(dir, at);
    const holdsIt = listPathForms(outer).some((one) => listPathForms(path).some((inner) => isInside(one, inner)));
    if (access === "write" && outer !== path && holdsIt) {
      return [`${label} is inside "${other}", which agents may write.`, "Move one of them."];
    }
  }
  return undefined;
}
