import { findExcess, isRecord } from "../../base/input-limits.ts";
import { ExcessProblem, SyntaxProblem } from "./source.ts";
import { parseYaml } from "./yaml.ts";

export interface FrontMatter {
  data: Record<string, unknown>;
  /** What follows the front matter, trimmed. */
  body: string;
  /** The line of a key in the whole text, or else 1. */
  lineOf(key: string): number;
  /** Strict YAML refused it, so it was read one key at a time. */
  isLoose: boolean;
}

interface Entry {
  key: string;
  line: number;
  lines: string[];
}

const MAX_LOOSE_KEYS = 200;
const FENCE = /^---[ \t]*$/;
const KEY = /^([A-Za-z][\w-]*)[ \t]*:(?:\s|$)/;
/** Descriptions quote dialogues without indenting them. */
const SPEAKERS = /^([Uu]ser|[Aa]ssistant|Context|Examples?)$/;

function parseStrictly(text: string): { data: Record<string, unknown>; lineOf(key: string): number } | undefined {
  try {
    const { value, lineOf } = parseYaml("", text, "YAML");
    const excess = findExcess(value);
    if (excess) throw new ExcessProblem(1, `The front matter ${excess}.`, "Simplify it.");
    const data = value ?? {};
    return isRecord(data) ? { data, lineOf: (key) => (key in data ? lineOf([key]) : 1) } : undefined;
  } catch (error) {
    if (error instanceof SyntaxProblem && !(error instanceof ExcessProblem)) return undefined;
    throw error;
  }
}

function splitEntries(lines: string[], firstLine: number): Entry[] {
  const entries: Entry[] = [];
  const lastClosing = lines.findLastIndex((text) => text.includes("</example>"));
  let isInExample = false;
  lines.forEach((text, index) => {
    const line = firstLine + index;
    const last = entries.at(-1);
    const key = KEY.exec(text)?.[1];
    if (key !== undefined && !(last?.key === "description" && (isInExample || SPEAKERS.test(key)))) {
      if (entries.some((entry) => entry.key === key)) {
        throw new SyntaxProblem(line, `The key "${key}" is repeated.`, "Keep one of them.");
      }
      if (entries.push({ key, line, lines: [text] }) > MAX_LOOSE_KEYS) {
        throw new SyntaxProblem(line, `The front matter has more than ${MAX_LOOSE_KEYS} keys.`, "Shorten it.");
      }
    } else if (last) last.lines.push(text);
    else if (!/^\s*(#|$)/.test(text)) {
      throw new SyntaxProblem(line, "The front matter does not start with a key.", "Write each line as key: value.");
    }
    const opened = text.lastIndexOf("<example>");
    // One that is never closed must not swallow the keys after it.
    if (opened > text.lastIndexOf("</example>")) isInExample = index < lastClosing;
    else if (text.includes("</example>")) isInExample = false;
  });
  return entries;
}

function readValue({ key, lines }: Entry): unknown {
  const text = lines.join("\n");
  const data = parseStrictly(text)?.data;
  if (data && Object.keys(data).length === 1) return data[key];
  const written = text.slice(text.indexOf(":") + 1).trim();
  return written.replace(/^[|>][+-]?\n\s*/, "").replace(/^(["'])(.*)\1$/s, "$2");
}

/**
 * Reads Markdown as it is written for other tools: a value that YAML refuses, such as one with an unquoted colon, is
 * taken as text. Gives undefined when there is no front matter, and throws a SyntaxProblem when it cannot be read.
 */
export function parseFrontMatter(text: string): FrontMatter | undefined {
  const lines = text.replace(/^\ufeff/, "").split(/\r\n?|\n/);
  const start = lines.findIndex((line) => line.trim() !== "");
  if (!FENCE.test(lines[start] ?? "")) return undefined;
  const end = lines.findIndex((line, index) => index > start && FENCE.test(line));
  if (end < 0) throw new SyntaxProblem(start + 1, "The front matter is never closed.", "End it with a line of ---.");
  const body = lines.slice(end + 1).join("\n");
  const strict = parseStrictly(`${lines.slice(0, end).join("\n")}\n`);
  if (strict) return { ...strict, body: body.trim(), isLoose: false };
  const entries = splitEntries(lines.slice(start + 1, end), start + 2);
  return {
    data: Object.fromEntries(entries.map((entry) => [entry.key, readValue(entry)])),
    body: body.trim(),
    lineOf: (key) => entries.find((entry) => entry.key === key)?.line ?? 1,
    isLoose: true,
  };
}
