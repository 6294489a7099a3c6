import { isDeepStrictEqual } from "node:util";
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  type Node,
  parseDocument,
  Scalar,
  type YAMLMap,
} from "yaml";
import { isRecord } from "../../base/input-limits.ts";
import { findColumn, joinBlock, joinFlow } from "./joining.ts";
import { findOldPlaces } from "./pairing.ts";
import { type Collection, type Entry, findEnd, findEntries, getRange } from "./yaml-entries.ts";
import { detectStyle, formatBlock, formatInline, type Style } from "./yaml-layout.ts";

const LONG_LINE = 120;

interface Editing {
  text: string;
  document: Document;
  style: Style;
  /** The anchors written so far, with their new values. An alias stays only while its anchor holds what it should. */
  anchors: Map<string, unknown>;
}

/** An entry that the new text is to have. A merge (<<) has neither value, and is kept as it is. */
interface Wanted {
  was?: number;
  key?: string;
  before?: unknown;
  after?: unknown;
}

type Splice = [start: number, end: number, text: string];

const indentLines = (lines: string, margin: string): string => lines.replaceAll(/\n(?!\n)/g, `\n${margin}`);

/** What a merge would bring in now. Undefined if one of its anchors has gone. */
function resolveMerge({ anchors, document }: Editing, merge: Node | null): object | undefined {
  const sources = (isSeq<Node>(merge) ? merge.items : [merge]).map((one) =>
    isAlias(one) ? anchors.get(one.source) : one?.toJS(document),
  );
  return sources.every(isRecord) ? Object.assign({}, ...sources.reverse()) : undefined;
}

/** Keys stay in their order, and a new one comes after the one that it follows in `after`. */
function planEntries(editing: Editing, map: YAMLMap<Node, Node | null>, before: object, after: object): Wanted[] {
  const old = new Map(Object.entries(before));
  const values = new Map(Object.entries(after));
  let inherited = new Map<string, unknown>();
  const wanted = map.items.flatMap(({ key: node, value }, was): Wanted[] => {
    if (isScalar(node) && typeof node.value === "symbol") {
      const merged = resolveMerge(editing, value);
      if (!merged || !Object.keys(merged).every((key) => values.has(key))) return [];
      inherited = new Map(Object.entries(merged));
      return [{ was }];
    }
    const key = String(isScalar(node) ? node.value : node);
    return values.has(key) ? [{ was, key, before: old.get(key), after: values.get(key) }] : [];
  });
  let place = wanted.findIndex(({ key }) => key === undefined) + 1;
  for (const [key, value] of values) {
    const at = wanted.findIndex((one) => one.key === key);
    if (at >= 0) place = at + 1;
    else if (!isDeepStrictEqual(inherited.get(key), value)) wanted.splice(place++, 0, { key, after: value });
  }
  return wanted;
}

