import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { discover, type Kind, type Listing } from "../../definitions/discover.ts";
import { DeptError, messageOf } from "../../definitions/errors.ts";
import { MAX_FILE_BYTES } from "../../definitions/input-limits.ts";
import { sha256 } from "../../definitions/pin.ts";
import { readText } from "../../definitions/read-text.ts";
import { isName, NAME_RULE } from "../../definitions/schemas/common.ts";

/** A definition's file as it is on disk now, which may be newer than what a server has loaded. */
export interface DefinitionFile extends Listing {
  /** Empty, with no version, while there is no such file. */
  text: string;
  version: string | null;
}

function bytesIn(path: string): Buffer | undefined {
  return existsSync(path) ? readFileSync(path) : undefined;
}

const versionOf = (bytes: Buffer | undefined): string | null => (bytes ? sha256(bytes.toString("latin1")) : null);

export async function readDefinition(dir: string, kind: Kind, slug: string): Promise<DefinitionFile> {
  if (!isName(slug)) throw new DeptError("usage", `"${slug}" is not a valid slug.\n${NAME_RULE}`);
  const listed = [...discover(dir, "agent", []), ...discover(dir, "department", [])];
  // On some disks these two would be one file.
  const same =
    listed.find((one) => one.slug === slug) ?? listed.find((one) => one.slug.toLowerCase() === slug.toLowerCase());
  if (same && (same.kind !== kind || same.slug !== slug)) {
    throw new DeptError("conflict", `The slug "${slug}" is taken by ${same.file}.\nChoose another.`);
  }
  const file = same?.file ?? `${kind}s/${slug}.yaml`;
  const bytes = bytesIn(join(dir, file));
  const text = bytes ? await readText(Readable.from([bytes]), file, MAX_FILE_BYTES) : "";
  return { slug, kind, file, text, version: versionOf(bytes) };
}

export function changedOnDisk(file: string, version: string | null): DeptError {
  const cause = version === null ? `${file} exists already.` : `${file} has changed on disk since it was read.`;
  return new DeptError("conflict", `${cause}\nNothing was saved. Read it again, or choose another name.`);
}

/**
 * Writes only over the version that the edit started from. Nothing is awaited between the look and the rename, and the
 * file keeps its line ends, its byte-order mark, its mode and any link to it.
 */
export function writeDefinition(dir: string, { file, version }: DefinitionFile, text: string): void {
  const before = bytesIn(join(dir, file));
  if (versionOf(before) !== version) throw changedOnDisk(file, version);
  try {
    if (!before) {
      mkdirSync(dirname(join(dir, file)), { recursive: true });
      writeFileSync(join(dir, file), text, { flag: "wx", flush: true });
      return;
    }
    const path = realpathSync(join(dir, file));
    const draft = join(dirname(path), `.${randomUUID()}`);
    const mark = before.toString().startsWith("\ufeff") ? "\ufeff" : "";
    const lines = before.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
    writeFileSync(draft, mark + lines, { mode: statSync(path).mode, flush: true });
    renameSync(draft, path);
  } catch (error) {
    throw new DeptError(
      "unavailable",
      `${file} cannot be written (${messageOf(error)}).\nCheck its folder's permissions.`,
    );
  }
}
