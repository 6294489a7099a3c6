import { isDeepStrictEqual } from "node:util";
import { diff3Merge } from "node-diff3";
import { Document, isMap, isNode, isScalar, isSeq, type Pair, parseDocument, visit, type YAMLSeq } from "yaml";
import { isRecord } from "../input-limits.ts";

/** An item of a list is known by the first of these that it has, so its comments follow it when the order changes. */
const NAMING_KEYS = ["alias", "id", "name", "ref"];
const SHORT_LIST = 80;

const read = (text: string): Document => parseDocument(text, { merge: true });
const keyOf = ({ key }: Pair): string => String(isScalar(key) ? key.value : key);

/** A short list of plain values goes on one line. */
function nodeOf(document: Document, value: unknown): unknown {
  const node = document.createNode(value, { aliasDuplicateObjects: false });
  visit(node, {
    Seq(_key, seq) {
      seq.flow = seq.items.every(isScalar) && JSON.stringify(seq).length < SHORT_LIST;
    },
  });
  return node;
}

function nameOf(item: unknown): unknown {
  return isRecord(item) ? (NAMING_KEYS.map((key) => item[key]).find(Boolean) ?? item) : item;
}

function syncList(document: Document, seq: YAMLSeq, before: unknown[], after: unknown[]): void {
  const unused = new Set(before.keys());
  const take = (index: number | undefined): number | undefined => (unused.delete(index ?? -1) ? index : undefined);
  const byName = after.map((item) =>
    take([...unused].find((at) => isDeepStrictEqual(nameOf(before[at]), nameOf(item)))),
  );
  const [first] = seq.items;
  // The library keeps the comment above the first item on the list itself.
  if (isNode(first) && seq.commentBefore) [first.commentBefore, seq.commentBefore] = [seq.commentBefore, undefined];
  seq.items = after.map((item, index) => {
    // What is left in the same place has been renamed.
    const at = byName[index] ?? take(index);
    return at === undefined ? nodeOf(document, item) : sync(document, seq.items[at], before[at], item);
  });
  if (before.length === 0) seq.flow = (nodeOf(document, after) as YAMLSeq).flow;
}

/** Gives the node for `after`, which is the same node wherever it can be. */
function sync(document: Document, node: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return node;
  if (isMap(node) && isRecord(before) && isRecord(after)) {
    node.items = node.items.filter((pair) => Object.hasOwn(after, keyOf(pair)) || !Object.hasOwn(before, keyOf(pair)));
    for (const [key, value] of Object.entries(after)) {
      const pair = node.items.find((one) => keyOf(one) === key);
      if (pair) pair.value = sync(document, pair.value, before[key], value);
      else if (!isDeepStrictEqual(before[key], value)) node.add(document.createPair(key, nodeOf(document, value)));
    }
    return node;
  }
  if (isSeq(node) && Array.isArray(before) && Array.isArray(after)) {
    syncList(document, node, before, after);
    return node;
  }
  const { comment, commentBefore, spaceBefore } = isNode(node) ? node : ({} as Record<string, undefined>);
  return Object.assign(nodeOf(document, after) as object, { comment, commentBefore, spaceBefore });
}

/** A change to something that is shared must not reach its other uses, so each gets a copy of its own. */
function unshare(document: Document): void {
  const copyOf = (node: { toJS(document: Document): unknown }): unknown => nodeOf(document, node.toJS(document));
  visit(document, {
    Alias: (_key, alias) => copyOf(alias) as YAMLSeq,
    Map(_key, map) {
      const whole = map.toJS(document) as Record<string, unknown>;
      map.items = map.items.filter((pair) => Object.hasOwn(whole, keyOf(pair)));
      for (const [key, value] of Object.entries(whole))
        if (!map.has(key)) map.add(document.createPair(key, nodeOf(document, value)));
    },
  });
}

/** Texts for `value`, from the one closest to `text` to the furthest. The caller takes the first that reads back right. */
export function* yamlFor(value: unknown, text: string): Iterable<string> {
  const style = { lineWidth: 0, flowCollectionPadding: /[{[] /.test(text.replaceAll(/#.*/g, "")) };
  if (!text.trim()) yield new Document(nodeOf(new Document(), value)).toString(style);
  const linesOf = (whole: string): string[] => whole.split("\n");
  const plain = linesOf(read(text).toString(style));
  for (const prepare of [() => {}, unshare]) {
    const document = read(text);
    const before: unknown = document.toJS();
    prepare(document);
    document.contents = sync(document, document.contents, before, value) as YAMLSeq;
    let changed: string;
    try {
      changed = document.toString(style);
    } catch {
      // An anchor that is still in use has gone.
      continue;
    }
    // The library lays the whole file out anew, so only the lines that the edit changed are taken from it.
    yield diff3Merge(linesOf(text), plain, linesOf(changed))
      .flatMap((region) => region.ok ?? region.conflict?.b ?? [])
      .join("\n");
    yield changed;
  }
}
