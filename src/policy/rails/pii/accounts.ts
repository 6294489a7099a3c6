import { DASHES, followsIdLabel, labelled, matchFrom, pattern, SPACES, type Span } from "./patterns.ts";

const COUNTRIES_BY_LENGTH = {
  15: "NO",
  16: "BE",
  18: "AX DK FI FK FO GL NL SD",
  19: "MK SI",
  20: "AT BA EE KZ LT LU MN XK",
  21: "CH HR LI LV",
  22: "BG BH CR DE GB GE IE ME RS VA",
  23: "AE GI IL IQ OM SO TL",
  24: "AD CZ ES MD PK RO SA SE SK TN VG",
  25: "AO CV GW LY MZ PT ST",
  26: "DZ IR IS TR",
  27: "BI BL CF CG CM DJ FR GA GF GP GQ GR IT KM MC MF MG MQ MR NC PF PM RE SM TD TF WF YT",
  28: "AL AZ BF BJ BY CI CY DO GT HN HU LB MA ML NE NI PL SN SV TG",
  29: "BR EG PS QA UA",
  30: "JO KW MU YE",
  31: "MT SC",
  32: "LC",
  33: "RU",
};

const IBAN_CHARACTER = String.raw`(?:[${SPACES}${DASHES}]?[a-z\d])`;
const IBAN_SHAPES = Object.entries(COUNTRIES_BY_LENGTH).map(
  ([length, countries]) =>
    String.raw`(?:${countries.replaceAll(" ", "|")})\d\d${IBAN_CHARACTER}{${Number(length) - 4}}`,
);
/** These patterns consume nothing, so that what fails its check cannot hide a number that starts inside it. */
const IBAN = pattern(String.raw`(?<![a-z\d])(?=[a-z]{2}\d\d)(?=(${IBAN_SHAPES.join("|")})(?![a-z\d]))`);
/** What may yet turn out to be an IBAN. */
export const IBAN_SO_FAR = String.raw`(?<![a-zA-Z\d])[a-zA-Z]{2}\d\d(?:[${SPACES}${DASHES}]?[a-zA-Z\d]){0,29}`;

function passesMod97(iban: string): boolean {
  const rotated = [...iban.slice(4), ...iban.slice(0, 4)].map((char) => Number.parseInt(char, 36));
  return BigInt(rotated.join("")) % 97n === 1n;
}

export function* findIbans(text: string, from: number): Iterable<Span> {
  for (const { index, 1: written = "" } of matchFrom(IBAN, text, from)) {
    const iban = written.replace(/[^a-z\d]/gi, "");
    // Every account number has digits, which tells it from the words after a code such as "no12".
    if (iban.replace(/\D/g, "").length >= 8 && passesMod97(iban)) yield [index, index + written.length];
  }
}

const CARD_GAP = `[${SPACES}${DASHES}.]`;
const SECOND_SPACE = `(?:(?<=[${SPACES}])[${SPACES}])?`;
const SAME_GAP = String.raw`\2${SECOND_SPACE}`;
const CARD = pattern(
  String.raw`(?<!\d)(?=(\d{13,19}|\d{4}(${CARD_GAP})${SECOND_SPACE}`,
  String.raw`(?:\d{6}${SAME_GAP}\d{4,5}|\d{4}${SAME_GAP}\d{4}${SAME_GAP}\d{1,4}))(?!\d)(${SAME_GAP}\d{3}(?!\d))?)`,
);
/** The first digits and the lengths of the card networks. One in ten of all other numbers passes the Luhn check too. */
const NETWORKS = new RegExp(
  `^(?:${[
    String.raw`4\d{12}(?:\d{3}){0,2}`, // Visa
    String.raw`(?:5[1-5]|2[3-6]|22|27(?=[0-2]))\d{14}`, // Mastercard, Mir
    String.raw`3[47]\d{13}`, // American Express
    String.raw`3[0689]\d{12}(?:\d\d)?`, // Diners Club
    String.raw`(?:35|5[06-8]|6\d|8[12])\d{14}(?:\d{3})?`, // JCB, Maestro, Discover, UnionPay, RuPay, Elo
    String.raw`9792\d{12}`, // Troy
  ].join("|")})$`,
);
/** The US Postal Service writes its 22 digits in fours, as cards do. */
const POSTAL_START = /(?<!\d)9[1-5]\d\d(?: \d{4}){0,2} $/;
const followsCardLabel = labelled("card cc pan visa mastercard amex");

function passesLuhn(digits: string): boolean {
  const weigh = (digit: number, at: number): number => (at % 2 ? ((digit * 2) % 10) + (digit > 4 ? 1 : 0) : digit);
  return [...digits].reverse().reduce((sum, digit, at) => sum + weigh(Number(digit), at), 0) % 10 === 0;
}

/** German, Japanese and Russian barcodes have 13 digits and start with 4, as the oldest Visa cards do. */
const isBarcode = (digits: string): boolean =>
  digits.length === 13 && [...digits].reduce((sum, digit, at) => sum + Number(digit) * (at % 2 ? 3 : 1), 0) % 10 === 0;

/** The letters that touch a number make it a code, such as a hash or RR123GB, unless they could be a word, such as "exp". */
const isCode = (letters = ""): boolean => letters !== "" && (letters.length < 3 || /^[a-f]+$/i.test(letters));

function isCard(text: string, start: number, written: string): boolean {
  const digits = written.replace(/\D/g, "");
  if (!passesLuhn(digits)) return false;
  if (followsCardLabel(text, start)) return true;
  if (!NETWORKS.test(digits) || isBarcode(digits)) return false;
  const end = start + written.length;
  const before = text.slice(Math.max(0, start - 16), start);
  const after = text.slice(end, end + 16);
  if (digits !== written) {
    const hasMoreFours = /\d{4}[.-]$/.test(before) || /^[.-]\d{4}/.test(after);
    return !(hasMoreFours && !/\s/.test(written)) && !POSTAL_START.test(before);
  }
  const isDecimal = /\d\.$/.test(before) || /^\.\d/.test(after);
  const touching = [/[a-z]*$/i.exec(before)?.[0], /^[a-z]*/i.exec(after)?.[0]];
  return !isDecimal && !touching.some(isCode) && !followsIdLabel(text, start);
}

export function* findCards(text: string, from: number): Iterable<Span> {
  for (const { index, 1: written = "", 3: fifthGroup } of matchFrom(CARD, text, from)) {
    const card = [written, ...(fifthGroup ? [written + fifthGroup] : [])].find((one) => isCard(text, index, one));
    if (card) yield [index, index + card.length];
  }
}
