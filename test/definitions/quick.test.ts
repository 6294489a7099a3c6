import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseYamlQuickly } from "../../src/definitions/parse/quick-yaml.ts";
import { parseYaml } from "../../src/definitions/parse/yaml.ts";
import { compileSchema } from "../../src/definitions/schemas/json-schema.ts";
import { isPlainSchema } from "../../src/definitions/schemas/plain-schema.ts";
import { rounds, textOf } from "../rig/fuzz.ts";

const MANIFEST = `name: Billing # the desk
system_prompt: |
  You settle "bills".

  - Look first
description: >-
  Folded
  text
tools:
  - name: 'refund'
    input_schema: {type: object, required: [a, "b"]}
    requires:
      - get
    max_amount: 200
on: true
`;
const SLIPS = [
  ..." \n\t:-#,[]{}\"'|>!&*?%@`\\~._+0xeo1é\r\u00a0\u2028",
  ": ",
  "- ",
  "\n  ",
  "\n\n",
  "---",
  "<<",
  "null",
  "__proto__",
];

function outcomeOf(read, text, format) {
  try {
    const { value, lineOf } = read("a", text, format);
    return { value, order: JSON.stringify(value), line: lineOf(["tools", 0, "max_amount"]) };
  } catch ({ line, message }) {
    return { line, message };
  }
}

function mistyped(whole) {
  const edit = fc.tuple(fc.nat(whole.length), fc.nat(3), fc.constantFrom("", ...SLIPS));
  return fc
    .array(edit, { maxLength: 3 })
    .map((edits) => edits.reduce((now, [at, cut, put]) => now.slice(0, at) + put + now.slice(at + cut), whole));
}

const scalar = textOf(..."0011.-+_eExob:9", "inf", "nan", "Inf", "NaN", "true", "True", "NULL", "~", "999999999");
const block = fc.tuple(
  fc.constantFrom("|", ">", "|-", ">-", "|+", ">+", '"', "'", "a"),
  textOf(..."\n\n\n   ab#", "\n  "),
);
const awkward = fc.string({ unit: fc.oneof(fc.constantFrom(...SLIPS), fc.string({ unit: "binary", maxLength: 1 })) });

test.each([
  ["a mistyped manifest", "YAML", mistyped(MANIFEST)],
  ["mistyped JSON", "JSON", mistyped(JSON.stringify(parse(MANIFEST), null, 1))],
  ["any JSON", "JSON", fc.jsonValue({ stringUnit: "binary" }).map((a) => JSON.stringify({ a }))],
  ["what may be a number", "YAML", fc.tuple(scalar, scalar).map(([key, value]) => `a: ${value}\n${key}: b`)],
  ["text on several lines", "YAML", block.map(([start, lines]) => `a: ${start}\n ${lines}${/["']/.exec(start) ?? ""}`)],
  [
    "any characters",
    "YAML",
    fc.tuple(fc.constantFrom("", "a: ", "a:\n", "a: [", "a: b\n"), awkward).map((parts) => parts.join("")),
  ],
])("the quick reader gives what the exact one does for %s", (_what, format, texts) => {
  const property = fc.property(texts, (text) => {
    expect(outcomeOf(parseYamlQuickly, text, format)).toEqual(outcomeOf(parseYaml, text, format));
  });
  fc.assert(property, rounds(300));
});

test("a schema that is taken for plain always compiles", async () => {
  const keyword = fc.constantFrom(
    ..."type properties required enum anyOf items default minimum minLength pattern $ref title format".split(" "),
  );
  const leaf = fc.constantFrom("string", "text", "(", 1, -1, 0.5, true, null, [], ["a"], ["a", "a"], ["null"], {});
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(keyword, fc.oneof({ maxDepth: 2 }, leaf, leaf, tie("schema"), fc.tuple(tie("schema"))), {
      maxKeys: 2,
      noNullPrototype: true,
    }),
  }));
  const plain = fc.sample(schema, rounds(500)).filter(isPlainSchema);
  expect(plain.length).toBeGreaterThan(25);
  for (const one of plain) await expect(compileSchema(one), JSON.stringify(one)).resolves.toBeTypeOf("function");
});
