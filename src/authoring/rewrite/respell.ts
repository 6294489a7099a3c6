import { isMap, isScalar, isSeq, parseDocument } from "yaml";
import { isRecord } from "../../base/input-limits.ts";

type Change = [start: number, end: number, text: string];

function listChanges(node: unknown, wanted: unknown): Change[] {
  if (isSeq(node) && Array.isArray(wanted)) return node.items.flatMap((item, at) => listChanges(item, wanted[at]));
  if (isMap(node) && isRecord(wanted)) {
    const entries = Object.entries(wanted);
    if (entries.length !== node.items.length) return [];
    return node.items.flatMap(({ key, value }, at) => [
      ...listChanges(key, entries[at]?.[0]),
      ...listChanges(value, entries[at]?.[1]),
    ]);
  }
  const isChanged = isScalar(node) && typeof node.value === "string" && node.value !== wanted;
  if (!isChanged || typeof wanted !== "string" || !node.range || node.type?.startsWith("BLOCK")) return [];
  const isPlain = node.type === "PLAIN" && /^\p{L}[\p{L}\p{N}_.-]*$/u.test(wanted);
  return [[node.range[0], node.range[1], isPlain ? wanted : JSON.stringify(wanted)]];
}

/**
 * YAML or JSON with its keys and texts replaced where they stand, so that a renamed key keeps its comments and anchors.
 * It changes no structure and proves nothing, so pass the result through `rewriteFile`.
 */
export function respell(text: string, wanted: unknown): string {
  const changes = listChanges(parseDocument(text).contents, wanted);
  return changes.reduceRight((now, [start, end, word]) => now.slice(0, start) + word + now.slice(end), text);
}