/** Writes an entry of a block anew. It keeps the comments of the old one, but not those inside its value. */
function writeBlockEntry(
  { text, style }: Editing,
  { key, after }: Wanted,
  column: number,
  old?: Entry,
  like?: Node,
): string {
  const margin = " ".repeat(column);
  const source = old ? text.slice(old.start, old.end) : "";
  const isFolded = old && isScalar(like) && like.type === Scalar.BLOCK_FOLDED;
  const width = isFolded ? Math.max(80, ...source.split("\n").map(({ length }) => length)) - column : 0;
  // A block of text keeps its own depth, so that the lines that stay are the same.
  const depth = isScalar(like) ? /\n( +)\S/.exec(source)?.[1]?.slice(column) : undefined;
  const indent = (typeof after === "string" && depth) || style.indent;
  const block = formatBlock(key === undefined ? [after] : { [key]: after }, { ...style, indent }, like, width);
  const fresh = indentLines(block, margin);
  if (!old?.value) return fresh;
  const [beside = "", ...below] = text.slice(findEnd(text, old.value), old.end).split("\n");
  const onHead = /^(?:-|[^\s#]+:)(?: +[|>&]\S*)*( +#.*)\n/.exec(source)?.[1];
  const isBlock = isCollection(old.value) && !old.value.flow;
  const comment = onHead ?? (isBlock ? "" : beside.replace(/^#/, " #").trimEnd());
  const tail = below.map((line) => line.trim() && margin + line.trim());
  return [fresh.replace(/(?=\n)|$/, () => comment), ...tail].join("\n");
}

/** In JSON that has a line for each entry, a new one is spread out too, unless the one that it is like is not. */
function writeFlowEntry({ text, style }: Editing, { key, after }: Wanted, first: Entry, like?: Node): string {
  const margin = text.slice(first.start - findColumn(text, first.start), first.start);
  const isLikeALine =
    isCollection(like) && like.items.length > 0 && !text.slice(...getRange(like).slice(0, 2)).includes("\n");
  const isSpread = style.isJson && !margin.trim() && !isLikeALine;
  const value = isSpread
    ? indentLines(JSON.stringify(after, null, style.indent), margin)
    : formatInline(after, style, like);
  return key === undefined ? value : `${formatInline(key, style)}: ${value}`;
}

function writeEntry(editing: Editing, parent: Collection, entries: Entry[], wanted: Wanted): string {
  const { text } = editing;
  const first = entries[0] as Entry;
  const old = entries[wanted.was ?? -1];
  if (old && !("after" in wanted)) return text.slice(old.start, old.end);
  const column = findColumn(text, first.start);
  const splice = old?.value && edit(editing, old.value, wanted.before, wanted.after, parent.flow === true);
  if (old && splice) {
    const was = text.slice(old.start, old.end);
    const now = text.slice(old.start, splice[0]) + splice[2] + text.slice(splice[1], old.end);
    const isLong = (line: string): boolean => column + line.length > LONG_LINE;
    // A map that outgrows its one line becomes a block, unless it has an anchor to lose.
    if (parent.flow || !isMap(old.value) || /[\n&]/.test(was) || isLong(was) || !isLong(now)) return now;
  }
  const like = (old ?? (isSeq(parent) ? entries.at(-1) : undefined))?.value ?? undefined;
  return parent.flow
    ? writeFlowEntry(editing, wanted, first, like)
    : writeBlockEntry(editing, wanted, column, old, like);
}

function editCollection(editing: Editing, node: Collection, wanted: Wanted[]): Splice | undefined {
  const { text, document } = editing;
  const [start, end] = getRange(node);
  const old = findEntries(text, node);
  if (wanted.length === 0 && old.length === 0) return [start, start, ""];
  if (wanted.length === 0 || old.length === 0) return undefined;
  const written = wanted.map((one) => ({ was: one.was, text: writeEntry(editing, node, old, one) }));
  if (node.flow) return [start, end, joinFlow(text, { start, end }, old, written)];
  const [from, whole] = joinBlock(text, old, written, node === document.contents);
  return [from, (old.at(-1) as Entry).end, whole];
}

function editValue(
  editing: Editing,
  node: Node,
  before: unknown,
  after: unknown,
  isInFlow: boolean,
): Splice | undefined {
  const { text, style, anchors } = editing;
  const [start, end] = getRange(node);
  if (isMap<Node, Node | null>(node)) {
    if (!isRecord(after)) return undefined;
    return editCollection(editing, node, planEntries(editing, node, before as object, after));
  }
  if (isSeq<Node>(node)) {
    if (!Array.isArray(before) || !Array.isArray(after)) return undefined;
    const places = findOldPlaces(before, after);
    const wanted = places.map((was, at) => ({ was, before: before[was ?? -1], after: after[at] }));
    return editCollection(editing, node, wanted);
  }
  if (isDeepStrictEqual(isAlias(node) ? anchors.get(node.source) : before, after)) return [start, start, ""];
  if (after instanceof Object || start === end || text.slice(start, end).includes("\n")) return undefined;
  const line = isInFlow ? formatInline(after, style, node) : formatBlock([after], style, node).slice("- ".length);
  return line.includes("\n") ? undefined : [start, end, line];
}

/** The change that makes a node say `after`. Returns undefined when its whole entry has to be written anew. */
function edit(editing: Editing, node: Node, before: unknown, after: unknown, isInFlow: boolean): Splice | undefined {
  const splice = editValue(editing, node, before, after, isInFlow);
  if (splice && node.anchor) editing.anchors.set(node.anchor, after);
  return splice;
}

/**
 * Changes the text where the value has changed, and nowhere else. The library's own writer would lay the whole file
 * out anew. JSON is edited as the subset of YAML that it is.
 */
export function editYaml(value: object, text: string, isJson = false): string {
  const document = parseDocument(text, { schema: isJson ? "json" : "core", merge: !isJson, uniqueKeys: false });
  const style = detectStyle(text, isJson);
  const root = document.contents;
  const editing = { text, document, style, anchors: new Map() };
  const splice = root && edit(editing, root, document.toJS({ maxAliasCount: -1 }), value, false);
  if (splice) return text.slice(0, splice[0]) + splice[2] + text.slice(splice[1]);
  const head = root ? text.slice(0, getRange(root)[0]) : text;
  return `${head.replace(/(?<=[^\n])$/, "\n")}${isJson ? JSON.stringify(value, null, 2) : formatBlock(value, style)}\n`;
}
