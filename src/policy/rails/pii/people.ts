import {
  DASHES,
  followsIdLabel,
  followsNumberedThing,
  isInsideId,
  LETTER,
  labelled,
  matchFrom,
  pattern,
  SPACES,
  type Span,
} from "./patterns.ts";

const GAP = `[${SPACES}.${DASHES}]`;

const isNamedAsId = (text: string, at: number): boolean => followsIdLabel(text, at) || followsNumberedThing(text, at);

const EMAIL = pattern(
  `(?<![${LETTER}._%+-])[${LETTER}._%+-]+`,
  String.raw`@(?:[${LETTER}-]{1,63}\.){1,8}\p{sc=Latin}[${LETTER}-]{1,62}`,
);
/** A package's version, an image for dense screens, and the account that every Git host has. */
const NO_EMAIL = /@(?:v?\d+\.\d+\.|\dx\.)|^git@/;

export function* findEmails(text: string, from: number): Iterable<Span> {
  for (const { index, 0: email } of matchFrom(EMAIL, text, from)) {
    if (!NO_EMAIL.test(email)) yield [index, index + email.length];
  }
}

const SSN = pattern(String.raw`(?<!\d)\d{3}([${SPACES}${DASHES}]?)\d\d\1\d{4}(?!\d)`);
const NEVER_ISSUED = /^(?:000|666)|^\d{3}00|0000$/;
const followsSsnLabel = labelled("ssn itin social.security");

export function* findSsns(text: string, from: number): Iterable<Span> {
  for (const { index, 0: written, 1: gap = "" } of matchFrom(SSN, text, from)) {
    const span: Span = [index, index + written.length];
    const hasItsShape = gap.trim() !== "" && !NEVER_ISSUED.test(written.replace(/\D/g, ""));
    if (followsSsnLabel(text, index) || (hasItsShape && !isInsideId(text, span) && !isNamedAsId(text, index)))
      yield span;
  }
}

const INTERNATIONAL = pattern(
  String.raw`(?<![\w+])\+(?:1(?:${GAP}?\(?\d\)?){10}|[2-9](?:${GAP}?\(?\d\)?){8,14})(?!\d)`,
);
/** With decimals, in groups of thousands that no country code could start, or a date. */
const SIGNED_NUMBER = /^\+(?:\d+\.\d+|[\d\s]+\.\d\d?|\d{1,3}(?:\.\d{3})+|\d{4}-\d\d-\d\d.*)$|\D?000\D?000$/;
const NORTH_AMERICAN = pattern(
  String.raw`(?<![\w+])(?:1${GAP})?(?:\(\d{3}\)[${SPACES}]?\d{3}${GAP}|\d{3}(${GAP})\d{3}${GAP})\d{4}(?!\d)`,
);
const NATIONAL = pattern(String.raw`(?<![\d(])\(?\d\)?(?:${GAP}?\(?\d\)?){6,14}(?!\d)`);
const followsPhoneLabel = labelled("phone telephone tel mobile cell fax whatsapp call.(?:me|us).(?:at|on)");
const DATE = /^(?:\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4})/;

export function* findPhones(text: string, from: number): Iterable<Span> {
  for (const { index, 0: written } of matchFrom(INTERNATIONAL, text, from)) {
    const isSigned = SIGNED_NUMBER.test(written) && !followsPhoneLabel(text, index);
    if (!isSigned) yield [index, index + written.length];
  }
  for (const { index, 0: written, 1: gap } of matchFrom(NORTH_AMERICAN, text, from)) {
    const span: Span = [index, index + written.length];
    // No area code starts with 0 or 1, so "100 200 3000" is three amounts.
    const isList = gap?.trim() === "" && /^[01]\d\d/.test(written);
    const hasExtension = /^x\d/i.test(text.slice(span[1], span[1] + 2));
    if (!isList && !isNamedAsId(text, index) && (hasExtension || !isInsideId(text, span))) yield span;
  }
  for (const { index, 0: written } of matchFrom(NATIONAL, text, from)) {
    if (followsPhoneLabel(text, index) && !DATE.test(written)) yield [index, index + written.length];
  }
}
