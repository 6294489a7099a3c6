const MAX_TERMS = 64;

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** Text in which spaces do not part the words, or part only words with their endings. */
const UNSPACED_RUN = new RegExp(`[${UNSPACED}]+`, "gu");
/** Accents, and the vowel points of Hebrew and Arabic. Other scripts' marks are letters of the word. */
const OPTIONAL_MARKS =
  /[\u0300-\u036f]|[\u0591-\u05bd]|[\u05bf\u05c1\u05c2]|[\u064b-\u065f]|\u0640|\p{Default_Ignorable_Code_Point}/gu;
const STROKED: Record<string, string> = { ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ς: "σ" };
const WORD = /[\p{L}\p{N}\p{M}]+/gu;

/** These are in most passages, so ranking by them costs much and tells little. */
const FILLER = new Set(
  `a an and are as at be by can do does for from how i in is it me my of on or s that the this to was we what when where
  which who why with you`.split(/\s+/),
);

function fold(text: string): string {
  return text
    .normalize("NFKD")
    .toUpperCase()
    .toLowerCase()
    .replace(OPTIONAL_MARKS, "")
    .replace(/[øłđæœς]/g, (letter) => STROKED[letter] as string)
    .normalize("NFC");
}

function pairsOf(run: string): string[] {
  const letters = [...run];
  return letters.slice(1).map((letter, index) => letters[index] + letter);
}

/** The text as it is indexed. Where words have no spaces, each letter and each pair of letters is a term. */
export function termsOf(text: string): string {
  return fold(text).replace(UNSPACED_RUN, (run) => ` ${[...run, ...pairsOf(run)].join(" ")} `);
}

/** An FTS5 query for any of the words. Each is quoted and holds no punctuation, so none can be an operator. */
export function queryOf(text: string): string | undefined {
  const spaced = fold(text).replace(UNSPACED_RUN, (run) => ` ${pairsOf(run).join(" ") || run} `);
  const words = [...new Set(spaced.match(WORD))];
  const telling = words.filter((word) => !FILLER.has(word));
  const terms = (telling.length > 0 ? telling : words).slice(0, MAX_TERMS);
  return terms.length > 0 ? terms.map((term) => `"${term}"`).join(" OR ") : undefined;
}
