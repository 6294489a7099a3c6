import { constants, type Dirent, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { open, realpath } from "node:fs/promises";
import { isAbsolute, join, posix, relative, resolve, sep, win32 } from "node:path";
import { DeptError, getMessage } from "../../base/errors.ts";
import { formatSize } from "../../base/input-limits.ts";
import { decodeStrictly } from "../../base/read-text.ts";

const MAX_ENTRIES = 50_000;
const MAX_DEPTH = 32;
/** The project's folder itself, and those in it that hold other agents' prompts, documents and expected answers. */
const DEFINING = /^(|agents|departments|tests|scripted)$/i;

/** A folder that a manifest names for its agent to read. */
export interface OwnFolder {
  /** Absolute, with no link in it. */
  path: string;
  /** From the project's folder, for messages. */
  label: string;
}

/** A file or folder that was skipped. `why` completes a sentence that starts with its path. */
export interface Unread {
  file: string;
  why: string;
}

const isHidden = (name: string): boolean => name.startsWith(".");

/** Says what went wrong without the machine's own paths, which a model need not learn. */
export function describeReadError(error: unknown): string {
  if (error instanceof DeptError) return error.message;
  return `cannot be read (${(error as NodeJS.ErrnoException).code ?? getMessage(error)})`;
}

/** A path that a file names, with forward slashes, and its accents composed or not as they are under `base`. */
export function findOnDisk(base: string, written: string): string {
  const path = written.replaceAll("\\", "/");
  return [path, path.normalize("NFC"), path.normalize("NFD")].find((form) => existsSync(resolve(base, form))) ?? path;
}

/**
 * Finds the folder that the manifest `file` names. A manifest may come from a stranger, so the folder must lie within
 * the agent's own, or the project's for an agent that has none, and be neither hidden nor one of Dept's: as written, and
 * after every link.
 */
export function findOwnFolder(dir: string, file: string, written: string): OwnFolder {
  const home = /^agents\/[^/]+(?=\/[^/]+$)/.exec(file)?.[0];
  const base = resolve(dir, home ?? ".");
  const bound = home ? `the agent's folder, ${home}` : "the project's folder";
  const refuse = (cause: string, remedy: string): never => {
    throw new DeptError("definition", `The folder ${JSON.stringify(written)} ${cause}.`, remedy);
  };
  const checkPath = (path: string): void => {
    const steps = path.split(sep);
    if (isAbsolute(path) || steps[0] === "..") refuse(`leads out of ${bound}`, "Move it inside, with no link.");
    if (steps.some(isHidden)) refuse("is hidden, or inside a hidden folder", "Move it to one with no leading dot.");
    if (!home && DEFINING.test(steps[0] ?? "")) {
      refuse("would open the project's own files to this agent", "Give its documents a folder of their own.");
    }
  };
  if (win32.isAbsolute(written) || written.startsWith("~/")) refuse("is not relative", `Write its path from ${bound}.`);
  const path = findOnDisk(base, written);
  checkPath(relative(base, resolve(base, path)));
  let real: string;
  try {
    real = realpathSync.native(resolve(base, path));
  } catch {
    return refuse("is not there", `Create it, or correct the path, which starts from ${bound}.`);
  }
  checkPath(relative(realpathSync.native(base), real));
  if (!statSync(real).isDirectory()) refuse("is a file", "Name the folder that holds it.");
  return { path: real, label: posix.join(home ?? ".", path).replace(/\/$/, "") };
}

/** Leaves out what is hidden, installed packages, and the lock files of office programs. */
export function listVisibleEntries(folder: string): Dirent[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !isHidden(name) && name !== "node_modules" && !name.startsWith("~$"))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const IS_A_LINK = "is a link, and links are not followed";

/** The plain files under a folder, by their paths from it with forward slashes. */
export function listFiles(root: string): { files: string[]; unread: Unread[] } {
  const files: string[] = [];
  const unread: Unread[] = [];
  const queue = [{ prefix: "", depth: 0 }];
  let count = 0;
  for (const { prefix, depth } of queue) {
    try {
      if (depth > MAX_DEPTH) throw new DeptError("too_large", `is more than ${MAX_DEPTH} folders deep`);
      for (const entry of listVisibleEntries(join(root, prefix))) {
        const file = prefix + entry.name;
        if (++count > MAX_ENTRIES) {
          unread.unshift({ file, why: `and all after it are past the limit of ${MAX_ENTRIES} files and folders` });
          return { files, unread };
        }
        if (entry.isFile()) files.push(file);
        else if (entry.isDirectory()) queue.push({ prefix: `${file}/`, depth: depth + 1 });
        else if (entry.isSymbolicLink()) unread.push({ file, why: IS_A_LINK });
      }
    } catch (error) {
      unread.push({ file: prefix || "./", why: describeReadError(error) });
    }
  }
  return { files, unread };
}

/** Reads a file that was listed, and refuses it if a link has since taken its place or that of a folder above it. */
export async function readOwnFile(root: string, file: string, maxBytes: number): Promise<Buffer> {
  const path = join(root, file);
  if ((await realpath(path)) !== path) throw new DeptError("usage", IS_A_LINK);
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await handle.stat();
    if (!stats.isFile()) throw new DeptError("usage", "is not a plain file");
    if (stats.size > maxBytes) throw new DeptError("too_large", `is larger than ${formatSize(maxBytes)}`);
    return await handle.readFile();
  } finally {
    await handle.close();
  }
}

export async function readOwnText(root: string, file: string, maxBytes: number): Promise<string> {
  const text = decodeStrictly(await readOwnFile(root, file, maxBytes));
  if (text === undefined) throw new DeptError("usage", "is not UTF-8 text");
  return text;
}
