import { createReadStream } from "node:fs";
import { DeptError, messageOf } from "./errors.ts";

/** Reads UTF-8, drops a byte-order mark and turns Windows line ends into "\n". Stops reading at the limit. */
export async function readText(stream: AsyncIterable<Uint8Array>, label: string, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new DeptError("usage", `${label} cannot be read (${messageOf(error)}).\nCheck its path and permissions.`);
  }
  if (size > maxBytes) throw new DeptError("usage", `${label} is larger than ${maxBytes / 1024} KiB.\nShorten it.`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)).replaceAll(/\r\n?/g, "\n");
  } catch {
    throw new DeptError("usage", `${label} is not UTF-8 text.\nSave it with the UTF-8 encoding.`);
  }
}

export function readTextFile(path: string, label: string, maxBytes: number): Promise<string> {
  return readText(createReadStream(path), label, maxBytes);
}
