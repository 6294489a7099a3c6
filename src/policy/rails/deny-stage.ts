import type { Stage } from "./text-stages.ts";

interface Phrase {
  whole: RegExp;
  /** Matches the start of the phrase at the end of a text. */
  start: RegExp;
}

const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
const ESCAPE = /\\(?:u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|["\\/nrt])/g;
const UNFINISHED_ESCAPE = /\\(?:u[\da-fA-F]{0,3})?$/;
const HALF_CHARACTER = /[\ud800-\udbff]$/;
/** The smallest pieces that may be let out on their own. */
const PIECE = new RegExp(`${ESCAPE.source}|${UNFINISHED_ESCAPE.source}|.`, "gsu");
const LONG_HELD = 256;
const LOOK_ALIKES = ["'‘’", '"“”', "-\u2010\u2011\u2013"];

export const asShown = (text: string): string => text.replace(INVISIBLE, "");
const unescaped = (text: string): string => text.replace(ESCAPE, (written) => JSON.parse(`"${written}"`));
/** Structured requests and answers pass the rails as JSON, where a line break is written "\n". */
const READINGS = [(text: string): string => text, unescaped];

function toAtom(char: string): string {
  if (char === " ") return "\\s+";
  const alike = [...(LOOK_ALIKES.find((set) => set.includes(char)) ?? char)];
  return `[${alike.map((one) => `\\u{${one.codePointAt(0)?.toString(16)}}`).join("")}]`;
}

const compiled = new WeakMap<string[], Phrase[]>();

function compile(phrases: string[]): Phrase[] {
  const visible = phrases.map((phrase) => asShown(phrase).trim().replace(/\s+/g, " ")).filter(Boolean);
  return [...new Set(visible.flatMap((phrase) => [phrase.normalize("NFC"), phrase.normalize("NFD")]))].map((phrase) => {
    const [first, ...rest] = [...phrase].map(toAtom);
    return {
      whole: new RegExp(first + rest.join(""), "iu"),
      start: new RegExp(`${first}${rest.map((atom) => `(?:${atom}|$)`).join("")}$`, "iu"),
    };
  });
}

/** How many of the pieces, read in this way, can no longer become part of a phrase. */
function safeCount(pieces: string[], read: (text: string) => string, phrases: Phrase[]): number {
  const whole = read(pieces.join(""));
  const text = asShown(whole.replace(HALF_CHARACTER, ""));
  const from = phrases.reduce((first, { start }) => Math.min(first, start.exec(text)?.index ?? first), text.length);
  let unsafe = text.length - from + (HALF_CHARACTER.test(whole) ? 1 : 0);
  let count = pieces.length;
  while (unsafe > 0 && count > 0) unsafe -= asShown(read(pieces[--count] as string)).length;
  return count;
}

function compileOnce(written: string[]): Phrase[] {
  const phrases = compiled.get(written) ?? compile(written);
  compiled.set(written, phrases);
  return phrases;
}

export function holdsPhrase(written: string[], text: string): boolean {
  const readings = [...new Set(READINGS.map((read) => asShown(read(text))))];
  return readings.some((reading) => compileOnce(written).some(({ whole }) => whole.test(reading)));
}

export function denyStage(written: string[], block: () => never): Stage {
  const phrases = compileOnce(written);
  let held = "";
  let nextLook = 0;
  return (chunk, isLast) => {
    const text = held + chunk;
    if (!isLast && text.length < nextLook) {
      held = text;
      return "";
    }
    if (holdsPhrase(written, text)) block();
    if (isLast) return text;
    const pieces = text.match(PIECE) ?? [];
    if (UNFINISHED_ESCAPE.exec(pieces.at(-1) ?? "")?.index === 0) pieces.pop();
    const safe = pieces.slice(0, Math.min(...READINGS.map((read) => safeCount(pieces, read, phrases)))).join("");
    held = text.slice(safe.length);
    // Space and invisible characters can fill the middle of a phrase without end. So much is read again only once it has doubled.
    nextLook = held.length > LONG_HELD ? 2 * held.length : 0;
    return safe;
  };
}
