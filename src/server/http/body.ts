import type { z } from "zod";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { findExcessInJson } from "../../base/json-count.ts";
import { type BytesRead, readUpTo } from "../../base/read-text.ts";
import { type HttpContext, isInApp } from "./site.ts";

/** Room for the largest prompt, with its escapes. */
const MAX_BODY_BYTES = 2 * 2 ** 20;
/** For the protocols that carry files as base64. */
export const MAX_BODY_WITH_FILES_BYTES = 16 * 2 ** 20;
/** A protocol's envelope, around a value that may itself be at the limit. */
const ENVELOPE_LEVELS = 8;

/** Thrown for a body that is not JSON at all, which JSON-RPC tells apart from other faults. */
export class NotJson extends DeptError {
  constructor() {
    super("usage", "The body is not JSON.", "Send one JSON document, in UTF-8.");
  }
}

async function readBody(request: Request, length: number, maxBytes: number): Promise<BytesRead> {
  if (Number.isNaN(length)) {
    // To cancel the stream would close the connection before the client has its answer.
    const chunks = request.body?.values({ preventCancel: true });
    return chunks ? readUpTo(chunks, maxBytes) : { bytes: Buffer.alloc(0), isTooLarge: false };
  }
  // A server can give a body of known length without making a stream of it.
  return request.arrayBuffer().then(
    (whole) => ({ bytes: Buffer.from(whole), isTooLarge: whole.byteLength > maxBytes }),
    (error) => ({ bytes: Buffer.alloc(0), isTooLarge: false, error: getMessage(error) }),
  );
}

/** Call only once the sender is known, so that nobody else can make the server hold a body. */
export async function readBytes(c: HttpContext, maxBytes: number): Promise<Buffer> {
  const request = c.req.raw;
  const tooLarge = (): DeptError =>
    new DeptError("too_large", `The body is larger than ${maxBytes / 2 ** 20} MiB.`, "Send less at a time.");
  const length = Number(request.headers.get("content-length") ?? Number.NaN);
  if (length > maxBytes) throw tooLarge();
  if (request.bodyUsed) refuseReadBody();
  const { bytes, isTooLarge, error } = await readBody(request, length, maxBytes);
  if (isTooLarge) throw tooLarge();
  const isLost = error !== undefined || (length > 0 && bytes.length === 0);
  if (isLost && isInApp(c.var.site) && !c.var.connection.isCut) refuseReadBody();
  if (isLost) refuse("The body was cut off.", "Send it again.");
  return bytes;
}

/** It is the app's fault and not the sender's, so a webhook's sender tries again. */
export function refuseReadBody(): never {
  const cause = new DeptError("usage", "The app has read the body already.", "Mount Dept before any body parser.");
  throw Object.assign(new DeptError("unavailable", cause.summary, cause.remedy), { cause });
}

/** An empty body gives undefined. */
export async function readJson(c: HttpContext, maxBytes = MAX_BODY_BYTES): Promise<unknown> {
  const text = new TextDecoder().decode(await readBytes(c, maxBytes));
  const excess = findExcessInJson(text, ENVELOPE_LEVELS);
  if (excess) refuse(`The body ${excess}.`, "Simplify it, or send less.");
  try {
    return text.trim() === "" ? undefined : parseExactly(text);
  } catch {
    throw new NotJson();
  }
}

export function parseAs<Value>(schema: z.ZodType<Value>, given: unknown, what: string): Value {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues
    .slice(0, 10)
    .map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  refuse(`${what} is not valid.`, faults.join("\n").slice(0, 2000));
}
