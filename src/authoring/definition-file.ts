import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Readable } from "node:stream";
import { DeptError, getMessage, refuse } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { MAX_FILE_BYTES } from "../base/input-limits.ts";
import { isName, NAME_RULE } from "../base/names.ts";
import { readText } from "../base/read-text.ts";
import { replaceFile } from "../base/replace-file.ts";
import { discover, type FileKind, type Listing } from "../definitions/parse/discover.ts";

/** A definition's file as it is on disk now, which may be newer than what a server has loaded. */
export type DefinitionFile = Listing<FileKind> & VersionedFile;

export interface VersionedFile {
  file: string;
  /** Empty, with no version, while there is no such file. */
  text: string;
  version: string | null;
}

function readBytes(path: string): Buffer | undefined {
  try {
    return existsSync(path) ? readFileSync(path) : undefined;
  } catch (error) {
    const summary = `${basename(path)} cannot be read (${getMessage(error)}).`;
    throw new DeptError("unavailable", summary, "Check its permissions.");
  }
}

const hashVersion = (bytes: Buffer | undefined): string | null => (bytes ? sha256(bytes.toString("latin1")) : null);

export async function readDefinition(dir: string, kind: FileKind, slug: string): Promise<DefinitionFile> {
  if (!isName(slug)) refuse(`"${slug}" is not a valid slug.`, NAME_RULE);
  const sharing: FileKind[] = kind === "trigger" ? [kind] : ["agent", "department"];
  const listed = sharing.flatMap((one) => discover(dir, one, []));
  // On some disks these two would be one file.
  const same =
    listed.find((one) => one.slug === slug) ?? listed.find((one) => one.slug.toLowerCase() === slug.toLowerCase());
  if (same && (same.kind !== kind || same.slug !== slug)) {
    throw new DeptError("conflict", `The slug "${slug}" is taken by ${same.file}.`, "Choose another.");
  }
  return { slug, kind, ...(await readVersioned(dir, same?.file ?? `${kind}s/${slug}.yaml`)) };
}

/** Throws unless there is such a file. */
export async function findDefinition(dir: string, kind: FileKind, slug: string): Promise<DefinitionFile> {
  const onDisk = await readDefinition(dir, kind, slug).catch((error) => {
    if (error instanceof DeptError && error.code === "conflict") return undefined;
    throw error;
  });
  if (!onDisk?.version) throw new DeptError("not_found", `There is no ${kind} "${slug}".`, "See the catalog.");
  return onDisk;
}

export async function readVersioned(dir: string, file: string, maxBytes = MAX_FILE_BYTES): Promise<VersionedFile> {
  const bytes = readBytes(join(dir, file));
  const text = bytes ? await readText(Readable.from([bytes]), file, maxBytes) : "";
  return { file, text, version: hashVersion(bytes) };
}

export function changedOnDisk(file: string, version: string | null): DeptError {
  if (version === null) return new DeptError("conflict", `${file} exists already.`, "Choose another name.");
  const summary = `${file} has changed on disk since it was read.`;
  return new DeptError("conflict", summary, "Nothing was saved. Read it again.");
}

export function refuseIfChanged(dir: string, { file, version }: Omit<VersionedFile, "text">): void {
  if (hashVersion(readBytes(join(dir, file))) !== version) throw changedOnDisk(file, version);
}

/** The file keeps its mode and any link to it. */
function overwrite(file: string, bytes: Buffer): void {
  const path = realpathSync(file);
  accessSync(path, constants.W_OK);
  replaceFile(path, bytes, statSync(path).mode);
}

/** With the byte-order mark of `before`, and the line ends that most of its lines have. */
function encodeLike(before: string, text: string): Buffer {
  const count = (end: RegExp): number => before.match(end)?.length ?? 0;
  const lines = count(/\r\n/g) > count(/(?<!\r)\n/g) ? text.replaceAll("\n", "\r\n") : text;
  return Buffer.from(before.startsWith("\ufeff") ? `\ufeff${lines}` : lines);
}

/** Writes only over the version that the edit started from, with no await after the check. Returns the new version. */
export function writeDefinition(dir: string, onDisk: VersionedFile, text: string): string | null {
  const { file, version } = onDisk;
  const path = join(dir, file);
  const before = readBytes(path);
  if (hashVersion(before) !== version) throw changedOnDisk(file, version);
  if (text === onDisk.text) return version;
  const bytes = encodeLike(String(before ?? ""), text);
  try {
    mkdirSync(dirname(path), { recursive: true });
    if (before) overwrite(path, bytes);
    else writeFileSync(path, bytes, { flag: "wx", flush: true });
  } catch (error) {
    const remedy = "Check its permissions, and its folder's.";
    throw new DeptError("unavailable", `${file} cannot be written (${getMessage(error)}).`, remedy);
  }
  return hashVersion(bytes);
}
