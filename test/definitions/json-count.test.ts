import fc from "fast-check";
import { expect, test } from "vitest";
import { findExcess } from "../../src/base/input-limits.ts";
import { findExcessInJson, hasTooManyValues, JsonCount } from "../../src/base/json-count.ts";
import { rounds, textOf } from "../rig/fuzz.ts";

const childrenOf = (value) => (typeof value === "object" && value ? Object.values(value) : undefined);
const valuesIn = (value) => (childrenOf(value) ?? []).reduce((sum, child) => sum + valuesIn(child), 1);
const depthOf = (value) => (childrenOf(value) ? 1 + Math.max(0, ...childrenOf(value).map(depthOf)) : 0);

test("JSON is measured exactly, however it is spaced and wherever it is cut", () => {
  const values = fc.jsonValue({ stringUnit: fc.constantFrom(...'"\\[]{},\n é') });
  const property = fc.property(values, textOf(" ", "\t", "\r\n"), fc.nat(), (value, indent, cut) => {
    const json = JSON.stringify(value, null, indent).replaceAll("\n", `\n${indent}`);
    const at = cut % json.length;
    const count = new JsonCount().add(json.slice(0, at)).add(json.slice(at));
    expect([count.values, count.deepest]).toEqual([valuesIn(value), depthOf(value)]);
  });
  fc.assert(property, rounds(500));
});

const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);
const holding = (values) => `[${"{},".repeat(values - 2)}[ ]]`;

test.each([
  ["32 levels", nested(32), false],
  ["33 levels", nested(33), true],
  ["200,000 values", holding(200_000), false],
  ["200,001 values", holding(200_001), true],
])("JSON of %s is judged as its value would be", (_what, json, isTooMuch) => {
  expect(findExcessInJson(json)).toBe(findExcess(JSON.parse(json)));
  expect(findExcessInJson(json) !== undefined).toBe(isTooMuch);
});

test("a message may hold a million values, and any number of brackets as text", () => {
  const messages = [holding(1e6), JSON.stringify(holding(1e6 + 1)), holding(1e6 + 1), `: "\n${holding(1e6 + 1)}`];
  expect(messages.map(hasTooManyValues)).toEqual([false, false, true, true]);
});
