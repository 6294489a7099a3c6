import { createHash } from "node:crypto";
import { DeptError, getMessage } from "../../base/errors.ts";
import { formatSize } from "../../base/input-limits.ts";
import { parseJsonOr } from "../../base/json-text.ts";
import { readLines } from "../../base/read-text.ts";
import { FORMAT, hasEnded } from "../../journal/events.ts";
import {
  EXPORT_FORMAT,
  type Header,
  header as headerSchema,
  KINDS,
  type Kind,
  RECORDS,
  type StoreRecord,
} from "../../store/upkeep/records.ts";

const MAX_LINE_BYTES = 128 * 1024 * 1024;
const CHUNK_LENGTH = 256 * 1024;

export interface Contents {
  runs: number;
  /** Of `runs`, those that wait or have work to do. */
  unfinished: number;
  files: number;
}

export function tally(contents: Contents, record: StoreRecord): void {
  if (record.type === "file") contents.files += 1;
  if (record.type === "run") contents.runs += 1;
  if (record.type === "run" && !hasEnded(record.status)) contents.unfinished += 1;
}

/** The text of an export, counted into `contents`. Its last line has a hash of all the others, each with its newline. */
export async function* writeChunks(
  records: AsyncIterable<StoreRecord>,
  move: boolean,
  contents: Contents,
): AsyncIterable<string> {
  const header: Header = { type: "dept-export", format: EXPORT_FORMAT, exported_at: Date.now(), move };
  const hash = createHash("sha256");
  let chunk = `${JSON.stringify(header)}\n`;
  for await (const record of records) {
    tally(contents, record);
    chunk += `${JSON.stringify(record)}\n`;
    if (chunk.length < CHUNK_LENGTH) continue;
    hash.update(chunk);
    yield chunk;
    chunk = "";
  }
  yield `${chunk}${JSON.stringify({ type: "end", sha256: hash.update(chunk).digest("hex") })}\n`;
}

function refuse(path: string, cause: string, remedy = "Copy it again, or export it again."): never {
  throw new DeptError("usage", `${path} ${cause}, so nothing was imported.`, remedy);
}

/** A byte-order mark, Windows line ends and blank lines change no record, and are let pass. */
async function* readFilledLines(path: string): AsyncIterable<string> {
  const tooLong = (): never => refuse(path, `has a line of more than ${formatSize(MAX_LINE_BYTES)}`);
  try {
    for await (const [text] of readLines(path, MAX_LINE_BYTES, tooLong)) if (text.trim()) yield text.trim();
  } catch (error) {
    if (error instanceof DeptError) throw error;
    refuse(path, `cannot be read (${getMessage(error)})`, "Name a file that `dept export` wrote.");
  }
}

function parsed(line: string): Record<string, unknown> {
  return Object(parseJsonOr(line, {}));
}

const refuseNewer = (path: string): never => refuse(path, "was written by a newer Dept", "Upgrade dept-agents.");

export async function readHeader(path: string): Promise<Header> {
  for await (const line of readFilledLines(path)) {
    const first = parsed(line);
    if (first.type === "dept-export" && Number(first.format) > EXPORT_FORMAT) refuseNewer(path);
    const { data } = headerSchema.safeParse(first);
    if (data) return data;
    break;
  }
  return refuse(path, "is not an export of Dept's", "Name a file that `dept export` wrote, unpacked and in UTF-8.");
}

/** A file that is cut or altered throws, at the latest after its last record. */
export async function* readRecords(path: string): AsyncIterable<StoreRecord> {
  const hash = createHash("sha256");
  let number = 0;
  let place = 0;
  let isWhole = false;
  for await (const line of readFilledLines(path)) {
    number += 1;
    const { type, ...fields } = parsed(line);
    if (isWhole) refuse(path, "has been altered: it goes on after its end");
    if (type === "end") {
      if (fields.sha256 !== hash.digest("hex")) refuse(path, "has been altered: its checksum does not match");
      isWhole = true;
      continue;
    }
    hash.update(line).update("\n");
    if (number === 1) continue;
    place = KINDS.indexOf(type as Kind, place);
    const data = place < 0 ? undefined : RECORDS[type as Kind].safeParse(fields).data;
    if (!data) refuse(path, `is cut short or has been altered at line ${number}`);
    const record = { type, ...data } as StoreRecord;
    if (record.type === "event" && record.id === 1 && Number(parsed(record.json).format) > FORMAT) refuseNewer(path);
    yield record;
  }
  if (!isWhole) refuse(path, "is cut short");
}
