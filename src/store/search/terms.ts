// Text is cut into terms here and not by a database, so both find alike and nothing that is typed is an operator. A term
// is a word, or two neighbouring parts of an id or an address: `ORD-1042` gives `ord`, `1042` and `-ord-1042`. Stored rows
// hold these terms, so a change to them needs a migration that has the runs indexed again.
import { sha256 } from "../../base/hash.ts";
import { spellOut, toIndexedText, toQueryText } from "../../base/search-terms.ts";
import { truncate } from "../../base/text.ts";
import type { Lookup, Search } from "../database.ts";

const MAX_WORD_LENGTH = 48;
const MAX_QUERY_TERMS = 24;
/** A shorter word is the start of too many others. */
const MIN_START_LENGTH = 3;
const WORD_AND_JOINER = /([\p{L}\p{N}\p{M}]+)(?=([-_.@/+\u2010-\u2013]{1,2})[\p{L}\p{N}]|)/gu;
/** No word has so many, and putting them in order takes quadratic time. */
const PILED_MARKS = /(?:[\p{M}\p{Default_Ignorable_Code_Point}]|\u0640|\uff9e|\uff9f){32}/gu;
/** People also type `A-1002` and `O'Neil` as one word. */
const TYPED_AS_ONE = /(?<![\p{L}\p{N}])(?:(\p{L}{1,8})[-\u2010-\u2013](\d{1,20})|(\p{L})['\u2019](\p{L}{3,40}))/gu;
const UMLAUT = /[äöüøå]|\u0308|\u030a/i;
const RUN_ID_START = /^[0-9a-f]{6,20}$/;
const QUALIFIED_CONTEXT = /^[^/]+\/[^/]+\/./;

/** It goes before the terms by which no caller may find a run. */
export const HIDDEN = "_";

const joinParts = (first: string, second: string): string => `-${first}-${second}`;

/** Takes folded text. Words with no digit that a hyphen or a dot joins are no id, so "Anne-Marie" finds "Anne Marie". */
function* splitWords(text: string): Iterable<{ word: string; before?: string }> {
  let [before, joiner]: (string | undefined)[] = [];
  for (const [, whole = "", next] of text.matchAll(WORD_AND_JOINER)) {
    const word = whole.length > MAX_WORD_LENGTH ? truncate(whole, MAX_WORD_LENGTH) : whole;
    yield joiner && /[\d_@]/.test(before + joiner + word) ? { word, before } : { word };
    [before, joiner] = [word, next];
  }
}

/** In the order of the text, with repeats. */
export function* listTerms(given: string): Iterable<string> {
  const text = given.replace(PILED_MARKS, " ");
  const folded = toIndexedText(text);
  for (const { word, before } of splitWords(folded)) {
    yield word;
    if (before) yield joinParts(before, word);
  }
  for (const [, ...parts] of folded.matchAll(TYPED_AS_ONE)) yield parts.join("");
  if (!UMLAUT.test(text)) return;
  const chunks = text.split(/\s+/).filter((chunk) => UMLAUT.test(chunk));
  // Some letters fold into spaces or punctuation, which no term may hold.
  for (const { word } of splitWords([...spellOut(chunks.join(" ")).values()].join(" "))) yield word;
}

/** An id that Dept has made is one term, or "run" would find every run. */
export function listIdTerms(id: string): Iterable<string> {
  const [, kind, digits] = /^(run|ctx)_([0-9a-f]{20})$/.exec(id) ?? [];
  return kind && digits ? [joinParts(kind, digits)] : listTerms(id);
}

/** Finds a context by its stored id, without making words of the caller and the team in it. */
export const hashContext = (id: string): string => `--${sha256(id).slice(0, 16)}`;

export interface SearchTerms {
  withHidden: boolean;
  /** Numbers and short words find all that starts with them, as other words do. */
  isLoose: boolean;
}

function planChunk(chunk: string, { withHidden, isLoose }: SearchTerms): Search[] {
  const find = (...lookups: Lookup[]): Search => ({
    any: lookups.flatMap((one) => (withHidden ? [one, { ...one, term: HIDDEN + one.term }] : one)),
  });
  const spellings = spellOut(chunk);
  const words = [...splitWords(toQueryText(chunk))];
  const parts = words.flatMap(({ word, before }, index): Search[] => {
    const isPartOfId = words[index + 1]?.before !== undefined;
    const isStart = isLoose || (word.length >= MIN_START_LENGTH && !/^\d+$/.test(word));
    if (before) {
      const isOwnId = before === "run" || before === "ctx";
      const asOne = /^\p{L}+ \d+$/u.test(`${before} ${word}`) ? [{ term: before + word, isStart: false }] : [];
      return [find({ term: joinParts(before, word), isStart: !isPartOfId && (isStart || isOwnId) }, ...asOne)];
    }
    if (isPartOfId) return [];
    const forms = [word, spellings.get(word) ?? []].flat().map((term) => ({ term, isStart }));
    return [find(...forms, ...(RUN_ID_START.test(word) ? [{ term: joinParts("run", word), isStart: true }] : []))];
  });
  if (parts.length === 0 || !withHidden || !QUALIFIED_CONTEXT.test(chunk)) return parts;
  return [{ any: [{ all: parts.slice(0, MAX_QUERY_TERMS) }, { term: HIDDEN + hashContext(chunk), isStart: false }] }];
}

/** A run must have every word, in any of its parts. Gives nothing for a text that has no letter or digit. */
export function planSearch(text: string, terms: SearchTerms): Search | undefined {
  const parts = [...new Set(text.split(/\s+/))].flatMap((chunk) => planChunk(chunk, terms));
  return parts.length > 0 ? { all: parts.slice(0, MAX_QUERY_TERMS) } : undefined;
}
