import {
  Composer,
  type Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  visit,
  type YAMLMap,
  YAMLParseError,
} from "yaml";
import { getMessage } from "../../base/errors.ts";
import { type Path, refuseIfRounded, type Source, SyntaxProblem } from "./source.ts";
import { refuseBadAliases, tokenizeWithinLimits } from "./yaml-limits.ts";

const REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put quotes around any value that holds ": ".',
  MULTIPLE_DOCS: "Keep one definition in each file.",
};

const NO_VALUE_REMEDY = "Inside { }, put quotes around text that holds a comma, and a space after each colon.";

type LineAt = (node: unknown) => number | undefined;

function indexPairs(map: YAMLMap, lineAt: LineAt): Map<string, Pair> {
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

function refuseRoundedNumbers(document: Document, lineAt: LineAt): void {
  visit(document, {
    Scalar(role, node, path) {
      const pair = path.at(-1);
      const key = role === "value" && isPair(pair) && isScalar(pair.key) ? pair.key.value : undefined;
      if (typeof node.value === "number") refuseIfRounded(node.source ?? "", key, lineAt(node) ?? 1);
    },
  });
}

function compose(text: string, format: "YAML" | "JSON", lines: LineCounter): Document.Parsed {
  const composer = new Composer({
    schema: format === "JSON" ? "json" : "core",
    merge: format === "YAML",
    logLevel: "error",
    // The library's own check takes quadratic time.
    uniqueKeys: false,
  });
  // The library would make an Error of each of a million faults, and only the first is reported.
  const hooks = composer as unknown as { onError(...fault: [unknown, string, string, isWarning?: boolean]): void };
  const note = hooks.onError;
  let hasError = false;
  hooks.onError = (at, code, message, isWarning) => {
    if (hasError || isWarning) return;
    hasError = true;
    note(at, code, message);
  };
  const [first, second] = composer.compose(tokenizeWithinLimits(text, lines), true, text.length);
  const document = first as Document.Parsed;
  const at = second?.range[0];
  if (at !== undefined)
    document.errors.push(new YAMLParseError([at, at], "MULTIPLE_DOCS", "it holds a second document"));
  return document;
}

/** JSON is read as the subset of YAML that it is, which gives its errors lines too. */
export function parseYaml(file: string, text: string, format: "YAML" | "JSON"): Source {
  const lines = new LineCounter();
  const lineAt: LineAt = (node) => (isNode(node) && node.range ? lines.linePos(node.range[0]).line : undefined);
  const document = compose(text, format, lines);
  const [fault] = document.errors;
  refuseTags(document, lineAt);
  if (fault) {
    const remedy = REMEDIES[fault.code] ?? `Correct the ${format} at or just before this line.`;
    const message = `This is not valid ${format}: ${fault.message.slice(0, 200)}.`;
    throw new SyntaxProblem(lines.linePos(fault.pos[0]).line, message, remedy);
  }

  refuseBadAliases(document, lineAt);
  refuseRoundedNumbers(document, lineAt);
  const pairsByKey = new Map<unknown, Map<string, Pair>>();
  visit(document, { Map: (_, map) => void pairsByKey.set(map, indexPairs(map, lineAt)) });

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
    throw new SyntaxProblem(1, `This is not valid ${format}: ${getMessage(error)}.`, "Merge only maps with <<.");
  }
}
