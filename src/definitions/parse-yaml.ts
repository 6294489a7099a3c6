import { isMap, isNode, isScalar, isSeq, LineCounter, type Pair, parseDocument, visit } from "yaml";
import { messageOf } from "./errors.ts";
import { MAX_NESTING } from "./input-limits.ts";
import { type Path, type Source, SyntaxProblem } from "./source.ts";

const REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put quotes around any value that holds ": ".',
  MULTIPLE_DOCS: "Keep one definition in each file.",
  RESOURCE_EXHAUSTION: `Nest no more than ${MAX_NESTING} levels deep.`,
};

/** JSON is read as the subset of YAML that it is, which gives its errors lines too. */
export function parseYaml(file: string, text: string, format: "YAML" | "JSON"): Source {
  const lineCounter = new LineCounter();
  const lineAt = (node: unknown): number | undefined =>
    isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : undefined;
  const document = parseDocument(text, {
    lineCounter,
    schema: format === "JSON" ? "json" : "core",
    merge: format === "YAML",
    prettyErrors: false,
    logLevel: "error",
    // The library's own check takes quadratic time.
    uniqueKeys: false,
  });
  const [error] = document.errors;
  if (error) {
    const cause = error.code === "RESOURCE_EXHAUSTION" ? "it is nested too deeply" : error.message.slice(0, 200);
    const remedy = REMEDIES[error.code] ?? `Correct the ${format} at or just before this line.`;
    throw new SyntaxProblem(lineCounter.linePos(error.pos[0]).line, `This is not valid ${format}: ${cause}.`, remedy);
  }

  const pairsByKey = new Map<unknown, Map<string, Pair>>();
  visit(document, {
    Map(_, map) {
      const pairs = new Map<string, Pair>();
      for (const pair of map.items) {
        const key = String(isScalar(pair.key) ? pair.key.value : pair.key);
        const line = lineAt(pair.key) ?? 1;
        if (pairs.has(key)) throw new SyntaxProblem(line, `The key "${key}" is repeated.`, "Keep one of them.");
        if (map.flow && map.items.length === 1 && pair.value === null) {
          throw new SyntaxProblem(line, `{${key}} is read as a map, not as text.`, `Put it in quotes: "{${key}}".`);
        }
        pairs.set(key, pair);
      }
      pairsByKey.set(map, pairs);
    },
  });

  function lineOf(path: Path): number {
    let node: unknown = document.contents;
    let line = lineAt(node) ?? 1;
    for (const step of path) {
      const pair = isMap(node) ? pairsByKey.get(node)?.get(String(step)) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      line = lineAt(pair?.key ?? node) ?? line;
    }
    return line;
  }

  try {
    return { file, value: document.toJS({ maxAliasCount: 100 }), lineOf };
  } catch (error) {
    throw new SyntaxProblem(
      1,
      `${messageOf(error)}.`,
      "Define each YAML anchor before its use, and use fewer of them.",
    );
  }
}
