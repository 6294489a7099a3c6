const MAX_TERMS = 64;

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** Text in which spaces do not part the words, or part only words with their endings. */
const UNSPACED_RUN = new RegExp(`[${UNSPACED}]+`, "gu");
/** Accents, and the vowel points of Hebrew and Arabic. Other scripts' marks are letters of the word. */
const OPTIONAL_MARKS =
  /[\u0300-\u036f]|[\u0591-\u05bd]|[\u05bf\u05c1\u05c2]|[\u064b-\u065f]|\u0640|\p{Default_Ignorable_Code_Point}/gu;
const STROKED: Record<string, string> = { ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ς: "σ", ß: "ss" };
const WORD = /[\p{L}\p{N}\p{M}]+/gu;

/** These are in most passages, so ranking by them costs much and tells little. */
const FILLER = new Set(
  `a an and are as at be by can do does for from how i in is it me my of on or s that the this to was we what when where
  which who why with you`.split(/\s+/),
);

/** Common in English and rare as words of any other language. */
const ENGLISH = /\b(the|and|with|that|this|you|your|from|not|it|its|are|by|or|which|when|can|has|have)\b/gi;
/** English text has such a word at least this often, in characters. */
const ENGLISH_GAP = 200;
/** An id has digits, and is matched only as it is. Other scripts have no endings that Dept knows. */
const PLAIN_WORD = /^[\p{sc=Latin}\p{sc=Cyrillic}]{3,48}$/u;
/** A lower-case word in the blocks from Latin to Cyrillic, which is much faster to match than WORD. */
const ROUGH_WORD = /[a-z0-9\u00c0-\u052f]{3,}/g;
const SPELLED_OUT: Record<string, string> = { ä: "ae", ö: "oe", ü: "ue", ø: "oe", å: "aa" };

function fold(text: string): string {
  return text
    .normalize("NFKD")
    .toUpperCase()
    .toLowerCase()
    .replace(OPTIONAL_MARKS, "")
    .replace(/[øłđæœςß]/g, (letter) => STROKED[letter] as string)
    .normalize("NFC");
}

function listPairs(run: string): string[] {
  const letters = [...run];
  return letters.slice(1).map((letter, index) => letters[index] + letter);
}

/** The text as it is indexed. Where words have no spaces, each letter and each pair of letters is a term. */
export function toIndexedText(text: string): string {
  return fold(text).replace(UNSPACED_RUN, (run) => ` ${[...run, ...listPairs(run)].join(" ")} `);
}

export const listWords = (text: string): string[] => toIndexedText(text).match(WORD) ?? [];

export const isPlainWord = (term: string): boolean => PLAIN_WORD.test(term);

/**
 * The words of a passage that may be found by their other forms, given its `toIndexedText`. FTS5 stems English itself, and
 * looser matches would only blur its ranking, so of English text only the words with accents count.
 */
export function listVocabulary(text: string, terms: string): string[] {
  const isEnglish = (text.match(ENGLISH)?.length ?? 0) * ENGLISH_GAP > text.length;
  if (!isEnglish) return terms.match(ROUGH_WORD) ?? [];
  const words = text.toLowerCase().match(ROUGH_WORD) ?? [];
  const accented = words.filter((word) => /\P{ASCII}/u.test(word));
  return fold(accented.join(" ")).match(ROUGH_WORD) ?? [];
}

/** The text as it is searched for. Where words have no spaces, each pair of letters is a term. */
export function toQueryText(text: string): string {
  return fold(text).replace(UNSPACED_RUN, (run) => ` ${listPairs(run).join(" ") || run} `);
}

/** The words to search for. None holds punctuation, so none can be an operator of FTS5. */
export function listQueryTerms(text: string): string[] {
  const words = [...new Set(toQueryText(text).match(WORD))];
  const telling = words.filter((word) => !FILLER.has(word));
  return (telling.length > 0 ? telling : words).slice(0, MAX_TERMS);
}

/** By its term, each word with an umlaut as English text writes it: "Müller" as "mueller". */
export function spellOut(text: string): Map<string, string> {
  const spellings = new Map<string, string>();
  for (const word of text.normalize().toLowerCase().match(WORD) ?? []) {
    const spelled = word.replace(/[äöüøå]/g, (letter) => SPELLED_OUT[letter] as string);
    if (spelled !== word) spellings.set(fold(word), fold(spelled));
  }
  return spellings;
}

/** Makes one word of the ways to type it: Müller, Muller and Mueller, or Århus and Aarhus. It takes a folded word. */
export function simplifySpelling(word: string): string {
  return word.replace(/([aou])e/g, "$1").replace(/(.)\1+/gu, "$1");
}
