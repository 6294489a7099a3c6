import { isUtf8 } from "node:buffer";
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
  const bytes = Buffer.concat(chunks);
  // UTF-16 with no byte-order mark is valid UTF-8, but for its zeros.
  if (!isUtf8(bytes) || bytes.includes(0)) {
    throw new DeptError("usage", `${label} is not UTF-8 text.\nSave it with the UTF-8 encoding.`);
  }
  return new TextDecoder().decode(bytes).replaceAll(/\r\n?/g, "\n");
}

export function readTextFile(path: string, label: string, maxBytes: number): Promise<string> {
  return readText(createReadStream(path), label, maxBytes);
}
