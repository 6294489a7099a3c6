import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const LAYERS = [
  "cli",
  "server",
  "runtime",
  "teams",
  "members",
  "tools",
  "models",
  "policy",
  "store",
  "journal",
  "definitions",
];

const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts") && file !== "index.ts");
const layerOf = (file) => file.split(sep)[0];

test("every folder of the source is a layer", () => {
  expect(new Set(files.map(layerOf))).toEqual(new Set(LAYERS));
});

test("imports point only down the layers", () => {
  const upward = files.flatMap((file) =>
    ts
      .preProcessFile(readFileSync(join("src", file), "utf8"))
      .importedFiles.filter(({ fileName }) => fileName.startsWith(".") && fileName.endsWith(".ts"))
      .map(({ fileName }) => join(dirname(file), fileName))
      .filter((target) => LAYERS.indexOf(layerOf(target)) < LAYERS.indexOf(layerOf(file)))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});
