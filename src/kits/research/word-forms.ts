/**
 * The endings of nouns, adjectives and regular verbs, as `simplifySpelling` leaves them: with no accents, and no letter
 * twice in a row. Some start in the stem, where that changes, as in Dutch "brief" and "brieven".
 */
const ENDINGS = Object.values({
  german: "|e|e?[mnrs]|e[nr]s|ern|e?t|e?te[mnrs]?|e?st|e?ste[mnrs]?|ere[mnrs]?|ende?[mnrs]?|ung|ungen",
  dutch: "|e|e?[ns]|eren|[dt]|[dt]en?|ing|ingen|t?jes?|f|ve|ven|ze|zen|heid|heden",
  french: "|e?s?|x|e[rz]|ent|ons|ai[st]|aient|ante?s?|ements?|ations?|ie?s?|i[rt]|l|les?|ux|f|fs|ves?",
  spanish: "|[aeo]?s?|[aei]r|[ae]n|[aei]mos|[ai]d[ao]s?|(a|ie)ndo|aron|aban?|acion(es)?|z|ces",
  portuguese: "|[aeo]?s?|[aei]r|[ae]m|[aei]mos|[ai]d[ao]s?|[aei]ndo|ou|aram|ao|l|is|eis|m|ns",
  italian: "h?[ei]|[ao]|i[ao]|[aei]re|[aiu]t[aeio]|[ae]ndo|[ao]no|iamo|azion[ei]",
  nordic: "(|[aen]|e?[nrt]|[ao]r|[aeo]?rn[ae]|e?n[ae]|ane|an|ade?|ede|at)s?|e?l|l[ae]r(n[ae])?|len",
  icelandic: "|[aisu]|[aiu]r|um|[aiu]n[aiu]?|[ai]rnir|[aiu]rnar|unum|ana|sins|urin|ið",
  finnish: "|[aein]|[ei]?(t|n|a|[sl]t?a|le|na|ksi|ta)|j?en|j?a|iden|nen|s(en|et|ta|ia|ten|esa|esta|ela|ele)",
  polish:
    "|[aeiouy]|i[aeiu]|o[mw]|ow?ie?|i?em|i?a(mi|ch)|i?om|e(go|mu|j)|[iy](ch|mi?)|ek|k[aeiou]|ka(mi|ch)|kom|kow|kiem|ce|" +
    "cie|t[aeuy]?|[aeiy]c|[aiy]l[aioy]?",
  russian:
    "|[аеиоуыьэюя]|[аеиоуыюя][еиюямх]|[аяиы]ми|[ео](в|го|му)|ь[еиюя]|и(ем|еи|ям|ями|ях)|[ео][кц]|[кц](|[аеиуы]|о[вим]|ами?|ах)|" +
    "[аеиуя](ть|т|те|шь|л[аио]?)(ся|сь)?|ают|ает",
  turkish:
    "(l[ae]r)?([iu]?[mn]([iu]z)?|s?[iu])?([ny]?[aeiu]|n?[dt][ae](n|ki)?|n?[iu]n|y?l[ae])?([dt][iu]r)?|" +
    "[kpt](l[ae]r[iu]?)?|[gbd]([ae]|[iu]([mn]([iu]z)?)?([aeiu]|d[ae]n?)?)|m[ae]k?",
}).map((endings) => new RegExp(`^(?:${endings})$`));

const LONGEST_ENDING = 12;
const SHORTEST_STEM = 3;

/** Gives each start of the word that an ending follows, longest first, with the languages which have that ending. */
function findStems(word: string): { stem: string; languages: RegExp[] }[] {
  const stems = [];
  for (let length = word.length; length >= Math.max(SHORTEST_STEM, word.length - LONGEST_ENDING); length--) {
    const languages = ENDINGS.filter((endings) => endings.test(word.slice(length)));
    if (languages.length > 0 || length === word.length) stems.push({ stem: word.slice(0, length), languages });
  }
  return stems;
}

export interface Forms {
  /** Every form starts with this. */
  stem: string;
  /** Whether a word is this one with another ending of the same language. */
  includes(other: string): boolean;
}

/** No language is guessed, since a query of one word does not show its own. Words are in their simplified spelling. */
export function findForms(word: string): Forms {
  const stems = findStems(word);
  return {
    stem: stems.at(-1)?.stem ?? word,
    includes: (other) =>
      other === word ||
      stems.some(
        ({ stem, languages }) =>
          other.startsWith(stem) && languages.some((endings) => endings.test(other.slice(stem.length))),
      ),
  };
}
