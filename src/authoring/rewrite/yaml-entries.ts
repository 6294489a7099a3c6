import { isCollection, isPair, isScalar, type Node, type Pair, type YAMLMap, type YAMLSeq } from "yaml";
import { findColumn, type Span } from "./joining.ts";

export type Collection = YAMLMap<Node, Node | null> | YAMLSeq<Node>;

/** Where one item of a list, or one key with its value, is written. In a block it takes in the comments after it. */
export interface Entry extends Span {
  value: Node | null;
}

export const getRange = (node: Node): [number, number, number] => node.range as [number, number, number];

function skip(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return at + (pattern.exec(text)?.[0].length ?? 0);
}

/** The library's own ranges take in what follows a block, which belongs to the next entry. */
export function findEnd(text: string, node: Node | Pair): number {
  if (isPair(node)) return findEnd(text, (node.value ?? node.key) as Node);
  if (isCollection(node) && !node.flow) return findEnd(text, node.items.at(-1) as Node);
  const [start, end] = getRange(node);
  const source = text.slice(start, end);
  if (!(isScalar(node) && node.type?.startsWith("BLOCK"))) return end;
  return start + source.replace(/^.\d?\+/.test(source) ? /\n$/ : /(?<=\S[ \t]*)\n\s*$/, "").length;
}

export function findEntries(text: string, node: Collection): Entry[] {
  let end = getRange(node)[0] + (node.flow ? 1 : 0);
  return node.items.map((item) => {
    const start = skip(/(?:[ \t\n,]|#.*)*/y, text, end);
    end = findEnd(text, item);
    if (!node.flow) end = skip(new RegExp(`.*(?:(?:\\n *)*\\n {${findColumn(text, start) + 1},}#.*)*`, "y"), text, end);
    return { start, end, value: (isPair(item) ? item.value : item) as Node | null };
  });
}
