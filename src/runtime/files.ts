import { createHash } from "node:crypto";
import { DeptError } from "../definitions/errors.ts";
import { essenceOf, FILE_NAME, MEDIA_TYPE } from "../definitions/file-names.ts";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS } from "../definitions/input-limits.ts";
import { decodeText, textIn } from "../definitions/read-text.ts";
import type { Attachment } from "../journal/events.ts";
import type { Store } from "../journal/store.ts";
import { newId } from "./ids.ts";
import type { Worker } from "./worker.ts";

export interface Upload {
  name: string;
  /** Default: application/octet-stream. */
  media_type?: string;
  data: Uint8Array;
}

/** A file keeps its very bytes, unless it is text that holds a known secret. That is kept masked, as UTF-8. */
function withoutSecrets({ project }: Worker, data: Uint8Array): Uint8Array {
  if (data.length > MAX_ATTACHMENT_BYTES) return data;
  const text = decodeText(data);
  const masked = project.secrets().mask(text);
  return masked === text || textIn(data) === undefined ? data : Buffer.from(masked);
}

export async function keepFile(worker: Worker, upload: Upload, caller: string | undefined): Promise<Attachment> {
  const { name, media_type: given = "application/octet-stream" } = upload;
  const media_type = essenceOf(given);
  if (typeof name !== "string" || !FILE_NAME.test(name)) {
    throw new DeptError("usage", "That is not a valid file name.\nUse 1 to 200 characters, with no slash.");
  }
  if (!MEDIA_TYPE.test(media_type) || !(upload.data instanceof Uint8Array)) {
    throw new DeptError("usage", `${name} lacks its bytes or a valid media type.\nGive a type such as image/png.`);
  }
  const data = withoutSecrets(worker, upload.data);
  if (data.length > MAX_ATTACHMENT_BYTES) {
    throw new DeptError("too_large", `${name} is larger than ${MAX_ATTACHMENT_BYTES / 2 ** 20} MiB.\nSend less of it.`);
  }
  const sha256 = createHash("sha256").update(data).digest("hex");
  // macOS gives names with their accents apart, and a model writes them composed.
  const file = { id: newId("file"), name: name.normalize(), media_type, size: data.length, sha256 };
  await worker.store.keepFile({ ...file, owner: caller ?? null }, data);
  return file;
}

/** To a caller, another's file is the same as none. */
export async function findFile(store: Store, id: string, caller: string | undefined): Promise<Attachment> {
  const stored = await store.file(id);
  if (!stored || (caller !== undefined && stored.owner !== caller)) {
    throw new DeptError("not_found", `There is no file "${id}".\nUpload it first.`);
  }
  const { owner: _owner, ...file } = stored;
  return file;
}

export async function attach(worker: Worker, files: (Upload | string)[], caller?: string): Promise<Attachment[]> {
  if (files.length > MAX_ATTACHMENTS) {
    throw new DeptError("too_large", `A request has at most ${MAX_ATTACHMENTS} files.\nSend fewer.`);
  }
  return Promise.all(
    files.map((file) =>
      typeof file === "string" ? findFile(worker.store, file, caller) : keepFile(worker, file, caller),
    ),
  );
}
