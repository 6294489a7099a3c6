import type { Part } from "@a2a-js/sdk";
import { MEDIA_TYPE, normalizeMediaType } from "../../base/file-names.ts";
import { sha256 } from "../../base/hash.ts";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS } from "../../base/input-limits.ts";
import { decodeStrictly, decodeText } from "../../base/read-text.ts";
import { truncate } from "../../base/text.ts";
import type { Attachment, FileLink } from "../../journal/events.ts";
import { passRails } from "../../policy/rails/rails.ts";
import type { Task } from "../../policy/task.ts";
import { createPart } from "./parts.ts";
import { PeerError } from "./peer-error.ts";

const MAX_URL_LENGTH = 8192;

/** Text cannot get round the rails by travelling as a file. */
async function passFileThroughRails(task: Task, direction: "input" | "output", bytes: Buffer): Promise<Buffer> {
  if (!task.member.rails.some((set) => set[direction]) || decodeStrictly(bytes) === undefined) return bytes;
  const text = decodeText(bytes);
  const passed = await passRails(task, direction, text);
  return passed === text ? bytes : Buffer.from(passed);
}

export async function encodeFiles(task: Task, files: Attachment[] = []): Promise<Part[]> {
  const parts: Part[] = [];
  for (const { id, name, media_type } of files) {
    const value = await passFileThroughRails(task, "input", Buffer.from(await task.run.store.readFile(id)));
    parts.push(createPart({ $case: "raw", value }, media_type, name));
  }
  return parts;
}

async function storeFile(task: Task, part: Part, index: number): Promise<Attachment | FileLink> {
  const { content, filename, mediaType } = part;
  const { store, state } = task.run;
  const given = await passRails(task, "output", String(filename));
  const name = truncate(given.replaceAll(/[\p{C}/\\]/gu, "_"), 200) || `file-${index + 1}`;
  const type = normalizeMediaType(mediaType);
  const media_type = MEDIA_TYPE.test(type) ? type : "application/octet-stream";
  if (content?.$case !== "raw") {
    const url = String(content?.value);
    if (url.length > MAX_URL_LENGTH || !URL.canParse(url)) throw new PeerError("it gave a file whose URL is not valid");
    return { url: await passRails(task, "output", url), name, media_type };
  }
  if (content.value.length > MAX_ATTACHMENT_BYTES) {
    throw new PeerError(`it gave a file that is larger than ${MAX_ATTACHMENT_BYTES / 2 ** 20} MiB`);
  }
  const bytes = await passFileThroughRails(task, "output", content.value);
  const digest = sha256(bytes);
  // The same id after a crash, so that no file is stored twice.
  const id = `file_${sha256(JSON.stringify([state.start.run_id, task.state.origin.task, name, media_type, digest])).slice(0, 20)}`;
  const file = { id, name, media_type, size: bytes.length, sha256: digest };
  await store.saveFile({ ...file, owner: state.start.caller ?? null }, bytes);
  return file;
}

/** Stores the files of an answer. One that is given by its URL is never fetched. */
export async function storeFiles(task: Task, parts: Part[]): Promise<(Attachment | FileLink)[] | undefined> {
  if (parts.length > MAX_ATTACHMENTS) throw new PeerError(`it gave more than ${MAX_ATTACHMENTS} files`);
  const files = [];
  for (const [index, part] of parts.entries()) files.push(await storeFile(task, part, index));
  return files.length > 0 ? files : undefined;
}
