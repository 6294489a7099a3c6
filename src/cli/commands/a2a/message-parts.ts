import type { Part } from "@a2a-js/sdk";
import { DeptError, getMessage, refuse } from "../../../base/errors.ts";
import { parseExactly } from "../../../base/exact-numbers.ts";
import { MAX_ATTACHMENT_BYTES, MAX_PROMPT_BYTES } from "../../../base/input-limits.ts";
import { findExcessInJson } from "../../../base/json-count.ts";
import { decodeStrictly, readText } from "../../../base/read-text.ts";
import type { Upload } from "../../../engine/files.ts";
import { createPart, textPart } from "../../../members/remote/parts.ts";
import { readUpload } from "../../uploads.ts";

async function read(path: string): Promise<Upload> {
  const upload = await readUpload(path);
  if (upload.data.length <= MAX_ATTACHMENT_BYTES) return upload;
  throw new DeptError("too_large", `${path} is larger than ${MAX_ATTACHMENT_BYTES / 2 ** 20} MiB.`, "Send less of it.");
}

function filePart({ name, media_type = "application/octet-stream", data }: Upload): Part {
  return createPart({ $case: "raw", value: Buffer.from(data) }, media_type, name);
}

function dataPart({ name, data }: Upload): Part {
  try {
    const text = decodeStrictly(data);
    if (text === undefined) throw new Error("it is not UTF-8 text");
    const excess = findExcessInJson(text);
    if (excess) throw new Error(`it ${excess}`);
    return createPart({ $case: "data", value: parseExactly(text) }, "application/json");
  } catch (error) {
    refuse(`${name} cannot be sent as JSON: ${getMessage(error)}.`, "Correct it, or use --attach.");
  }
}

/** JSON goes as data and text as text, as for `dept run`. Anything else goes as a file. */
function inputPart(upload: Upload): Part {
  const { name, media_type, data } = upload;
  if (/\.json$/i.test(name)) return dataPart(upload);
  const text = media_type !== "application/pdf" && data.length <= MAX_PROMPT_BYTES ? decodeStrictly(data) : undefined;
  return text === undefined ? filePart(upload) : textPart(text);
}

export async function readParts(words: string[], inputFile?: string, attach: string[] = []): Promise<Part[]> {
  const typed = words.join(" ");
  const text = typed === "-" ? await readText(process.stdin, "The text", MAX_PROMPT_BYTES) : typed;
  const parts = text.trim() ? [textPart(text)] : [];
  if (inputFile !== undefined) parts.push(inputPart(await read(inputFile)));
  for (const path of attach) parts.push(filePart(await read(path)));
  if (parts.length > 0) return parts;
  refuse("There is nothing to send.", "Give some text, - to read it from stdin, or --input-file.");
}
