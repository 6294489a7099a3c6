import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { KITS } from "../../src/kits/index.ts";

const REGISTRY = join("src", "kits", "index.ts");

const listSources = (root) =>
  readdirSync(root, { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => join(root, file));

const listImports = (file) =>
  ts
    .preProcessFile(readFileSync(file, "utf8"))
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }) => join(dirname(file), fileName));

/** The name of the kit's folder that a file is in. */
function findKit(file) {
  const [top, layer, folder, ...rest] = file.split(sep);
  return top === "src" && layer === "kits" && rest.length > 0 ? folder : undefined;
}

const folders = [...new Set(listSources("src").flatMap((file) => findKit(file) ?? []))];

test("only the registry imports from a kit's folder, and it takes one file of each", () => {
  const crossings = [...listSources("src"), ...listSources(join("web", "src"))].flatMap((file) =>
    listImports(file)
      .filter((target) => findKit(target) && findKit(target) !== findKit(file))
      .map((target) => [file, target]),
  );
  expect(crossings.sort()).toEqual(folders.map((kit) => [REGISTRY, join("src", "kits", kit, "kit.ts")]).sort());
  expect(KITS).toHaveLength(folders.length);
});

test("the registry loads no kit's tools before a member needs them", () => {
  const loaded = new Set([REGISTRY]);
  for (const file of loaded) {
    const { statements } = ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest);
    for (const { importClause, moduleSpecifier } of statements.filter(ts.isImportDeclaration)) {
      if (importClause?.isTypeOnly || !moduleSpecifier.text.startsWith(".")) continue;
      loaded.add(join(dirname(file), moduleSpecifier.text));
    }
  }
  expect(loaded).toContain(join("src", "kits", "mcp", "kit.ts"));
  // Every tool of a kit is made with the code in src/tools.
  expect([...loaded].filter((file) => file.startsWith(join("src", "tools")))).toEqual([]);
});
