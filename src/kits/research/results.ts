import { z } from "zod";
import { truncate } from "../../base/text.ts";
import type { Task } from "../../policy/task.ts";
import { choosePageSize } from "../../tools/results/pages.ts";

export const PAGE_LENGTH = 20_000;

export const offset = z.int().min(0).optional().describe("Where to read on from, as the last result said.");

/** The first few, and then how many more there are. */
export function listSome(items: string[], most: number): string[] {
  return items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : items;
}

/** One page of a text whose secrets are already masked, with a last line that says where the next starts. */
export function renderPage(task: Task, text: string, from = 0): string {
  if (from > 0 && from >= text.length) return `[The text ends at offset ${text.length}.]`;
  const page = truncate(text.slice(from), choosePageSize(task, PAGE_LENGTH));
  const end = from + page.length;
  const mark = end < text.length ? `\n[${text.length - end} more characters, from offset ${end}.]` : "";
  return page.toWellFormed() + mark;
}
