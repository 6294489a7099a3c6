import { isUtf8 } from "node:buffer";
import type { ContentBlock, EmbeddedResource, ResourceLink } from "@modelcontextprotocol/server";
import { DeptError } from "../../base/errors.ts";
import type { Attachment, FileLink } from "../../journal/events.ts";
import type { Door } from "./door.ts";

export const FILE_URI = "dept://runs/{run}/files/{file}";

/** Not every host follows a link, so a text of up to this size comes with the result. */
const MAX_EMBEDDED_BYTES = 32 * 1024;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)$/;

export function linkOf(run: string, file: Attachment | FileLink): Omit<ResourceLink, "type"> {
  const { name, media_type: mimeType } = file;
  if ("url" in file) return { uri: file.url, name, mimeType };
  return { uri: FILE_URI.replace("{run}", run).replace("{file}", file.id), name, mimeType, size: file.size };
}

async function contentsOf({ worker }: Door, run: string, file: Attachment): Promise<EmbeddedResource["resource"]> {
  const { uri, mimeType } = linkOf(run, file);
  const bytes = Buffer.from(await worker.store.readFile(file.id));
  const isText = TEXT_TYPE.test(file.media_type) && isUtf8(bytes);
  return isText ? { uri, mimeType, text: bytes.toString() } : { uri, mimeType, blob: bytes.toString("base64") };
}

export async function blockOf(door: Door, run: string, file: Attachment | FileLink): Promise<ContentBlock> {
  if ("url" in file || file.size > MAX_EMBEDDED_BYTES || !TEXT_TYPE.test(file.media_type)) {
    return { type: "resource_link", ...linkOf(run, file) };
  }
  return { type: "resource", resource: await contentsOf(door, run, file) };
}

/** A file is reached only through a run of one's own that handed it back. */
export async function readFile(door: Door, run: string, id: string): Promise<EmbeddedResource["resource"]> {
  const { files } = await (await door.get(run)).snapshot();
  const file = files.find((handed): handed is Attachment => "id" in handed && handed.id === id);
  if (!file) throw new DeptError("not_found", `${run} handed back no such file.`, "Use a link from its result.");
  return contentsOf(door, run, file);
}
