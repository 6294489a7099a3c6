import fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets } from "../../src/net/secrets.ts";
import { openRails, passRails } from "../../src/policy/rails/rails.ts";
import { secretStage } from "../../src/policy/rails/text-stages.ts";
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
  "gb82 west 1234 5698 7654 32",
  "4111111111111111",
  "4111  1111 1111  1111",
  "４１１１\u3000１１１１ １１１１ １１１１",
];

function taskWith(output) {
  const secrets = new Secrets(SECRETS, [], Object.keys(SECRETS));
  const member = { alias: "a", rails: [{ file: "agents/a.yaml", slots: [], output }] };
  return { member, state: { origin: {} }, run: { secrets, journal: { append() {} } }, scope: { clocks: () => [] } };
}

async function stream(rails, chunks) {
  const gate = openRails(taskWith(rails), "output");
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
const HALVES = [
  "order no. ",
  "Phone: ",
  "gb82 west",
  "030 901820",
  "top",
  "TOP ",
  "hush",
  "a ",
  "caf",
  "é",
  "e\u0301",
  "don’",
  "t",
  "tok-",
  "-long",
  "-tail",
];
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

test.each([
  ["de89370400440532013000", "[iban]"],
  ["Pay gb82 west 1234 5698 7654 32 soon", "Pay [iban] soon"],
  ["BE68 5390 0754 7034 FROM ANN", "[iban] FROM ANN"],
  ["NO93-8601-1117-947, FR14 2004 1010 0505 0001 3M02 606", "[iban], [iban]"],
  ['{"to":"Mine:\\nnl91 abna 0417 1643 00"}', '{"to":"Mine:\\n[iban]"}'],
  ["5555555555554444, 2223003122003222, 378282246310005", "[card], [card], [card]"],
  ["6011.1111.1111.1117 or 3530 1113 3330 0000", "[card] or [card]"],
  ["6205 5000 0000 0000 004", "[card]"],
  ["For order 4111 1111 1111 1111", "For order [card]"],
  ["card4111111111111111", "card[card]"],
  ["SSN: 078051120, or 078-05-1120", "SSN: [ssn], or [ssn]"],
  ["+4930901820, +45 32 12 34 56, 555-123-4567x12", "[phone], [phone], [phone]x12"],
  ["+1 212 555 0142 2024", "[phone] 2024"],
  ['Phone: 030 901820, "mobile_number":"07911123456"', 'Phone: [phone], "mobile_number":"[phone]"'],
  ["ann@163.com", "[email]"],
  ["Please charge this for my order: 4111111111111111", "Please charge this for my order: [card]"],
  ["Payment reference 4111111111111111", "Payment reference [card]"],
  ["4111-1111-1111-1111-123", "[card]-123"],
  ["4111111111111111exp12/27", "[card]exp12/27"],
  ["_4111111111111111_, MC-5555555555554444", "_[card]_, MC-[card]"],
  ["order_id: 4111 1111 1111 1111, ORD-4111-1111-1111-1111", "order_id: [card], ORD-[card]"],
  ["in any case 415-555-2671", "in any case [phone]"],
  ["About my order: 415-555-2671 is my phone", "About my order: [phone] is my phone"],
  ["４１１１１１１１１１１１１１１１ or ４１５－５５５－２６７１, １２ times", "[card] or [phone], １２ times"],
  ["4111  1111  1111  1111  ok", "[card]  ok"],
])("PR21: redact_pii catches %s", async (text, redacted) => {
  expect((await stream({ redact_pii: true }, [...text])).shown).toBe(redacted);
  expect((await stream({ redact_pii: true }, [text])).shown).toBe(redacted);
});

test.each([
  "Parcel JD014600006281230704 or RR123456785GB, order PO202612310001",
  "DE89370400440532013001 fails its checksum, and DE8937040044053201300 is too short",
  "1Z999AA10123456784, 9400 4111 1111 1111 1111 00, 112-1234567-1234567",
  "ORD-4111111111111111, txn_4111111111111111, 4111111111111111A, 4111-1111-1111-1111-2222",
  'Order no. 4111111111111111, {"tracking_number":"5555555555554444"}',
  "0a1b2c3d-4e5f-be68-5390-07547034abcd, 0a1b2c3d-be68-5390-0754-7034abcdef12, 0a1b2ccd-4111-1111-1111-1111abcdef12",
  'order_id: 4111111111111111, "orderId":"4111111111111111", order #4111111111111111, SKU 4111111111111111',
  "My tracking number is 5555555555554444, case no. 415-555-2671",
  "be685390-0754-7034-8000-0123456789ab",
  "490154203237518 is an IMEI, and 4006381333931 a barcode",
  "+1234567.89, +1.234.567.890, +2 500 000 000, +49.123456789012, 4111111111111111.25",
  "100 200 3000, INV-212-555-0142, part 212-555-0142, 212-555-0142-77",
  "000-12-3456, PO-123-45-6789, 123-45-6789-01, 123 45 6789",
  "2026-12-31T07:41:37+01:00, +2026-12-31 10",
  "react@18.2.0, vite@5.0.0-beta.rc, logo@2x.png, git@github.com:acme/shop",
])("PR21: redact_pii leaves alone %s", async (text) => {
  expect((await stream({ redact_pii: true }, [...text])).shown).toBe(text);
});

test("PR21: redact_pii leaves every timestamp, UUID, hash and amount alone", async () => {
  const time = fc.date({ min: new Date("2001-09-10"), max: new Date("2039-01-01"), noInvalidDate: true });
  const hex = fc.stringMatching(/^[a-f][0-9a-f]{39}$/);
  const ordinary = fc.oneof(
    time.chain((at) => fc.constantFrom(`${+at}`, `${+at}123`, `${+at}123456`, at.toISOString())),
    time.map((at) => at.toISOString().replace(/\D/g, "").slice(0, 14)),
    fc.uuid(),
    hex,
    fc.integer().map((cents) =>
      (cents / 100).toLocaleString("en", {
        signDisplay: "always",
        useGrouping: cents % 2 === 0,
        minimumFractionDigits: 2,
      }),
    ),
  );
  const property = fc.asyncProperty(ordinary, async (text) => {
    expect(await passRails(taskWith({ redact_pii: true }), "output", text)).toBe(text);
  });
  await fc.assert(property, { numRuns: 5000 });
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
