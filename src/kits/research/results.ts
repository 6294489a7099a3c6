import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { head } from "../../base/text.ts";
import type { Attempt } from "../../tools/tool.ts";

export const PAGE_LENGTH = 20_000;

export const offset = z.int().min(0).optional().describe("Where to read on from, as the last result said.");

export const found = (text: string): Attempt => ({ result: { ok: true, text } });
export const failed = (text: string): Attempt => ({ result: { ok: false, text } });

/** Tells the model of a fault that somebody can put right, and lets any other go on up. */
export function explain(error: unknown): Attempt {
  if (!(error instanceof DeptError)) throw error;
  return failed(error.message);
}

/** One page of a text whose secrets are already masked, with a last line that says where the next starts. */
export function renderPage(text: string, from = 0): string {
  if (from > 0 && from >= text.length) return `[The text ends at offset ${text.length}.]`;
  const page = head(text.slice(from), PAGE_LENGTH);
  const end = from + page.length;
  const mark = end < text.length ? `\n[${text.length - end} more characters, from offset ${end}.]` : "";
  return page.toWellFormed() + mark;
}
