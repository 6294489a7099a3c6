import { stripVTControlCharacters } from "node:util";
import { isRecord } from "../../../base/input-limits.ts";
import { truncate } from "../../../base/text.ts";

const ENTITIES = { nbsp: " ", amp: "&", lt: "<", gt: ">", quot: '"' };

/** An object of a description. Few descriptions are valid throughout, so no field is trusted to have its type. */
export type Node = Record<string, unknown>;

/** Why an operation cannot become a tool. The message follows the operation's name and a colon. */
export class Unusable extends Error {}

export const asNode = (value: unknown): Node => (isRecord(value) ? value : {});
export const listNodes = (value: unknown): Node[] => (Array.isArray(value) ? value.filter(isRecord) : []);
export const listStrings = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];

export const hasHiddenCharacters = (text: string): boolean => /[\p{C}\p{Zl}\p{Zp}]/u.test(text);

/** A description's prose as one line with no markup, nothing unseen and no var. It ends at a sentence where it can. */
export function toPlainText(value: unknown, length: number): string {
  if (typeof value !== "string" || length === 0) return "";
  const line = stripVTControlCharacters(truncate(value, length * 4 + 500))
    .replaceAll(/&(nbsp|amp|lt|gt|quot);/g, (_, name: keyof typeof ENTITIES) => ENTITIES[name])
    .replaceAll(/[^\P{C}\s]|\ufeff/gu, "")
    .replaceAll(/<\/?(?:p|br|div|li|ul|ol|h\d)\b[^<>]*>/gi, " ")
    .replaceAll(/<\/?(?:a|b|i|em|strong|code|pre|span)\b[^<>]*>|\*\*|(?:^> ?)(?:\[!\w+\])?/gim, "")
    .replaceAll(/\[([^[\]]*)\]\([^()\s]*\)/g, "$1")
    .replaceAll(/\{+(vars\.[^{}]*)\}*/g, "($1)")
    .replaceAll(/\s+/g, " ")
    .trim();
  if (line.length <= length) return line;
  const start = truncate(line, length);
  const sentenceEnd = start.lastIndexOf(". ") + 1;
  return sentenceEnd > length / 4 ? start.slice(0, sentenceEnd) : `${start.replace(/ \S*$/, "")}…`;
}

export function joinSentences(...sentences: (string | false | undefined)[]): string | undefined {
  const said = sentences.filter((sentence): sentence is string => Boolean(sentence));
  return said.map((one, at) => (at < said.length - 1 && !/[.!?…]$/.test(one) ? `${one}.` : one)).join(" ") || undefined;
}

/** A name that every provider takes for a tool or an argument, and that is not yet among `taken`, which it joins. */
export function claimName(wanted: string, taken: Set<string>): string {
  const plain = wanted
    .slice(0, 200)
    .normalize("NFKD")
    .replaceAll(/\p{M}/gu, "")
    .replaceAll(/[^\w-]+/g, "_")
    .replaceAll(/^[_-]+|[_-]+$/g, "");
  const stem = /^[a-z]/i.test(plain) ? plain : `x${plain}`;
  let name = stem.slice(0, 64);
  for (let count = 2; taken.has(name); count++) name = `${stem.slice(0, 58)}_${count}`;
  taken.add(name);
  return name;
}
