import fc from "fast-check";
import { expect, test } from "vitest";
import { compileSchema } from "../../src/definitions/schemas/json-schema.ts";
import { isPlainSchema } from "../../src/definitions/schemas/plain-schema.ts";
import { rounds } from "../rig/fuzz.ts";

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
