import { type Dirent, lstatSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { join, posix } from "node:path";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { sum } from "../../base/lists.ts";
import { readSmallFile } from "../../definitions/parse/read-source.ts";
import type { Files } from "./candidate.ts";

export const MIB = 1024 * 1024;
export const MAX_SOURCE_BYTES = 256 * MIB;
export const MAX_SOURCE_FILES = 50_000;
const MAX_FOLDER_BYTES = 64 * MIB;
const MAX_FOLDER_FILES = 2000;
const MAX_DEPTH = 32;

/** Where other tools keep their agents. No other hidden file is read, so no .env or .git comes along. */
const TOOL_FOLDERS = /^\.(claude|cursor|gemini|github|opencode|agents)$/;

/** A source's files. Paths are relative and have forward slashes. No link is followed, so none leads out. */
export class Tree {
  readonly root: string;
  /** What the source calls its top folder. */
  readonly name: string;
  #bytesRead = 0;

  constructor(root: string, name: string) {
    this.name = name;
    this.root = root;
  }

  /** Returns undefined for a path that is missing, or passes through a link. */
  stat(path: string): Stats | undefined {
    let at = this.root;
    let stats: Stats | undefined = lstatSync(at);
    for (const step of path.split("/")) {
      if (!stats?.isDirectory() || step === ".." || /[\\\0]/.test(step) || step.length > 255) return undefined;
      at = join(at, step);
      stats = lstatSync(at, { throwIfNoEntry: false });
    }
    return stats?.isSymbolicLink() ? undefined : stats;
  }

  /** Regular files, and the links that were passed over. */
  list(folder: string): { files: string[]; links: string[] } {
    const found = { files: [] as string[], links: [] as string[] };
    let seen = 0;
    const visit = (at: string, depth: number): void => {
      for (const entry of this.#entries(at)) {
        if (++seen > MAX_SOURCE_FILES || depth > MAX_DEPTH) {
          const limits = `${MAX_SOURCE_FILES} files or ${MAX_DEPTH} levels`;
          throw new DeptError("too_large", `The source has more than ${limits}.`, "Name a folder within it.");
        }
        const { name } = entry;
        if (name === "node_modules" || /[\\\p{Cc}]/u.test(name)) continue;
        if (name.startsWith(".") && !TOOL_FOLDERS.test(name)) continue;
        const path = posix.join(at, name);
        if (entry.isDirectory()) visit(path, depth + 1);
        else if (entry.isFile()) found.files.push(path);
        else if (entry.isSymbolicLink()) found.links.push(path);
      }
    };
    visit(folder, 0);
    return found;
  }

  text(path: string): Promise<string> {
    this.#count(Math.min(this.stat(path)?.size ?? 0, MAX_FILE_BYTES));
    return readSmallFile(join(this.root, path));
  }

  /** A folder's files under the name `as`. None keeps its mode, so none can be run. */
  copy(folder: string, as: string, leftOut: string[]): Files {
    const { files, links } = this.list(folder);
    const bytes = sum(files, (file) => this.stat(file)?.size ?? 0);
    if (files.length > MAX_FOLDER_FILES || bytes > MAX_FOLDER_BYTES) {
      const limits = `${MAX_FOLDER_FILES} files or ${MAX_FOLDER_BYTES / MIB} MiB`;
      refuse(`The folder ${folder} holds more than ${limits}.`, "Copy this agent by hand.");
    }
    this.#count(bytes);
    leftOut.push(...links.map((link) => `${link}: links are not followed.`));
    try {
      return new Map(files.map((file) => [`${as}${file.slice(folder.length)}`, readFileSync(join(this.root, file))]));
    } catch (error) {
      refuse(`${folder} cannot be read (${getMessage(error)}).`, "Check its permissions.");
    }
  }

  #entries(folder: string): Dirent[] {
    try {
      return readdirSync(join(this.root, folder), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (error) {
      refuse(`${folder} cannot be read (${getMessage(error)}).`, "Check its permissions.");
    }
  }

  #count(bytes: number): void {
    this.#bytesRead += bytes;
    if (this.#bytesRead <= MAX_SOURCE_BYTES) return;
    const cause = `The source's agents come to more than ${MAX_SOURCE_BYTES / MIB} MiB.`;
    throw new DeptError("too_large", cause, "Name a folder within it.");
  }
}
