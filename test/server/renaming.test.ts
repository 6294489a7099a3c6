import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { runCli } from "../rig/cli.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";

async function openSupport(files) {
  const dir = makeFolder({});
  cpSync("templates/support", dir, { recursive: true });
  writeFiles(dir, { "dept.yaml": { model: "scripted/demo" }, ...files });
  const { api } = await startServer({ dir });
  const { definition, version } = (await api("GET", "/departments/support")).body;
  definition.members.find(({ alias }) => alias === "billing").alias = "money";
  const renamed = [
    { key: "alias", from: "billing", to: "cash" },
    { key: "alias", from: "cash", to: "money" },
  ];
  return {
    dir,
    read: (file) => readFileSync(join(dir, file), "utf8"),
    check: async () => (await api("POST", "/departments/support/check", { body: { definition, renamed } })).body,
    save: async () => (await api("PUT", "/departments/support", { body: { definition, renamed, version } })).body,
  };
}

test("UI8: a renamed alias is mended in tests and scripts, which still pass, and is reported in datasets and triggers", async () => {
  const { dir, read, check, save } = await openSupport({
    "evals/cases.csv": "input,route\nRefund me,billing\n",
    "evals/other.csv": "input,expected\nWho?,billing\n",
    "triggers/daily.yaml": { run: "support", schedule: "0 8 1 1 *", prompt: "Ask billing for the totals." },
    "tests/alone.yaml": { run: "billing", tests: [{ name: "alone", input: "Hi", replies: { billing: ["Hello"] } }] },
  });
  const [tests, alone, script] = ["tests/support.yaml", "tests/alone.yaml", "scripted/demo.yaml"].map(read);
  const { mentions } = await check();
  expect(mentions.map(({ file, aliases, is_mended }) => [file, ...aliases, is_mended])).toEqual([
    ["tests/support.yaml", "billing", true],
    ["scripted/demo.yaml", "billing", true],
    ["evals/cases.csv", "billing", false],
    ["triggers/daily.yaml", "billing", false],
  ]);
  expect(read("tests/support.yaml")).toBe(tests);

  expect((await save()).mentions).toEqual(mentions);
  // Anchors, comments and prose keep the old word.
  expect(read("tests/support.yaml")).toBe(tests.replaceAll(/(?<!ask-|not to )billing/g, "money"));
  expect(read("tests/alone.yaml")).toBe(alone);
  const { replies } = parse(read("scripted/demo.yaml"));
  expect([replies.money, replies.billing]).toEqual([parse(script).replies.billing, parse(script).replies.billing]);
  expect(JSON.stringify(replies.coordinator)).toMatch(/"agent":"money".*"money: completed"/);
  expect(await runCli(dir, ["test"])).toMatchObject({ code: 0 });
});

test("UI8: replies that another department uses too are left as they are", async () => {
  const twin = readFileSync("templates/support/departments/support.yaml", "utf8");
  const { read, save } = await openSupport({ "departments/twin.yaml": twin });
  const script = read("scripted/demo.yaml");
  expect((await save()).mentions[1]).toMatchObject({ file: "scripted/demo.yaml", is_mended: false });
  expect(read("scripted/demo.yaml")).toBe(script);
});
