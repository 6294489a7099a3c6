import { simplifySpelling } from "../../base/search-terms.ts";
import { findForms } from "./word-forms.ts";

/** How much a match counts, beside one of the very word. */
const WEIGHTS = { form: 0.8, compound: 0.5 };
const MOST_OF_A_SORT = 24;
const SHORTEST_PART = 4;
/** A shorter run of letters turns up inside many words by chance. */
const SHORTEST_INNER_PART = 6;

export interface Word {
  /** As it is in the index. */
  term: string;
  /** Simplified. */
  spelling: string;
}

/** The words of a folder, looked up by their simplified spelling. */
export interface Vocabulary {
  findStartingWith(start: string): Word[];
  findContaining(part: string): Word[];
}

function findFormsIn(vocabulary: Vocabulary, spelling: string): Word[] {
  const forms = findForms(spelling);
  return vocabulary.findStartingWith(forms.stem).filter((word) => forms.includes(word.spelling));
}

/** "Erstattung" finds "Rückerstattungen" and "Erstattungsfrist". */
function findCompounds(vocabulary: Vocabulary, spelling: string): Word[] {
  // A plural ending is left out inside a compound.
  const part = spelling.replace(/(?<=.{5})(en|er|ar|[es]|(?<=[lr])n)$/, "");
  if (part.length < SHORTEST_PART) return [];
  const forms = findForms(spelling);
  return vocabulary.findContaining(part).filter((word) => {
    const before = word.spelling.lastIndexOf(part);
    const after = word.spelling.length - before - part.length;
    if (before === 0) return after >= SHORTEST_PART;
    return before >= 3 && (part.length >= SHORTEST_INNER_PART || forms.includes(word.spelling.slice(before)));
  });
}

/** "Rückerstattungsfrist" finds "Rückerstattung" and "Frist": its longest start and its longest end that are words. */
function findParts(vocabulary: Vocabulary, spelling: string): Word[] {
  let first: Word[] = [];
  let last: Word[] = [];
  for (let cut = 3; cut <= spelling.length - SHORTEST_PART; cut++) {
    if (first.length === 0) first = findFormsIn(vocabulary, spelling.slice(0, -cut));
    if (last.length === 0) last = findFormsIn(vocabulary, spelling.slice(cut));
  }
  return [...first, ...last].filter((word) => word.spelling.length >= SHORTEST_PART);
}

/** The folder's other spellings and forms of a folded word, and its compounds. Those nearest in length are kept. */
export function findRelated(vocabulary: Vocabulary, term: string): [term: string, weight: number][] {
  const spelling = simplifySpelling(term);
  const forms = findFormsIn(vocabulary, spelling);
  const parts = forms.length === 0 && spelling.length >= 2 * SHORTEST_PART ? findParts(vocabulary, spelling) : [];
  const distance = (word: Word): number => Math.abs(word.spelling.length - spelling.length);
  const weigh = (words: Word[], weight: number): [string, number][] => {
    const nearest = words.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_OF_A_SORT);
    return nearest.map((word) => [word.term, weight]);
  };
  const compounds = [...findCompounds(vocabulary, spelling), ...parts];
  const weights = new Map([...weigh(compounds, WEIGHTS.compound), ...weigh(forms, WEIGHTS.form)]);
  weights.delete(term);
  return [...weights];
}
