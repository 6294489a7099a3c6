import { DeptError } from "../base/errors.ts";
import { isRecord } from "../base/input-limits.ts";
import { listDataFiles } from "../definitions/parse/discover.ts";
import { parseSource } from "../definitions/parse/read-source.ts";
import { MAX_TEST_FILE_BYTES } from "../definitions/schemas/test.ts";
import { readVersioned, type VersionedFile } from "./definition-file.ts";

export interface DataFile extends VersionedFile {
  /** As it is written, so nothing in it has been checked. */
  value: Record<string, unknown>;
}

/** Undefined for one that cannot be read, or is too large. */
export function readIfReadable(dir: string, file: string): Promise<VersionedFile | undefined> {
  return readVersioned(dir, file, MAX_TEST_FILE_BYTES).catch((error) =>
    error instanceof DeptError ? undefined : Promise.reject(error),
  );
}

/** The files of a folder, such as the tests, whose text holds one of these words. Those that do not parse are left out. */
export async function readDataFiles(dir: string, folder: string, words: string[]): Promise<DataFile[]> {
  const found: DataFile[] = [];
  for (const file of listDataFiles(dir, folder)) {
    const read = await readIfReadable(dir, file);
    if (!read || !words.some((word) => read.text.normalize().includes(word))) continue;
    const source = await parseSource(file, read.text).catch(() => undefined);
    if (isRecord(source?.value)) found.push({ ...read, value: source.value });
  }
  return found;
}
