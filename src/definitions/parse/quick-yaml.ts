import { CORE_SCHEMA, load } from "js-yaml";
import { isRecord, MAX_FILE_BYTES, MAX_NESTING } from "../../base/input-limits.ts";
import { type Source, SyntaxProblem } from "./source.ts";
import { parseYaml } from "./yaml.ts";

/** Tags, anchors, merges, explicit keys, directives, tabs and the like, on which the two readers may differ. */
const UNUSUAL = /(?:^|[\s,[{:])(?:[!&?]|<<)|^(?:%|\.\.\.)|\n---|[\t\r\u0085\ufeff]|[|>](?:\+|-?\d)|\\\n/m;
/** A number that may be too long to hold, which only the exact reader refuses. */
const HUGE = /[\d.]e[+-]?\d\d|[\d.]{16}|\b0x[\da-f]{14}/i;

/** An empty key or value is often a slip, which only the exact reader can name. */
function isFilled(value: unknown): boolean {
  if (typeof value !== "object") return true;
  return value !== null && !("null" in value) && Object.values(value).every(isFilled);
}

function quickly(text: string, format: "YAML" | "JSON"): unknown {
  // Only the exact reader stops at a limit before it has taken the memory.
  if (text.length > MAX_FILE_BYTES || UNUSUAL.test(text) || HUGE.test(text)) return undefined;
  try {
    if (format === "JSON") JSON.parse(text);
    const value = load(text, { schema: CORE_SCHEMA, maxAliases: 0, maxDepth: MAX_NESTING / 2 });
    return isRecord(value) && isFilled(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * As `parseYaml`, but several times as fast for a sound, ordinary file. Any other is left to that, and so are the
 * lines, which are worked out only when there is something to report.
 */
export function parseYamlQuickly(file: string, text: string, format: "YAML" | "JSON"): Source {
  const value = quickly(text, format);
  if (value === undefined) return parseYaml(file, text, format);
  let exact: Source["lineOf"] | undefined;
  const lineOf: Source["lineOf"] = (path) => {
    try {
      exact ??= parseYaml(file, text, format).lineOf;
    } catch (error) {
      if (!(error instanceof SyntaxProblem)) throw error;
      exact = () => error.line;
    }
    return exact(path);
  };
  return { file, value, lineOf };
}
