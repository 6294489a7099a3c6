import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { z } from "zod";
import type { Listing } from "../../definitions/parse/discover.ts";
import type { Files } from "./candidate.ts";

/** Beside the manifest, so that an agent and its pin arrive and leave together. */
export const LOCK_FILE = "source.lock";

const strings = z.array(z.string()).optional();

const lockSchema = z.object({
  source: z.string(),
  ref: z.string().optional(),
  commit: z.string().optional(),
  path: z.string().optional(),
  format: z.string(),
  /** Of the file or card that it was made from. */
  sha256: z.string(),
  /** Those that a card named. */
  hosts: strings,
  /** Where its knowledge and skills were copied from. */
  folders: strings,
  /** What was chosen of an API. Among agents with one `slug`, the highest `revision` has the latest choice. */
  api: z
    .object({
      slug: z.string(),
      revision: z.number(),
      only: strings,
      base_url: z.string().optional(),
      auth: strings,
      issuer: z.string().optional(),
      scopes: strings,
    })
    .optional(),
  /** The hash of the MCP server that was declared for it in dept.yaml. */
  server: z.string().optional(),
  /** As they were written, which tells local edits from the source's. */
  files: z.record(z.string(), z.string()),
});

export type Lock = z.infer<typeof lockSchema>;
export type Hashes = Lock["files"];

/** Line ends do not count, since git changes them on some machines. */
function hashFile(bytes: Buffer): string {
  return createHash("sha256").update(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1").digest("hex");
}

export const hashFiles = (files: Files): Hashes =>
  Object.fromEntries([...files].map(([file, bytes]) => [file, hashFile(bytes)]));

/** The agent's own folder, unless it is a single file. */
export function findAgentFolder({ kind, file }: Listing): string | undefined {
  return kind === "agent" && file.split("/").length === 3 ? posix.dirname(file) : undefined;
}

/** Returns undefined for an agent that was written here, or whose lock is not valid. */
export function readLock(dir: string, listing: Listing): Lock | undefined {
  const folder = findAgentFolder(listing);
  if (!folder) return undefined;
  try {
    return lockSchema.parse(JSON.parse(readFileSync(join(dir, folder, LOCK_FILE), "utf8").trim()));
  } catch {
    return undefined;
  }
}

/** By slug. */
export function readLocks(dir: string, listings: Iterable<Listing>): Map<string, Lock> {
  const locks = new Map<string, Lock>();
  for (const listing of listings) {
    const lock = readLock(dir, listing);
    if (lock) locks.set(listing.slug, lock);
  }
  return locks;
}

/** A folder's file is the same one, whichever of the folders above it was named. */
export const describeOrigin = ({ source, path = "" }: Pick<Lock, "source" | "path">): string =>
  source.includes("://") ? `${source.replace(/\.git$/, "")} ${path}`.trim() : posix.join(source, path);

export function hashFolder(folder: string, within = ""): Hashes {
  const hashes = readdirSync(join(folder, within), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(within, entry.name);
    if (path === LOCK_FILE || entry.name === ".DS_Store") return [];
    if (entry.isDirectory()) return Object.entries(hashFolder(folder, path));
    return [[path, entry.isFile() ? hashFile(readFileSync(join(folder, path))) : "not a file"]];
  });
  return Object.fromEntries(hashes);
}

/** The files that are new, changed or gone. */
export function listChangedFiles(before: Hashes, after: Hashes): string[] {
  return Object.keys({ ...before, ...after })
    .filter((file) => before[file] !== after[file])
    .sort();
}
