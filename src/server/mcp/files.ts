import { isUtf8 } from "node:buffer";
import type { ContentBlock, EmbeddedResource, ResourceLink } from "@modelcontextprotocol/server";
import type { Attachment, FileLink } from "../../journal/events.ts";
import type { Transcript } from "../../service/transcript.ts";

export const FILE_URI = "dept://runs/{run}/files/{file}";

/** Not every host follows a link, so a text of up to this size comes with the result. */
const MAX_EMBEDDED_BYTES = 32 * 1024;
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)$/;

export function toLink(run: string, file: Attachment | FileLink): Omit<ResourceLink, "type"> {
  const { name, media_type: mimeType } = file;
  if ("url" in file) return { uri: file.url, name, mimeType };
  return { uri: FILE_URI.replace("{run}", run).replace("{file}", file.id), name, mimeType, size: file.size };
}

export async function readContents(transcript: Transcript, id: string): Promise<EmbeddedResource["resource"]> {
  const { data: bytes, ...file } = await transcript.readFile(id);
  const { uri, mimeType } = toLink(transcript.result.run_id, file);
  const isText = TEXT_TYPE.test(file.media_type) && isUtf8(bytes);
  return isText ? { uri, mimeType, text: bytes.toString() } : { uri, mimeType, blob: bytes.toString("base64") };
}

export async function toBlock(transcript: Transcript, file: Attachment | FileLink): Promise<ContentBlock> {
  if ("url" in file || file.size > MAX_EMBEDDED_BYTES || !TEXT_TYPE.test(file.media_type)) {
    return { type: "resource_link", ...toLink(transcript.result.run_id, file) };
  }
  return { type: "resource", resource: await readContents(transcript, file.id) };
}
