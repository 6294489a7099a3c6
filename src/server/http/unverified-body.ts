import { DeptError, refuse } from "../../base/errors.ts";
import { formatSize } from "../../base/input-limits.ts";
import { refuseReadBody } from "./body.ts";
import { type HttpContext, isInApp } from "./site.ts";

/** For all the bodies in this process whose senders are not yet known. */
const MAX_HELD_BYTES = 64 * 2 ** 20;

interface Reading {
  chunks: Uint8Array[];
  size: number;
  stop(): void;
}

/** Oldest first. */
const readings = new Set<Reading>();
let heldBytes = 0;

function release(reading: Reading): void {
  if (readings.delete(reading)) heldBytes -= reading.size;
  reading.chunks = [];
}

/** The oldest give way, so strangers who never finish their bodies cannot keep out a sender who does. */
function makeRoom(): void {
  for (const reading of readings) {
    if (heldBytes <= MAX_HELD_BYTES) return;
    release(reading);
    reading.stop();
  }
}

/** Reads a body that must be read before its sender is known, because the signature covers it. */
export async function readUnverifiedBody(c: HttpContext, maxBytes: number): Promise<Buffer> {
  const request = c.req.raw;
  const tooLarge = (): DeptError =>
    new DeptError("too_large", `The body is larger than ${formatSize(maxBytes)}.`, "Send less at a time.");
  const length = Number(request.headers.get("content-length"));
  if (length > maxBytes) throw tooLarge();
  if (request.bodyUsed) refuseReadBody();
  const reader = request.body?.getReader();
  if (!reader) return Buffer.alloc(0);
  // To cancel the stream would close the connection before the client has its answer.
  const reading: Reading = { chunks: [], size: 0, stop: () => reader.releaseLock() };
  readings.add(reading);
  try {
    for (;;) {
      const piece = await reader.read().catch(() => undefined);
      if (!readings.has(reading)) {
        c.header("connection", "close");
        throw new DeptError("unavailable", "Too many bodies are arriving at once.", "Send it again.");
      }
      const isLost = !piece || (piece.done && length > 0 && reading.size === 0);
      if (isLost && isInApp(c.var.site) && !c.var.connection.isCut) refuseReadBody();
      if (isLost) refuse("The body was cut off.", "Send it again.");
      if (piece.done) return Buffer.concat(reading.chunks);
      reading.chunks.push(piece.value);
      reading.size += piece.value.length;
      heldBytes += piece.value.length;
      if (reading.size > maxBytes) throw tooLarge();
      makeRoom();
    }
  } finally {
    release(reading);
  }
}
