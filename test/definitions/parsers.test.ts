import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { fill, listPlaceholders, solePlaceholder } from "../../src/definitions/expressions/template.ts";
import { parseFrontMatter } from "../../src/definitions/parse/front-matter.ts";
import { parseSource } from "../../src/definitions/parse/read-source.ts";
import { SyntaxProblem } from "../../src/definitions/parse/source.ts";
import { extractAnswer, findFinalBlock } from "../../src/members/answer.ts";
import { rounds, textOf } from "../rig/fuzz.ts";

test("a template's placeholders are filled once each, and all else stays as it is", () => {
  const name = fc.constantFrom("a", "order_id", "vars.shop", "größe", "名前", "नाम", "a-1", "__proto__");
  const literal = textOf(" ", "}", "{}", "{1}", "{ a }", "{a.b}", '{"a":', "{vars.}", "$&", "\\", "\n", "字", "{ ");
  const value = textOf("{a}", "{", "}", "$&", "$1", "$`", "x", "\ud83d");
  const property = fc.property(literal, fc.array(fc.tuple(name, literal)), value, (start, parts, given) => {
    const joined = (write) => start + parts.map(([one, after]) => write(one) + after).join("");
    const template = joined((one) => `{${one}}`);
    expect(listPlaceholders({ key: [template] })).toEqual(parts.map(([one]) => one));
    expect(fill(template, (one) => one + given)).toBe(joined((one) => one + given));
    expect(solePlaceholder(template)).toBe(template === `{${parts[0]?.[0]}}` ? parts[0][0] : undefined);
  });
  fc.assert(property, rounds(300));
});

const [OPEN, CLOSE] = ["<final_answer>", "</final_answer>"];
const PROSE = ["a", " ", "\n", "\r\n", "字", "<", ">", "</", "final answer", "<final_", "```"];

test("the last <final_answer> block is the answer, whatever comes before it and whatever prose follows", () => {
  const after = textOf(...PROSE, ` in ${OPEN} tags`, ` ${OPEN}${CLOSE}`);
  const property = fc.property(textOf(...PROSE, OPEN, CLOSE), textOf(...PROSE), after, (before, answer, rest) => {
    expect(findFinalBlock(`${before}${OPEN}${answer}!${CLOSE}${rest}`)).toBe(`${answer}!`.trim());
    expect(findFinalBlock(`${before}\n${OPEN}${answer}!`)).toBe(`${answer}!`.trim());
  });
  fc.assert(property, rounds(300));
});

test("a reply that only mentions <final_answer> is the answer, whole", () => {
  const property = fc.property(textOf(...PROSE, ` ${OPEN} `), textOf(...PROSE, ` ${OPEN}${CLOSE}`), (one, other) => {
    for (const text of [one, `I say${other}`]) expect(extractAnswer(text)).toBe(text);
  });
  fc.assert(property, rounds(300));
});

const MARKS = [..."\n\n :#-'\"[]{}|>*&!\t字", "---", "\n---\n", "name: ", "description: ", "<example>", "</example>"];

test("front matter gives back the keys and the body that were written, to Dept's own reader and to the lenient one", async () => {
  // The library that writes the keys here loses some of a text that is all space.
  const value = textOf(...MARKS).filter((text) => text.trim() !== "");
  const settings = fc.dictionary(fc.constantFrom("name", "description", "model"), value, { minKeys: 1 });
  const property = fc.asyncProperty(settings, textOf(...MARKS), async (data, rest) => {
    const text = `---\n${stringify(data)}---\nBody${rest}`;
    const body = `Body${rest}`.trim();
    expect(parseFrontMatter(text), text).toMatchObject({ data, body, isLoose: false });
    expect((await parseSource("a.md", text)).value, text).toEqual({ ...data, system_prompt: body });
  });
  await fc.assert(property, rounds(300));
});

test("any front matter is read, or refused at one of its lines", () => {
  const property = fc.property(textOf(...MARKS, "toString: ", "__proto__: ", "<<: ", "*a", "&a "), (inside) => {
    const text = `---\nname: a\n${inside}\n---\nBody`;
    try {
      expect(parseFrontMatter(text).body).toMatch(/Body$/);
    } catch (error) {
      if (!(error instanceof SyntaxProblem)) throw error;
      expect(text.split("\n")[error.line - 1]).toBeTypeOf("string");
    }
  });
  fc.assert(property, rounds(300));
});
