import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const manifestOf = (folder: string) =>
  JSON.parse(readFileSync(new URL(`${folder}/package.json`, import.meta.url), "utf8"));

test("users get the very undici that is tested, since policy/connections imports its files by path", () => {
  expect(manifestOf("../..").dependencies.undici).toBe(manifestOf("../../node_modules/undici").version);
});
