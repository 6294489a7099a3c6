import { z } from "zod";
import { refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Upload } from "../../engine/files.ts";
import type { ChatMessage } from "../../service/chat/chat.ts";

const part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("refusal"), refusal: z.string() }),
  z.object({ type: z.literal("image_url"), image_url: z.union([z.string(), z.object({ url: z.string() })]) }),
  z.object({ type: z.literal("input_audio"), input_audio: z.object({ data: z.string(), format: z.string() }) }),
  z.object({
    type: z.literal("file"),
    file: z.object({ filename: z.string().nullish(), file_data: z.string("Give the file itself, as a data URL") }),
  }),
]);

export const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.preprocess((text) => (typeof text === "string" ? [{ type: "text", text }] : (text ?? [])), z.array(part)),
});

const DATA_URL = /^data:([^,]{0,300}),/i;

function decodeBase64(base64: string): Buffer {
  if (!/[^\w+/=\s-]/.test(base64)) return Buffer.from(base64, "base64");
  refuse("A file's data is not base64.", "Send it as data:<media type>;base64,<data>.");
}

/** A file with no name is named after its bytes, so that it has the same name in every request. */
function toUpload(base64: string, media_type: string | undefined, given?: string | null): Upload {
  const [, kind = "file", extension = "bin"] = /^(\w+)\/(\w+)/.exec(media_type ?? "") ?? [];
  const name = given?.split(/[/\\]/).at(-1) || `${kind}-${sha256(base64).slice(0, 8)}.${extension}`;
  return { name, media_type, data: decodeBase64(base64) };
}

/** Any address but a data URL is passed on as text, and never fetched. */
export function fromUrl(url: string, name?: string | null): { text: string } | { file: Upload } {
  const [start, type = ""] = DATA_URL.exec(url) ?? [];
  if (start === undefined) return { text: url };
  if (/;base64$/i.test(type)) return { file: toUpload(url.slice(start.length), type.split(";")[0] || undefined, name) };
  refuse("A data URL is not in base64.", "Send it as data:<media type>;base64,<data>.");
}

function readPart(given: z.infer<typeof part>): { text: string } | { file: Upload } {
  switch (given.type) {
    case "text":
      return given;
    case "refusal":
      return { text: given.refusal };
    case "image_url":
      return fromUrl(typeof given.image_url === "string" ? given.image_url : given.image_url.url);
    case "input_audio":
      return { file: toUpload(given.input_audio.data, `audio/${given.input_audio.format}`) };
    case "file": {
      const { filename, file_data } = given.file;
      if (/^\w{1,20}:/.test(file_data)) return fromUrl(file_data, filename);
      return { file: toUpload(file_data, undefined, filename) };
    }
  }
}

export function readMessage({ role, content }: z.infer<typeof message>): ChatMessage {
  const pieces = content.map(readPart);
  return {
    role,
    text: pieces.flatMap((piece) => ("text" in piece ? [piece.text] : [])).join("\n"),
    files: pieces.flatMap((piece) => ("file" in piece ? [piece.file] : [])),
    otherParts: content.filter(({ type }) => type !== "text"),
  };
}
