import { existsSync, readdirSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { getMessage, type Problem, refuse } from "../../base/errors.ts";
import { DATA_EXTENSIONS } from "./read-source.ts";

export type Kind = "agent" | "department";

/** A kind of file that can be edited through the API. Triggers have slugs of their own. */
export type FileKind = Kind | "trigger";

export interface Listing<Of = Kind> {
  slug: string;
  kind: Of;
  /** Relative to the project's folder, with forward slashes. */
  file: string;
}

const EXTENSIONS = { agent: [...DATA_EXTENSIONS, ".md"], department: DATA_EXTENSIONS, trigger: DATA_EXTENSIONS };

/** A path that cannot be looked at is no folder. Reading it as a file gives the reason. */
export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

const NOT_DEFINITIONS = /^([._~#]|readme((\.[\w-]+)?\.(md|txt))?$)/i;
/** What a definition ends in when an editor or its author chose an extension that is not read. */
const NEAR_MISSES = /\.(txt|md|markdown|jsonc|json5)$/i;

/** Leaves out hidden files, drafts that start with "_", editors' leftovers and READMEs. */
export function listEntries(folder: string): string[] {
  if (!isFolder(folder)) return [];
  try {
    return readdirSync(folder)
      .filter((entry) => !NOT_DEFINITIONS.test(entry))
      .sort();
  } catch (error) {
    refuse(`The folder ${folder} cannot be read (${getMessage(error)}).`, "Check its permissions.");
  }
}

export function stripExtension(entry: string, extensions = DATA_EXTENSIONS): string | undefined {
  const extension = extname(entry);
  return extensions.includes(extension.toLowerCase()) ? entry.slice(0, -extension.length).normalize() : undefined;
}

/** The attachments of the test file `x.yaml` are kept in `x.files/`. */
export const FILES_SUFFIX = ".files";
const MAX_DEPTH = 4;

/** The data files in a folder of the project and in those below it, without tests' attachments. */
export function listDataFiles(dir: string, folder: string, depth = 0): string[] {
  return listEntries(join(dir, folder)).flatMap((entry) => {
    const file = `${folder}/${entry}`;
    if (!isFolder(join(dir, file))) return stripExtension(entry) === undefined ? [] : [file];
    return entry.endsWith(FILES_SUFFIX) || depth >= MAX_DEPTH ? [] : listDataFiles(dir, file, depth + 1);
  });
}

/** The files in a folder that are called one of `stems`, in any letter case and any data format. */
export function findNamed(folder: string, stems: string[], extensions = DATA_EXTENSIONS): string[] {
  const wanted = stems.map((stem) => stem.normalize().toLowerCase());
  return listEntries(folder).filter((entry) => wanted.includes(stripExtension(entry, extensions)?.toLowerCase() ?? ""));
}

export function discover<Of extends FileKind>(dir: string, kind: Of, problems: Problem[]): Listing<Of>[] {
  const folder = `${kind}s`;
  return listEntries(join(dir, folder)).flatMap((entry): Listing<Of>[] => {
    const file = `${folder}/${entry}`;
    const ignore = (message: string, remedy: string): [] => {
      problems.push({ severity: "warning", file, line: 1, message, remedy });
      return [];
    };
    if (kind === "agent" && isFolder(join(dir, file))) {
      const slug = entry.normalize();
      const manifests = findNamed(join(dir, file), ["agent", "manifest", slug], EXTENSIONS.agent);
      if (manifests.length === 0) return ignore("This folder holds no manifest.", "Add agent.yaml or agent.md to it.");
      return manifests.map((manifest) => ({ slug, kind, file: `${file}/${manifest}` }));
    }
    const slug = stripExtension(entry, EXTENSIONS[kind]);
    if (slug !== undefined) return [{ slug, kind, file }];
    if (isFolder(join(dir, file))) return ignore("This folder is not read.", `Keep each ${kind} in ${folder}/.`);
    if (!NEAR_MISSES.test(entry)) return [];
    return ignore("This file is not read, because of its extension.", `Use one of ${EXTENSIONS[kind].join(", ")}.`);
  });
}
