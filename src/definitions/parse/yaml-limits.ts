import {
  type CST,
  type Document,
  isAlias,
  isNode,
  isScalar,
  Lexer,
  type LineCounter,
  type Node,
  Parser,
  visit,
} from "yaml";
import { formatSize, MAX_NESTING, MAX_VALUES } from "../../base/input-limits.ts";
import { ExcessProblem, SyntaxProblem, tooDeep, tooManyValues } from "./source.ts";

const MAX_REFERENCES = 1000;
const MAX_REPEATED_TEXT = 4 * 2 ** 20;
/** A file has at least as many values as it has of any one of these. */
const VALUE_MARKS = ["-", ":", ",", "?", "[", "{"];

/** Refuses as it reads, since building the document could run out of stack or memory. It ends at a stray token. */
export function* tokenizeWithinLimits(text: string, lines: LineCounter): Iterable<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  const counts = new Map(VALUE_MARKS.map((mark) => [mark, 0]));
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    const tokens = [...parser.next(lexeme)];
    yield* tokens;
    if (tokens.some(({ type }) => type === "error")) break;
    // Beside the levels, the stack holds the document and the value being read.
    if (parser.stack.length > MAX_NESTING + 2) throw tooDeep(lines.lineStarts.length);
    const count = counts.get(lexeme);
    if (count === MAX_VALUES) throw tooManyValues(lines.lineStarts.length);
    if (count !== undefined) counts.set(lexeme, count + 1);
  }
  yield* parser.end();
}

interface Size {
  values: number;
  characters: number;
}

/** Counts what the aliases would expand to. The library's own count misses empty values and long texts, and gives no line. */
export function refuseBadAliases(document: Document, lineAt: (node: Node) => number | undefined): void {
  const anchors = new Map<string, Node>();
  const sizes = new Map<unknown, Size>([[document, { values: 0, characters: 0 }]]);
  let references = 0;
  let repeated = 0;
  visit(document, (place, node, ancestors) => {
    if (!isNode(node)) return;
    const target = isAlias(node) ? anchors.get(node.source) : undefined;
    if (isAlias(node) && !target) {
      const remedy = "Put text that starts with * in quotes, or add the anchor.";
      throw new SyntaxProblem(lineAt(node) ?? 1, `*${node.source} names no YAML anchor.`, remedy);
    }
    const refuse = (message: string, remedy = "Use fewer aliases."): never => {
      throw new ExcessProblem(lineAt(node) ?? 1, message, remedy);
    };
    if (target && ancestors.includes(target)) refuse("This YAML alias is inside its own anchor.", "Remove it.");
    if (node.anchor) {
      anchors.set(node.anchor, node);
      sizes.set(node, { values: 0, characters: 0 });
    }
    const own = sizes.get(target) ?? {
      values: place === "key" ? 0 : 1,
      characters: isScalar(node) ? String(node.value).length : 0,
    };
    for (const size of [...ancestors, node].flatMap((holder) => sizes.get(holder) ?? [])) {
      size.values += own.values;
      size.characters += own.characters;
    }
    if (target) repeated += own.characters;
    if (node.anchor || target) references++;
    if (references > MAX_REFERENCES) refuse(`The file holds more than ${MAX_REFERENCES} YAML anchors and aliases.`);
    if (repeated > MAX_REPEATED_TEXT)
      refuse(`The file's YAML aliases repeat more than ${formatSize(MAX_REPEATED_TEXT)} of text.`);
    if ((sizes.get(document) as Size).values <= MAX_VALUES) return;
    if (references === 0) throw tooManyValues(lineAt(node) ?? 1);
    refuse(`The file holds more than ${MAX_VALUES} values with its YAML aliases expanded.`);
  });
}
