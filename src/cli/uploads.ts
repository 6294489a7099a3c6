import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { getMessage, refuse } from "../base/errors.ts";
import { MAX_ATTACHMENT_BYTES } from "../base/input-limits.ts";
import type { Upload } from "../engine/files.ts";
import { identifyFile } from "../tools/documents/formats.ts";

/** Its type goes by its bytes, then its extension. One byte past the limit is read, which is enough for it to be refused. */
export async function readUpload(path: string): Promise<Upload> {
  const { default: mime } = await import("mime");
  const data = await buffer(createReadStream(path, { end: MAX_ATTACHMENT_BYTES })).catch((error) => {
    refuse(`${path} cannot be read (${getMessage(error)}).`, "Check the path.");
  });
  const name = basename(path);
  const label = { name, media_type: mime.getType(path) ?? undefined };
  const { format, media_type } = await identifyFile(label, data);
  return format === "unreadable" ? { ...label, data } : { name, media_type, data };
}
