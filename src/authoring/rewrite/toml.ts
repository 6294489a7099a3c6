import { isDeepStrictEqual } from "node:util";
import { type AST, getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { isRecord } from "../../base/input-limits.ts";
import { findColumn, joinBlock, joinFlow, type Span, type Written } from "./joining.ts";
import { findOldPlaces } from "./pairing.ts";

type Table = Record<string, unknown>;
type Path = (string | number)[];

/** A header, or a key with its value, from the start of its first line to the end of its last. */
interface Statement extends Span {
  was: number;
  value?: AST.TOMLContentNode;
}

/** A header and the keys under it. Sections are written in the order of their ranks. */
interface Section {
  rank: number[];
  lines: Written[];
}

const isTables = (value: unknown): value is Table[] =>
  Array.isArray(value) && value.length > 0 && value.every(isRecord);
const quote = (text: string): string => JSON.stringify(text).replaceAll("\x7f", "\\u007f");
const formatKey = (path: Path): string =>
  path.flatMap((key) => (typeof key === "number" ? [] : /^[\w-]+$/.test(key) ? key : quote(key))).join(".");
const formatPair = (path: Path, value: unknown): string => `${formatKey(path)} = ${formatInline(value)}`;

function formatInline(value: unknown): string {
  if (isTables(value)) return `[\n${value.map((item) => `  ${formatInline(item)},\n`).join("")}]`;
  if (Array.isArray(value)) return `[${value.map(formatInline).join(", ")}]`;
  if (isRecord(value)) {
    const pairs = Object.entries(value).map(([key, inner]) => formatPair([key], inner));
    return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
  }
  if (typeof value !== "string") return String(value);
  const lines = value.split("\n").map((line) => quote(line).slice(1, -1));
  return lines.length > 1 ? `"""\n${lines.join("\n")}"""` : quote(value);
}

const toSpan = ({ range: [start, end] }: AST.TOMLNode): Span => ({ start, end });

function editValue(text: string, node: AST.TOMLContentNode, before: unknown, after: unknown): string {
  if (isDeepStrictEqual(before, after)) return text.slice(...node.range);
  if (node.type === "TOMLArray" && Array.isArray(before) && Array.isArray(after) && before.length * after.length > 0) {
    const written = findOldPlaces(before, after).map((was, at) => {
      const old = node.elements[was ?? -1];
      return { was, text: old ? editValue(text, old, before[was as number], after[at]) : formatInline(after[at]) };
    });
    return joinFlow(text, toSpan(node), node.elements.map(toSpan), written);
  }
  if (node.type === "TOMLInlineTable" && isRecord(before) && isRecord(after)) {
    const keys = node.body.map(({ key }) => (key.keys.length === 1 ? getStaticTOMLValue(key)[0] : undefined));
    if (keys.length === 0 || keys.includes(undefined) || Object.keys(after).length === 0) return formatInline(after);
    const written = Object.entries(after).map(([key, value]) => {
      const old = node.body[keys.indexOf(key)];
      if (!old) return { text: formatPair([key], value) };
      const head = text.slice(old.range[0], old.value.range[0]);
      return { was: keys.indexOf(key), text: head + editValue(text, old.value, before[key], value) };
    });
    return joinFlow(text, toSpan(node), node.body.map(toSpan), written.sort(byOldPlace));
  }
  if (node.type === "TOMLValue" && node.kind === "string" && node.style === "literal" && typeof after === "string") {
    const needsEscapes = /['\p{Cc}]/u.test(node.multiline ? after.replaceAll("\n", "") : after);
    if (!needsEscapes) return node.multiline ? `'''\n${after}'''` : `'${after}'`;
  }
  return formatInline(after);
}

/** What is new comes last. */
const byOldPlace = (a: Written, b: Written): number => (a.was ?? 1e9) - (b.was ?? 1e9);
const byRank = ({ rank: a }: Section, { rank: b }: Section): number =>
  a.map((part, at) => part - (b[at] ?? 0)).find(Boolean) ?? 0;

/** By path, in the order of the file. */
function findStatements(text: string): Map<string, Statement> {
  const statements = new Map<string, Statement>();
  const add = (path: Path, [from, to]: AST.Range, value?: AST.TOMLContentNode): void => {
    const start = from - findColumn(text, from);
    const end = `${text}\n`.indexOf("\n", to);
    statements.set(JSON.stringify(path), { start, end, value, was: statements.size });
  };
  for (const node of parseTOML(text, { tomlVersion: "1.1" }).body[0].body) {
    const table = node.type === "TOMLTable" ? node.resolvedKey : [];
    const pairs = node.type === "TOMLTable" ? node.body : [node];
    if (node.type === "TOMLTable") add(table, node.key.range);
    for (const { key, range, value } of pairs) add([...table, ...getStaticTOMLValue(key)], range, value);
  }
  return statements;
}

/** Changes the text where the value has changed, and nowhere else. A table in a list moves with all that is under it. */
export function editToml(value: Table, text: string, contents: Table): string {
  const statements = findStatements(text);
  const find = (...path: Path): Statement | undefined => statements.get(JSON.stringify(path));
  const root: Section = { rank: [-1], lines: [] };
  const sections = [root];
  const addSection = (rank: number[], header: string, table: Table): void => {
    const lines = [`\n${header}`, ...Object.entries(table).map(([key, inner]) => formatPair([key], inner))];
    sections.push({ rank, lines: [{ text: lines.join("\n") }] });
  };

  /** `home` is the nearest section above, whose header has the path `base`. `rank` places the list items on the way. */
  function editTable(path: Path, before: Table, after: Table, home: Section, base: Path, rank: number[]): void {
    const header = find(...path);
    if (header) {
      const { was, start, end } = header;
      home = { rank: [...rank, was], lines: [{ was, text: text.slice(start, end) }] };
      base = path;
      sections.push(home);
    }
    for (const [key, now] of Object.entries(after)) {
      const here = [...path, key];
      const old = Object.hasOwn(before, key) && before[key];
      const own = find(...here);
      const firstItem = find(...here, 0);
      if (own?.value) {
        const head = text.slice(own.start, own.value.range[0]);
        const tail = text.slice(own.value.range[1], own.end);
        home.lines.push({ was: own.was, text: head + editValue(text, own.value, old, now) + tail });
      } else if (isRecord(old) && isRecord(now) && (own || Object.keys(now).length > 0)) {
        editTable(here, old, now, home, base, rank);
      } else if (firstItem && isTables(old) && isTables(now)) {
        for (const [at, was] of findOldPlaces(old, now).entries()) {
          const item = now[at] as Table;
          const itemRank = [...rank, firstItem.was, at];
          if (was === undefined) addSection(itemRank, `[[${formatKey(here)}]]`, item);
          else editTable([...here, was], old[was] as Table, item, home, base, itemRank);
        }
      } else if (path.length === 0 && isRecord(now)) addSection([statements.size], `[${formatKey(here)}]`, now);
      else home.lines.push({ text: formatPair(here.slice(base.length), now) });
    }
  }

  editTable([], contents, value, root, [], []);
  const written = sections.sort(byRank).flatMap(({ lines }) => lines.sort(byOldPlace));
  const old = [...statements.values()];
  if (old.length === 0) return `${[text.trimEnd(), ...written.map((line) => line.text)].join("\n").trimStart()}\n`;
  const [from, whole] = joinBlock(text, old, written, old[0]?.value !== undefined);
  return text.slice(0, from) + whole + text.slice(old.at(-1)?.end);
}
