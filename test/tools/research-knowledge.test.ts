import { readdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { PassageIndex } from "../../src/kits/research/passage-index.ts";
import { splitPassages } from "../../src/kits/research/passages.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { pdfWith, researcher, WITH_SECRET } from "./research.ts";

async function library(documents, { keys, ...more } = {}) {
  const files = Object.fromEntries(Object.entries(documents).map(([file, text]) => [`docs/${file}`, text]));
  const rig = await researcher((tools) => ({ knowledge: "docs", ...keys?.(tools) }), { files, ...more });
  const folder = join(rig.dir, ".dept", "knowledge");
  const indexFile = () => join(folder, readdirSync(folder).filter((name) => name.endsWith(".db"))[0]);
  const sql = (text) => {
    const database = new DatabaseSync(indexFile());
    const rows = database.prepare(text).all();
    database.close();
    return rows;
  };
  const search = (...queries) => rig.ask("search_knowledge", ...queries.map((query) => ({ query })));
  return { ...rig, folder, indexFile, sql, search };
}

const citationOf = (told) => told.split("\n")[0];

test("the best passage comes first, with its file and its heading, lines or page", async () => {
  const { search } = await library({
    "kiln.md":
      "---\n# not a heading\n---\n# Kiln\n\nKeep it dry.\n\n## Firing ##\n\n```\n# nor this\n```\nGlazes melt.\n",
    "old.markdown": "Wheels\n======\n\nCentre the clay.",
    "sub/NOTES.TXT": "\ufeffOne\r\n\r\n# Glaze is sold by the door, with the aprons.\r\n",
    "page.html": "<h1>Shop</h1><h2>Returns</h2><p>Refunds take a week.",
    "manual.pdf": pdfWith("Contents", "Replace the thermocouple yearly"),
    "data.csv": "cone,heat",
  });
  const told = await search("When does a glaze melt?", "centre", "aprons", "refund", "thermocouple", "zeppelin");
  expect(told.map(citationOf)).toEqual([
    '[kiln.md, "Kiln > Firing", lines 8-13; passage 3]',
    '[old.markdown, "Wheels", lines 1-4; passage 1]',
    "[sub/NOTES.TXT, lines 1-3; passage 1]",
    '[page.html, "Shop > Returns"; passage 1]',
    "[manual.pdf, page 2; passage 2]",
    "Nothing matches in 6 files. Try other words.",
  ]);
});

test("other scripts are found, with or without their accents", async () => {
  const cases = [
    ["Le café est fermé".normalize("NFD"), "CAFE"],
    ["Die Straße in Łódź", "strasse"],
    ["我们的退款政策是三十天", "退款"],
    ["東京タワーは高いです", "ﾀﾜｰ"],
    ["我家有一只猫在睡觉", "猫"],
    ["환불은 일주일 걸립니다", "환불"],
    ["นโยบายการคืนเงินของเรา", "คืนเงิน"],
    ["Возврат денег", "возврат"],
    ["यह किताब अच्छी है", "किताब"],
    ["هَذَا كِتَابٌ", "كتاب"],
    [Buffer.from("\ufeffSaved by Notepad", "utf16le"), "notepad"],
  ];
  const { search } = await library(Object.fromEntries(cases.map(([text], index) => [`${index}.txt`, text])));
  const told = await search(...cases.map(([, query]) => query));
  expect(told.map(citationOf)).toEqual(cases.map((_, index) => `[${index}.txt, line 1; passage 1]`));
});

test("any text is a safe query", () => {
  const index = new PassageIndex(join(makeFolder(), "index.db"));
  onTestFinished(() => index.close());
  index.replace("a.md", { stamp: "1" }, [{ heading: "", place: "", text: "kiln" }]);
  const syntax = fc.constantFrom('"', "*", "NOT", "AND", "NEAR(", "title:", "^", "-", "'", "\0", "\ud800", "\u093e");
  const noise = fc.array(fc.oneof(syntax, fc.string({ unit: "binary", maxLength: 4 })), { maxLength: 8 });
  fc.assert(fc.property(noise, (parts) => void expect(index.search(`${parts.join(" ")} kiln`, 5)).toHaveLength(1)));
  expect(index.search('"*()', 5)).toEqual([]);
});

test("an open index sees what another connection wrote", () => {
  const path = join(makeFolder(), "index.db");
  const [one, other] = [new PassageIndex(path), new PassageIndex(path)];
  expect(one.entries().size).toBe(0);
  other.replace("a.md", { stamp: "1" });
  expect([...one.entries().keys()]).toEqual(["a.md"]);
  one.replace("a.md");
  expect([one.entries().size, other.entries().size]).toEqual([0, 0]);
  for (const index of [one, other]) index.close();
});

test("passages lose no text, stay short and cite the lines that they hold", () => {
  const line = fc.constantFrom("", " ", "# A", "## B", "```", "---", "text", "word ".repeat(500), "😀".repeat(2001));
  const bare = (text) => text.replace(/\s/g, "");
  fc.assert(
    fc.property(fc.array(line, { maxLength: 30 }), (lines) => {
      const passages = splitPassages(lines.join("\n"), true);
      expect(bare(passages.map(({ text }) => text).join(""))).toBe(bare(lines.join("")));
      for (const { text, lines: cited } of passages) {
        expect(text.length < 1800 && text.isWellFormed()).toBe(true);
        expect(bare(lines.slice(cited[0] - 1, cited[1]).join(""))).toContain(bare(text));
      }
    }),
  );
});

test("a document is read on from a passage, and nothing else can be named", async () => {
  const text = Array.from({ length: 12 }, (_, index) => `# Part ${index + 1}\nText ${index + 1}`).join("\n");
  const { ask } = await library({ "book.md": text, ".hidden.md": "Hidden", "../outside.md": "Outside" });
  const files = [".hidden.md", "../outside.md", "bok.md"].map((file) => ({ file }));
  const told = await ask("read_knowledge", { file: "book.md", passage: 2 }, { file: "book.md", passage: 10 }, ...files);
  expect(told[0]).toMatch(/^\[book.md, "Part 2", lines 3-4; passage 2\][\s\S]*Text 9\n\n.*goes on at passage 10/);
  expect(told[1]).toMatch(/Text 12\n\n\[The file ends here/);
  for (const refusal of told.slice(2)) expect(refusal).toMatch(/There is no such file.*book\.md/);
});

test("only changed files are indexed again, and removed ones go", async () => {
  const { dir, search, sql } = await library({ "same.md": "Steady", "edit.md": "Before", "gone.md": "Vanishing" });
  utimesSync(join(dir, "docs/edit.md"), 1000, 1000);
  await search("steady");
  sql("UPDATE passages SET text = 'As first indexed'");
  writeFiles(dir, { "docs/edit.md": "Latter", "docs/new.md": "Fresh" });
  utimesSync(join(dir, "docs/edit.md"), 1000, 1000);
  rmSync(join(dir, "docs/gone.md"));
  const told = await search("steady", "latter", "fresh", "before vanishing");
  expect(told.map((text) => text.split("\n").at(-1))).toEqual([
    "As first indexed",
    "Latter",
    "Fresh",
    "Nothing matches in 3 files. Try other words.",
  ]);
});

test("a file that cannot be read is named and hides no other, and no link or hidden file is read", async () => {
  const { dir, search } = await library({
    "broken.pdf": "%PDF-1.4 and no more",
    "good.md": "Teapot",
    "latin.txt": Buffer.from("Teapot caf\xe9 noir", "latin1"),
    "scan.pdf": pdfWith(""),
    ".private/note.md": "Teapot",
    "../outside/note.md": "Teapot",
  });
  symlinkSync(join(dir, "outside"), join(dir, "docs/folder"));
  symlinkSync(join(dir, "outside/note.md"), join(dir, "docs/link.md"));
  for (const [told] of [await search("teapot"), await search("teapot")]) {
    const [hit, note, ...more] = told.split("\n\n");
    expect([hit, more]).toEqual(["[good.md, line 1; passage 1]\nTeapot", []]);
    expect(note).toMatch(/folder is a link.*link.md is a link.*broken.pdf cannot.*latin.txt is not UTF-8.*scan.pdf is/);
  }
});

test("a damaged index is made anew, and holds no secret", async () => {
  const { search, indexFile, folder } = await library({ "a.md": "The key is hunter2-hunter2." }, WITH_SECRET);
  await search("key");
  for (const name of readdirSync(folder)) expect(readFileSync(join(folder, name), "latin1")).not.toContain("hunter2");
  const file = indexFile();
  for (const name of readdirSync(folder)) rmSync(join(folder, name));
  writeFileSync(file, "Not a database. ".repeat(500));
  expect((await search("key"))[0]).toContain("The key is [secret].");
});

test("two processes build one index at once", async () => {
  const documents = Array.from({ length: 300 }, (_, index) => [`${index}.md`, `# Pot\nNumber n${index}`]);
  const { cli, willCall, model, sql } = await library(Object.fromEntries(documents));
  willCall("search_knowledge", { query: "n299" });
  const runs = await Promise.all([cli("run", "a", "Go"), cli("run", "a", "Go")]);
  expect(runs.map(({ code }) => code)).toEqual([0, 0]);
  const hit = '[299.md, "Pot", lines 1-2; passage 1]\n# Pot\nNumber n299';
  expect(model.requests.flatMap(({ results }) => results)).toEqual([hit, hit]);
  expect(sql("SELECT count(*) AS n FROM passages")[0].n).toBe(300);
});

test.each(["knowledge", "skills"])("the folder of %s stays within the agent's own, or the project's", async (key) => {
  const outside = makeFolder();
  const own = { up: "../../docs", out: "out", peer: "../fine/docs", fine: ".\\docs\\", none: "agents", sly: "sly" };
  const single = { climb: "..", whole: outside, hidden: ".dept", file: "docs/a.md", plain: "./docs" };
  Object.assign(single, { root: ".", all: "agents", other: "docs/../agents/fine/docs", tests: "tests" });
  const manifests = (paths, fileOf) =>
    Object.entries(paths).map(([slug, path]) => [fileOf(slug), { system_prompt: "Read.", [key]: path }]);
  const dir = makeFolder({
    ...Object.fromEntries(manifests(own, (slug) => `agents/${slug}/agent.yaml`)),
    ...Object.fromEntries(manifests(single, (slug) => `agents/${slug}.yaml`)),
    ...Object.fromEntries(
      ["docs", "tests", ".dept", "agents/fine/docs", "agents/sly/.git"].map((at) => [`${at}/a.md`, "A"]),
    ),
  });
  symlinkSync(join(dir, "docs"), join(dir, "agents/out/out"));
  symlinkSync(".git", join(dir, "agents/sly/sly"));
  const errors = (await loadCatalog({ dir, env: {} })).problems.filter(({ severity }) => severity === "error");
  const causes = errors.map(({ file, message }) => [/\/(\w+)/.exec(file)[1], /" (\w+ \w+)/.exec(message)[1]]);
  expect(Object.fromEntries(causes)).toEqual({
    ...{ up: "leads out", out: "leads out", peer: "leads out", none: "is not", sly: "is hidden" },
    ...{ climb: "leads out", whole: "is not", hidden: "is hidden", file: "is a" },
    ...{ root: "would open", all: "would open", other: "would open", tests: "would open" },
  });
});

test("a folder that becomes a link after the check is refused at use", async () => {
  const { dir, open, willCall, model } = await library({ "a.md": "Inside" });
  const dept = await open();
  rmSync(join(dir, "docs"), { recursive: true });
  symlinkSync(makeFolder({ "a.md": "Outside" }), join(dir, "docs"));
  willCall("search_knowledge", { query: "outside" });
  await (await dept.run("a", "Go")).result();
  expect(model.requests.at(-1).results[0]).toContain("leads out of the project's folder");
});
