import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";

const MAX_PATH_LENGTH = 1024;
/** Also as macOS and Windows would read it: in any case, with invisible characters, a dot or a stream after it. */
const GIT_PART = /^(\.git|git~1)[. ]*(:.*)?$/i;

export function refused(cause: string, remedy: string): DeptError {
  return new DeptError("forbidden", cause, remedy);
}

export function leadsOut(): DeptError {
  return refused("That path leads out of the workspace, or through a broken link.", "Give a path inside it.");
}

export function hasGitPart(path: string): boolean {
  return path.split(/[/\\]/).some((part) => GIT_PART.test(part.replace(/\p{Cf}/gu, "")));
}

function exists(path: string): boolean {
  try {
    return Boolean(lstatSync(path));
  } catch {
    return false;
  }
}

/** The end of the path need not exist. A link that leads nowhere gives nothing. */
function resolveLinks(path: string): string | undefined {
  const missing: string[] = [];
  let known = path;
  for (; !exists(known) && dirname(known) !== known; known = dirname(known)) missing.unshift(basename(known));
  try {
    return join(realpathSync.native(known), ...missing);
  } catch {
    return undefined;
  }
}

/** Where a path leads, once its links are followed. The refusal never tells whether something outside exists. */
export function resolveInside(root: string, path: string): string {
  if (path.length > MAX_PATH_LENGTH || /\p{Cc}/u.test(path)) {
    throw refused("That is not a valid path.", `Use at most ${MAX_PATH_LENGTH} characters, and no control character.`);
  }
  const real = resolveLinks(resolve(root, path));
  if (real === undefined || !isInside(realpathSync.native(root), real)) throw leadsOut();
  return real;
}

export function refuseSpecial(stats: { isFile(): boolean; nlink: number }): void {
  if (!stats.isFile()) throw refused("That is not an ordinary file.", "Name a file, and no folder, pipe or device.");
  if (stats.nlink > 1) throw refused("That file has a hard link, which may lie outside.", "Use a copy of it.");
}

/**
 * The real path, inside `root`, of a folder, an ordinary file with one name, or something that is not there yet.
 * It is true only for the moment: where a command may be at work, open it through `pinned.ts`.
 */
export function confined(root: string, path: string): string {
  const real = resolveInside(root, path);
  const stats = exists(real) ? lstatSync(real) : undefined;
  if (stats && !stats.isDirectory()) refuseSpecial(stats);
  return real;
}
