import { type Document, isAlias, isNode, Lexer, type Node, Parser, visit } from "yaml";
import { MAX_NESTING, MAX_VALUES } from "./input-limits.ts";
import { SyntaxProblem, tooDeep } from "./source.ts";

const MAX_REFERENCES = 1000;

/** Comes before the document is built, because running out of stack in there can abort the process. */
export function refuseDeepNesting(text: string): void {
  let line = 1;
  const parser = new Parser(() => line++);
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    // Beside the levels, the stack holds the document and the value being read.
    if (parser.stack.length > MAX_NESTING + 2) throw tooDeep(line);
  }
}

/** Counts what the aliases would expand to. The library's own count misses empty values, and gives no line. */
export function refuseBadAliases(document: Document, lineAt: (node: Node) => number | undefined): void {
  const anchors = new Map<string, Node>();
  const sizes = new Map<unknown, number>();
  let references = 0;
  visit(document, (_, node, ancestors) => {
    if (!isNode(node)) return;
    const refuse = (message: string, remedy: string): never => {
      throw new SyntaxProblem(lineAt(node) ?? 1, message, remedy);
    };
    const target = isAlias(node) ? anchors.get(node.source) : undefined;
    if (isAlias(node) && !target) {
      refuse(`*${node.source} names no YAML anchor.`, "Put text that starts with * in quotes, or add the anchor.");
    }
    if (target && ancestors.includes(target)) refuse("This YAML alias is inside its own anchor.", "Remove it.");
    if (node.anchor) anchors.set(node.anchor, node);
    if (node.anchor || target) references++;
    const size = sizes.get(target) ?? 1;
    for (const holder of [...ancestors, node]) sizes.set(holder, (sizes.get(holder) ?? 0) + size);
    if (references > MAX_REFERENCES || (sizes.get(document) ?? 0) > MAX_VALUES) {
      const limits = `${MAX_REFERENCES} anchors and aliases, or ${MAX_VALUES} values with its aliases expanded`;
      refuse(`The file holds more than ${limits}.`, "Use fewer aliases.");
    }
  });
}
