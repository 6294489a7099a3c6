import { createHash } from "node:crypto";
import { DeptError } from "../definitions/errors.ts";
import { essenceOf, FILE_NAME, MEDIA_TYPE } from "../definitions/file-names.ts";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS } from "../definitions/input-limits.ts";
import type { Attachment } from "../journal/events.ts";
import type { Store } from "../journal/store.ts";
import { newId } from "./ids.ts";

export interface Upload {
  name: string;
  /** Default: application/octet-stream. */
  media_type?: string;
  data: Uint8Array;
}

export async function keepFile(store: Store, upload: Upload, caller: string | undefined): Promise<Attachment> {
  const { name, data, media_type: given = "application/octet-stream" } = upload;
  const media_type = essenceOf(given);
  if (typeof name !== "string" || !FILE_NAME.test(name)) {
    throw new DeptError("usage", "That is not a valid file name.\nUse 1 to 200 characters, with no slash.");
  }
  if (!MEDIA_TYPE.test(media_type) || !(data instanceof Uint8Array)) {
    throw new DeptError("usage", `${name} lacks its bytes or a valid media type.\nGive a type such as image/png.`);
  }
  if (data.length > MAX_ATTACHMENT_BYTES) {
    throw new DeptError("too_large", `${name} is larger than ${MAX_ATTACHMENT_BYTES / 2 ** 20} MiB.\nSend less of it.`);
  }
  const sha256 = createHash("sha256").update(data).digest("hex");
  // macOS gives names with their accents apart, and a model writes them composed.
  const file = { id: newId("file"), name: name.normalize(), media_type, size: data.length, sha256 };
  await store.keepFile({ ...file, owner: caller ?? null }, data);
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

export async function attach(store: Store, files: (Upload | string)[], caller?: string): Promise<Attachment[]> {
  if (files.length > MAX_ATTACHMENTS) {
    throw new DeptError("too_large", `A request has at most ${MAX_ATTACHMENTS} files.\nSend fewer.`);
  }
  return Promise.all(
    files.map((file) => (typeof file === "string" ? findFile(store, file, caller) : keepFile(store, file, caller))),
  );
}
