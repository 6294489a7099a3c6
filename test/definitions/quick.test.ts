import fc from "fast-check";
import { expect, test } from "vitest";
import { compileSchema } from "../../src/definitions/json-schema.ts";
import { parseYaml } from "../../src/definitions/parse-yaml.ts";
import { isPlainSchema } from "../../src/definitions/plain-schema.ts";
import { parseYamlQuickly } from "../../src/definitions/quick-yaml.ts";

const options = { numRuns: Number(process.env.RUNS ?? 500), seed: Number(process.env.SEED ?? 1) };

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
  ..." \n\t:-#,[]{}\"'|>!&*?%@`\\~._+0xeo1é",
  ": ",
  "- ",
  "\n  ",
  "\n\n",
  "---",
  "<<",
  "null",
  "__proto__",
];

function outcomeOf(parse, text) {
  try {
    const { value, lineOf } = parse("a.yaml", text, "YAML");
    return { json: JSON.stringify(value), line: lineOf(["tools", 0, "max_amount"]) };
  } catch ({ line, message }) {
    return { line, message };
  }
}

test("the quick reader gives what the exact one does, whatever is mistyped", () => {
  const edit = fc.tuple(fc.nat(MANIFEST.length), fc.nat(3), fc.constantFrom("", ...SLIPS));
  const property = fc.property(fc.array(edit, { maxLength: 3 }), (edits) => {
    const text = edits.reduce((now, [at, cut, put]) => now.slice(0, at) + put + now.slice(at + cut), MANIFEST);
    expect(outcomeOf(parseYamlQuickly, text), text).toEqual(outcomeOf(parseYaml, text));
  });
  fc.assert(property, options);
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
  const plain = fc.sample(schema, options).filter(isPlainSchema);
  expect(plain.length).toBeGreaterThan(25);
  for (const one of plain) await expect(compileSchema(one), JSON.stringify(one)).resolves.toBeTypeOf("function");
});
