import type { z } from "zod";
import { DeptError, refuse } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { findExcessInJson } from "../../base/json-count.ts";
import { readUpTo } from "../../base/read-text.ts";
import type { HttpContext } from "./site.ts";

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

/** Call only once the sender is known, so that nobody else can make the server hold a body. */
export async function readBytes(c: HttpContext, maxBytes: number): Promise<Buffer> {
  const { incoming } = c.env;
  const tooLarge = (): DeptError =>
    new DeptError("too_large", `The body is larger than ${maxBytes / 2 ** 20} MiB.`, "Send less at a time.");
  if (Number(incoming.headers["content-length"]) > maxBytes) throw tooLarge();
  const { bytes, isTooLarge, error } = await readUpTo(incoming.iterator({ destroyOnReturn: false }), maxBytes);
  if (error !== undefined) refuse("The body was cut off.", "Send it again.");
  if (isTooLarge) throw tooLarge();
  return bytes;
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
