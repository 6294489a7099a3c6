import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  visit,
  type YAMLMap,
} from "yaml";
import { messageOf } from "./errors.ts";
import { type Path, type Source, SyntaxProblem } from "./source.ts";
import { refuseBadAliases, refuseDeepNesting } from "./yaml-limits.ts";

const REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put quotes around any value that holds ": ".',
  MULTIPLE_DOCS: "Keep one definition in each file.",
};

const NO_VALUE_REMEDY = "Inside { }, put quotes around text that holds a comma, and a space after each colon.";

type LineAt = (node: unknown) => number | undefined;

function pairsOf(map: YAMLMap, lineAt: LineAt): Map<string, Pair> {
  const pairs = new Map<string, Pair>();
  for (const pair of map.items) {
    const line = lineAt(pair.key) ?? 1;
    if (isCollection(pair.key)) {
      throw new SyntaxProblem(line, "A map or a list is used as a key.", 'Write a placeholder in quotes: "{name}".');
    }
    const key = String(isScalar(pair.key) ? pair.key.value : pair.key);
    if (pairs.has(key)) throw new SyntaxProblem(line, `The key "${key}" is repeated.`, "Keep one of them.");
    if (map.flow && pair.value === null) {
      throw map.items.length === 1
        ? new SyntaxProblem(line, `{${key}} is read as a map, not as text.`, `Put it in quotes: "{${key}}".`)
        : new SyntaxProblem(line, `"${key}" is read as a key with no value.`, NO_VALUE_REMEDY);
    }
    pairs.set(key, pair);
  }
  return pairs;
}

/** YAML takes the `!a` of `when: !a && b` for a tag, and would drop it without a word. */
function refuseTags(document: Document, lineAt: LineAt): void {
  visit(document, (_, node) => {
    if (!isNode(node) || !node.tag?.startsWith("!")) return;
    const remedy = "Put a value that starts with ! in quotes.";
    throw new SyntaxProblem(lineAt(node) ?? 1, `${node.tag.slice(0, 100)} is read as a YAML tag.`, remedy);
  });
}

/** JSON is read as the subset of YAML that it is, which gives its errors lines too. */
export function parseYaml(file: string, text: string, format: "YAML" | "JSON"): Source {
  refuseDeepNesting(text);
  const lineCounter = new LineCounter();
  const lineAt: LineAt = (node) => (isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : undefined);
  const document = parseDocument(text, {
    lineCounter,
    schema: format === "JSON" ? "json" : "core",
    merge: format === "YAML",
    prettyErrors: false,
    logLevel: "error",
    // The library's own check takes quadratic time.
    uniqueKeys: false,
  });
  refuseTags(document, lineAt);
  const [error] = document.errors;
  if (error) {
    const { line } = lineCounter.linePos(error.pos[0]);
    const cause = error.code === "MULTIPLE_DOCS" ? "it holds a second document" : error.message.slice(0, 200);
    const remedy = REMEDIES[error.code] ?? `Correct the ${format} at or just before this line.`;
    throw new SyntaxProblem(line, `This is not valid ${format}: ${cause}.`, remedy);
  }

  refuseBadAliases(document, lineAt);
  const pairsByKey = new Map<unknown, Map<string, Pair>>();
  visit(document, { Map: (_, map) => void pairsByKey.set(map, pairsOf(map, lineAt)) });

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
    return { file, value: document.toJS({ maxAliasCount: -1 }), lineOf };
  } catch (error) {
    throw new SyntaxProblem(1, `This is not valid ${format}: ${messageOf(error)}.`, "Merge only maps with <<.");
  }
}
