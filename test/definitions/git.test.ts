import { expect, test } from "vitest";
import { open } from "../../src/index.ts";
import { isAllowed, isBranchName, isProtected } from "../../src/kits/git/branches.ts";
import { makeFolder } from "../rig/project.ts";

test("a branch's name is never a flag, a refspec or a revision", () => {
  const good = ["main", "dept/fix-12", "release/1.2", "dept/übung"];
  const bad = [
    "",
    "-f",
    "+a",
    "a:b",
    "a..b",
    "a b",
    "a/",
    "a/.b",
    "a.lock",
    "a.",
    "HEAD",
    "refs/tags/a",
    "a~1",
    "a@{1}",
  ];
  expect([...good, ...bad, "a".repeat(201)].filter(isBranchName)).toEqual(good);
});

test("a pattern matches a whole name", () => {
  const names = ["dept/a", "dept/a/b", "x/dept/a", "dept", "aba", "abba", "a-fix-z", "a-z"];
  expect(names.filter((name) => isAllowed(name, ["dept/*", "ab*ba", "a*fix*z"]))).toEqual([
    "dept/a",
    "dept/a/b",
    "abba",
    "a-fix-z",
  ]);
});

test("a written list of protected branches replaces the default one, and letter case never matters", () => {
  const names = ["Main", "master", "trunk", "release/1", "dept/a"];
  expect(names.filter((name) => isProtected(name, undefined, "trunk"))).toEqual(["Main", "master", "trunk"]);
  expect(names.filter((name) => isProtected(name, ["Release/*"], "trunk"))).toEqual(["release/1"]);
});

test.each([
  ["holds a user or a key", { url: "https://me:hunter2@git.example.com/shop" }, {}],
  ["neither https nor a path", { url: "git@git.example.com:shop.git" }, {}],
  ["neither https nor a path", { url: "ext::program" }, {}],
  ["plain http", { url: "http://git.example.com/shop" }, {}],
  ["takes no key", { url: "../shop", key_env: "SHOP_KEY" }, {}],
  ['no repository "shap"', {}, { repository: "shap" }],
  ["cannot change a file", {}, { branches: ["dept/*"] }],
  ["is not a branch or a pattern", {}, { access: "write", branches: ["refs/heads/*"] }],
  ["and no repository", {}, { repository: undefined, merge_into: ["main"] }],
])("loading says: %s", async (words, repository, workspace) => {
  const dir = makeFolder({
    "dept.yaml": { repositories: { shop: { url: "../shop", ...repository } } },
    "agents/builder.yaml": { system_prompt: "Build.", workspace: { repository: "shop", ...workspace } },
  });
  const start = async () => {
    const dept = await open({ dir, env: {} });
    await dept.run("builder", "Go").finally(() => dept.close());
  };
  const { message } = await start().catch((error) => error);
  expect(message).toContain(words);
  expect(message).not.toContain("hunter2");
});
