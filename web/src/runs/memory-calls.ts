import type { CallState } from "../../../src/journal/state.ts";
import { plural } from "../format.ts";

const CITED = /\[memory mem_\w+\]/g;

/**
 * A call of a memory tool, in words. A journal only refers to a note, so that erasing the note erases it everywhere.
 * Gives nothing for a tool that only has such a name.
 */
export function describeMemoryCall({ part, arguments: given, result }: CallState): string | undefined {
  if (part.tool === "remember" && part.input.match(CITED)) return result?.ok ? "Kept a note" : "A note to keep";
  if (part.tool === "forget" && String(given?.id).startsWith("mem_"))
    return result?.ok ? "Erased a note" : "A note to erase";
  const found = part.tool === "recall" ? result?.text.match(CITED) : undefined;
  return found ? `Found ${plural(found.length, "note")} for “${given?.query}”` : undefined;
}
