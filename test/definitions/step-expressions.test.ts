import { expect, test } from "vitest";
import { checkMapping } from "../../src/definitions/check/expression.ts";
import { parseExpression } from "../../src/definitions/expressions/steps.ts";

const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const fields = (properties) => ({ type: "object", properties });
const listOf = (items) => ({ type: "array", items });
const schema = fields({
  score: NUMBER,
  count: { type: "integer" },
  kind: TEXT,
  note: TEXT,
  urgent: { type: "boolean" },
  tags: listOf(TEXT),
  rows: listOf(fields({ name: TEXT, price: NUMBER })),
  extra: { type: "object" },
  "first-name": TEXT,
});
const rows = [
  { name: "pen", price: 2 },
  { name: "ink", price: 9.5 },
];
const input = {
  score: 1,
  count: 3,
  kind: "refund",
  tags: ["a", "b"],
  rows,
  extra: { constructor: 1 },
  "first-name": "Bo",
};
const steps = {
  "look-up": { status: "completed", output: input, reason: "" },
  skipped: { status: "skipped", output: null, reason: "" },
};

async function faultsOf(source) {
  const faults = [];
  const view = { variables: { input: schema }, ids: new Set(Object.keys(steps)), steps: () => schema };
  await checkMapping(source, view, { error: (_path, message) => faults.push(message) });
  return faults;
}

test.each([
  ["input.score == 1", true],
  ["input.score >= 0.8 && input.count < 4", true],
  ["input.count in [1, 3]", true],
  ["input.count * 2 + 1", 7],
  ["input.count / 2", 1.5],
  ["input.count % 2 == 1", true],
  ["size(input.tags) == input.count - 1", true],
  ["input.tags.size() > 0.5", true],
  ["size(input.tags) == 2.0", true],
  ["input.tags[input.score]", "b"],
  ["input.tags[size(input.tags) - 1]", "b"],
  ["has(input.note)", false],
  ['has(input.note) ? input.note : "none"', "none"],
  ["!has(steps.skipped.output.extra.deep)", true],
  ["input.rows.filter(r, has(r.name) && r.price != null).size()", 2],
  ["(input).kind != null && (input.note) == null", true],
  ['input.score == 1 ? 0.5 : "none"', 0.5],
  ["input.score == 1 ? input.rows[0] : input.kind", rows[0]],
  ["input.score > -0.5 ? null : -1", null],
  ['"null é😀" + (input.note == null ? "" : input.note)', "null é😀"],
  ['has(steps["look-up"].output.kind)', true],
  ['input.note == "x"', null],
  ["input.note == null", true],
  ["input.note != null", false],
  ["!input.urgent", null],
  ['input.urgent || input.kind == "refund"', true],
  ["input.kind in ['refund', 'return']", true],
  ['"a" in input.tags', true],
  ['"Kind: " + input.kind + ", " + string(input.count)', "Kind: refund, 3"],
  ['input.kind.upperAscii().startsWith("RE")', true],
  ['input.tags.join(", ")', "a, b"],
  ['"a,b".split(",")', ["a", "b"]],
  ['input.tags + ["c"]', ["a", "b", "c"]],
  ["input.tags == []", false],
  ["input.rows.filter(r, r.price > 5)", [rows[1]]],
  ["input.rows.filter(r, r.price > 5).map(r, r.name)", ["ink"]],
  ['input.rows.map(r, {"name": r.name, "twice": r.price * 2})[0]', { name: "pen", twice: 4 }],
  ['input.rows.exists(r, r.name == "pen")', true],
  ["input.rows[0].name", "pen"],
  ['steps.skipped.status in ["skipped", "failed"]', true],
  ["input.extra.constructor", 1],
  ['input["first-name"]', "Bo"],
  ['steps["look-up"].output.kind', "refund"],
  ["steps.skipped.output.kind", null],
  ['steps.skipped.output != null ? steps.skipped.output : "nothing"', "nothing"],
  ['steps.skipped.status == "skipped" ? input.rows : []', rows],
  ["[steps.skipped.output, input.kind].filter(x, x != null)", ["refund"]],
])("%s is accepted, and gives %j", async (source, value) => {
  expect(await faultsOf(source)).toEqual([]);
  expect((await parseExpression(source)).evaluate({ input, steps })).toEqual(value);
});

test.each([
  ["input.rows.map(r, r.nmae)", "nmae"],
  ["input.rows[0].nmae", "nmae"],
  ["has(input.nmae)", "nmae"],
  ["input.kind == 1", "string == int"],
  ["len(input.tags)", "len"],
  ["input.rows.map(r, input.tags.map(t, t))", "nested"],
])("%s is refused", async (source, cause) => {
  expect(await faultsOf(source)).toEqual([expect.stringContaining(cause)]);
});

test.each([
  ['input.rows.filter(r, (!has(input.note) || r.name == input.note) && r.maker.name == "Bo")', "maker"],
  ["steps.skipped.output == null ? input.rows.map(r, r.title) : []", "title"],
  ["has(input.note) ? 0 : int(input.kind)", "int"],
])("an absent value that %s has allowed for does not hide its other error", async (source, cause) => {
  const { evaluate } = await parseExpression(source);
  expect(() => evaluate({ input, steps })).toThrow(cause);
});

test.each([
  "input.rows.filter(r, r.name == input.note)",
  "input.rows.map(r, r.price + steps.skipped.output)",
  "steps.skipped.output.filter(r, r.ok).map(r, r.name)",
  "steps.skipped.output[0].name",
  'steps.skipped.output.startsWith("a")',
  "size(steps.skipped.output) > 0",
  "steps.skipped.output ? 1 : 2",
  "steps.skipped.output && true",
  "!steps.skipped.output",
  '"a" in steps.skipped.output',
  '{"a": input.note}',
])("%s fails for want of a value, and gives null", async (source) => {
  expect((await parseExpression(source)).evaluate({ input, steps })).toBeNull();
});
