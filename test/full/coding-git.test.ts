import { expect, test } from "vitest";
import { setUpCoder } from "../teams/coding-rig.ts";
import { builderOf, makeRepository } from "./git-rig.ts";

const EDIT = { call: { append: "two", to: "a.txt" } };

test("what a scripted coding agent edits after an approval is committed, and its push waits apart from that", async () => {
  const repo = makeRepository();
  const rig = await setUpCoder([[EDIT], [EDIT, { say: "Add a line" }]], {
    coder: builderOf("main"),
    program: { keep_secs: 0 },
    project: { repositories: { shop: { url: repo.path } } },
  });
  const { dept, result } = await rig.run();
  expect(result.pending[0].arguments.diff.slice(-2)).toEqual([" one", "+two"]);

  const edited = await (await dept.approve(result.pending[0].id)).result();
  expect(edited.pending).toMatchObject([{ tool: "git_push" }]);
  expect(repo.git("show", "main:a.txt")).toBe("one");
  await rig.allEnded();

  const pushed = await (await dept.approve(edited.pending[0].id)).result();
  expect(pushed).toMatchObject({ status: "completed", output: "Add a line" });
  expect([repo.git("show", "main:a.txt"), rig.prompts().length]).toEqual(["one\ntwo", 2]);
});
