import { readdirSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import type { Problem } from "./errors.ts";
import { DATA_EXTENSIONS } from "./read-source.ts";

export type Kind = "agent" | "department";

export interface Listing {
  slug: string;
  kind: Kind;
  /** Relative to the project's folder, with forward slashes. */
  file: string;
}

const EXTENSIONS = { agent: [...DATA_EXTENSIONS, ".md"], department: DATA_EXTENSIONS };

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** Leaves out hidden files, drafts that start with "_", editors' leftovers and READMEs. */
function entriesOf(folder: string): string[] {
  if (!isFolder(folder)) return [];
  return readdirSync(folder)
    .filter((entry) => !/^([._~#]|readme\b)/i.test(entry))
    .sort();
}

function stemOf(entry: string, extensions: string[]): string | undefined {
  const extension = extname(entry);
  return extensions.includes(extension.toLowerCase()) ? entry.slice(0, -extension.length).normalize() : undefined;
}

/** The files in a folder that are called one of `stems`, in any data format. */
export function findNamed(folder: string, stems: string[], extensions = DATA_EXTENSIONS): string[] {
  return entriesOf(folder).filter((entry) => stems.includes(stemOf(entry, extensions) ?? ""));
}

export function discover(dir: string, kind: Kind, problems: Problem[]): Listing[] {
  const folder = `${kind}s`;
  return entriesOf(join(dir, folder)).flatMap((entry): Listing[] => {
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
    const slug = stemOf(entry, EXTENSIONS[kind]);
    if (slug !== undefined) return [{ slug, kind, file }];
    if (!entry.toLowerCase().endsWith(".txt")) return [];
    return ignore("This file is not read, because of its extension.", `Use one of ${EXTENSIONS[kind].join(", ")}.`);
  });
}
