import fc from "fast-check";
import { expect, test } from "vitest";
import { openGate, passRails } from "../../src/policy/rails.ts";
import { Secrets } from "../../src/policy/secrets.ts";
import { secretStage } from "../../src/policy/text-stages.ts";
import { rounds, textOf } from "../rig/fuzz.ts";

/** One is the start of another, one ends as another starts, and one is inside the mask itself. */
const SECRETS = { A: "tok-1234", B: "tok-1234-long", C: "long-tail", D: "secret" };
const PHRASES = ["top hush", "a a b", "café", "don't", "😀!"];
const PERSONAL = [
  "ann@example.com",
  "4111 1111 1111 1111",
  "078-05-1120",
  "(212) 555-0142",
  "DE89 3704 0044 0532 0130 00",
];

function taskWith(output) {
  const secrets = new Secrets(SECRETS, [], Object.keys(SECRETS));
  const member = { alias: "a", rails: [{ file: "agents/a.yaml", slots: [], output }] };
  return { member, state: { origin: {} }, run: { secrets, journal: { append() {} } }, scope: { clocks: () => [] } };
}

async function stream(rails, chunks) {
  const gate = openGate(taskWith(rails), "output");
  let shown = "";
  try {
    for (const chunk of chunks) shown += gate.push(chunk);
    return { shown: shown + (await gate.end()), blocked: false };
  } catch (error) {
    if (error.reason?.code !== "guardrail") throw error;
    return { shown, blocked: true };
  }
}

/** Text made of these pieces, cut anywhere, even inside a character. */
function chunked(pieces) {
  return fc
    .tuple(fc.array(pieces, { maxLength: 12 }), fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }))
    .map(([parts, sizes]) => {
      const text = parts.join("");
      const chunks = [];
      for (let at = 0; at < text.length; at += chunks.at(-1).length) {
        chunks.push(text.slice(at, at + sizes[chunks.length % sizes.length]));
      }
      return chunks;
    });
}

const NOISE = [
  ..." \n.,-+@()\\aAb1字😀!\u200b\u00a0\u{e0020}",
  "\\n",
  "\\u0061",
  "\\ud83d",
  "\\ude00",
  "\\udb40\\udc20",
  "[",
  "2024 ",
];
const HALVES = ["top", "TOP ", "hush", "a ", "caf", "é", "e\u0301", "don’", "t", "tok-", "-long", "-tail"];
const ANY = fc.oneof(...[NOISE, HALVES, PERSONAL, Object.values(SECRETS)].map((pieces) => fc.constantFrom(...pieces)));
const NEAR_PHRASES = fc.constantFrom(...NOISE, ...HALVES, "top ", " hush", "a a", " b");

test.each([
  ["secrets alone", {}, ANY],
  ["deny", { deny: PHRASES }, NEAR_PHRASES],
  ["redact_pii", { redact_pii: true }, ANY],
  ["every rail", { deny: PHRASES, redact_pii: true, max_length: 60 }, ANY],
])("under %s, any chunking gives what the whole text gives", async (_rails, rails, pieces) => {
  const property = fc.asyncProperty(chunked(pieces), async (chunks) => {
    const streamed = await stream(rails, chunks);
    const whole = await passRails(taskWith(rails), "output", chunks.join("")).catch(() => undefined);
    expect(streamed.blocked ? undefined : streamed.shown).toBe(whole);
    expect(streamed.shown).not.toMatch(/tok-1234|long-tail/);
    if (rails.deny) expect(streamed.shown).not.toMatch(/top\s+hush|café/i);
  });
  await fc.assert(property, rounds(3000));
});

test("nothing of a denied phrase, or after it, is shown under any chunking", async () => {
  const before = fc.constantFrom("x", " ", "top, ", "字", "\\n", "😀");
  const written = fc.constantFrom(
    "top hush",
    "TOP\n\n hush",
    "t\u200bop hush",
    "top\\nhush",
    "\\u0074op hush",
    "cafe\u0301",
    "don’t",
  );
  const property = fc.asyncProperty(chunked(before), chunked(written), async (start, rest) => {
    fc.pre(rest.length > 0);
    const { shown, blocked } = await stream({ deny: PHRASES }, [...start, ...rest]);
    expect(blocked).toBe(true);
    expect(start.join("").startsWith(shown)).toBe(true);
  });
  await fc.assert(property, rounds(500));
});

