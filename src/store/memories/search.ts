import { sha256 } from "../../base/hash.ts";
import { isPlainWord, listQueryTerms, listWords, simplifySpelling } from "../../base/search-terms.ts";

// The index holds no word, only a hash of each word with its scope. So a search passes over no other scope's entries,
// nothing in a query can be an operator, and both databases find and rank alike. Stored rows hold these hashes, so a
// change to them needs a migration.

const MAX_QUERY_WORDS = 24;
/** Only a draft that is too long to be kept has more. */
const MAX_INDEXED_WORDS = 2000;
/** Common endings of European languages. At least three letters stay. */
const ENDING = /(?<=...)(?:ing|e[dmnr]|[ео](?:в|м|го|му)|[аиыя](?:х|ми?)|[aeiouyаеиоуыьэюя]*s?)$/u;
const STEM_LENGTH = 5;
/** What another form of a word counts for, beside the word itself. */
const STEM_SHARE = 0.8;

export interface Lookup {
  term: string;
  /** The word of the query that it stands for. */
  word: string;
  share: number;
}

/** A scope's terms start alike, which keeps them together in the index. */
const hashTerm = (scope: string, term: string): string => scope.slice(0, 6) + sha256(scope + term).slice(0, 8);

function listLookups(scope: string, word: string): Lookup[] {
  const exact = { word, term: hashTerm(scope, `=${word}`), share: 1 };
  if (!isPlainWord(word)) return [exact];
  const stem = simplifySpelling(word).replace(ENDING, "").slice(0, STEM_LENGTH);
  return [exact, { word, term: hashTerm(scope, `~${stem}`), share: STEM_SHARE }];
}

/** The terms under which a memory is found, with spaces between. `scope` is a scope's hash. */
export function indexText(scope: string, text: string): string {
  const words = listWords(text).slice(0, MAX_INDEXED_WORDS);
  return [...new Set(words.flatMap((word) => listLookups(scope, word).map(({ term }) => term)))].join(" ");
}

export function planSearch(scope: string, query: string): Lookup[] {
  return listQueryTerms(query)
    .slice(0, MAX_QUERY_WORDS)
    .flatMap((word) => listLookups(scope, word));
}

/**
 * `matches` has the numbers of the memories that each lookup found. Gives the best first: those with more of the words,
 * and with rarer ones. Among equals, the newer comes first.
 */
export function rankMatches(lookups: Lookup[], matches: number[][], limit: number): number[] {
  const scores = new Map<number, number>();
  for (const word of new Set(lookups.map((lookup) => lookup.word))) {
    const best = new Map<number, number>();
    for (const [index, lookup] of lookups.entries()) {
      const found = lookup.word === word ? (matches[index] ?? []) : [];
      const weight = lookup.share * Math.log(2 + 1000 / found.length);
      for (const number of found) best.set(number, Math.max(weight, best.get(number) ?? 0));
    }
    for (const [number, weight] of best) scores.set(number, weight + (scores.get(number) ?? 0));
  }
  const ranked = [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
  return ranked.slice(0, limit).map(([number]) => number);
}