test("no piece of a secret or of personal data is shown under any chunking", async () => {
  const hidden = fc.constantFrom(...PERSONAL, SECRETS.A, SECRETS.B).map((text) => `${text}, `);
  const property = fc.asyncProperty(chunked(hidden), async (chunks) => {
    expect((await stream({ redact_pii: true }, chunks)).shown).toMatch(/^(\[[a-z]+\], )*$/);
  });
  await fc.assert(property, rounds(500));
});

test("secrets that overlap in any way are masked alike under any chunking, and none is left whole", () => {
  const secret = fc.string({ unit: fc.constantFrom(..."aab/é"), minLength: 4, maxLength: 6 });
  const cases = fc
    .array(secret, { minLength: 1, maxLength: 3 })
    .chain((values) =>
      fc.tuple(fc.constant(values), chunked(fc.oneof(fc.constantFrom(...values), textOf(..."ab/é\\")))),
    );
  const property = fc.property(cases, ([values, chunks]) => {
    const secrets = new Secrets({ ...values }, [], Object.keys(values));
    const stage = secretStage(secrets);
    const shown = chunks.map((chunk) => stage(chunk, false)).join("") + stage("", true);
    expect(shown).toBe(secrets.mask(chunks.join("")));
    for (const value of values) expect(shown).not.toContain(value);
  });
  fc.assert(property, rounds(300));
});

test("a phrase is still found after a gap of any length", async () => {
  const { shown, blocked } = await stream({ deny: PHRASES }, [
    "So top",
    ...Array(5000).fill(" \u200b"),
    "hush",
    " now",
  ]);
  expect({ shown, blocked }).toEqual({ shown: "So ", blocked: true });
});

test("max_length counts characters, and lets no more than that many out", async () => {
  expect(await stream({ max_length: 3 }, "😀字é".split(""))).toEqual({ shown: "😀字é", blocked: false });
  expect(await stream({ max_length: 3 }, ["12", "34"])).toEqual({ shown: "12", blocked: true });
});

test.each([
  ["josé.o+x@mail.example.co.uk.", "[email]."],
  ["メールはann@example.comです", "メールは[email]です"],
  ["+44 20 7946 0958 or +1 (212) 555-0142", "[phone] or [phone]"],
  ["Tel.212.555.0142", "Tel.[phone]"],
  ["212\u2011555\u20110142", "[phone]"],
  ["card-4111-1111-1111-1111", "card-[card]"],
  ["In 2024 4111 1111 1111 1111 123", "In 2024 [card] 123"],
  ["3782 822463 10005 12/30", "[card] 12/30"],
  ["GB82WEST12345698765432", "[iban]"],
])("redact_pii turns %s into %s", async (text, redacted) => {
  expect((await stream({ redact_pii: true }, [...text])).shown).toBe(redacted);
});

test.each([
  "Order 1042 of 2025-01-31, $1,234.50",
  "4111 1111 1111 1112",
  "v1.2.3 at 10.0.0.1",
  "@ann",
  "0.4111111111111111",
])("redact_pii leaves %s alone", async (text) => {
  expect((await stream({ redact_pii: true }, [...text])).shown).toBe(text);
});

test.each(["a", " ", "1", "1 ", "a.", "\\", "\u200b", "\\n"])(
  "half a megabyte of %j passes every rail unchanged",
  async (unit) => {
    const text = `top${unit.repeat(2 ** 19 / unit.length)}`;
    const chunks = text.match(/.{1,64}/gs);
    const rails = { deny: PHRASES, redact_pii: true };
    expect((await passRails(taskWith(rails), "output", text)) === text).toBe(true);
    expect((await stream(rails, chunks)).shown === text).toBe(true);
  },
);
