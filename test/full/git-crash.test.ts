import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runWithCut } from "../rig/crash.ts";
import { call } from "../rig/model-server.ts";
import { pipeline, writeFiles } from "../rig/project.ts";
import { change, makeRepository, setUpGit } from "./git-rig.ts";

const nobodyIsAsked = { wasMade: () => expect.fail("A person was asked about a call that can be repeated") };

/** Main moves on while the builder works, so the merge makes a commit of its own. */
function setUpMerge() {
  const repo = makeRepository();
  const moveMain = () => {
    if (repo.subjects("main").length === 1) repo.add({ "other.txt": "theirs" });
    return "Changed.";
  };
  return setUpGit({
    repo,
    team: pipeline(["builder", "reviewer"]),
    agents: { reviewer: { workspace: { repository: "shop", merge_into: ["main"] } } },
    replies: {
      builder: [change("a.txt", "two"), moveMain],
      reviewer: [call("git_merge", { branch: "main" }), "Merged."],
    },
  });
}

test("a commit, a push and a merge whose ends are lost are each made once", async () => {
  const { events } = await runWithCut(await setUpMerge(), Number.POSITIVE_INFINITY, nobodyIsAsked);
  const starts = events.filter(({ type, tool }) => type === "tool.started" && tool.startsWith("git_"));
  expect(starts.map(({ tool }) => tool)).toEqual(["git_commit", "git_push", "git_merge"]);
  for (const { id, tool } of starts) {
    const rig = await setUpMerge();
    const cut = await runWithCut(rig, id, nobodyIsAsked);
    const ofTool = (type) => cut.events.filter((event) => event.type === type && event.tool === tool);
    expect(ofTool("tool.started")).toHaveLength(2);
    expect(ofTool("tool.ended")).toMatchObject([{ result: { ok: true } }]);
    expect(rig.repo.subjects("main")).toHaveLength(4);
    expect(cut.result.commits.map(({ commit }) => commit)).toEqual(
      rig.repo.git("rev-parse", "dept/x", "main").split("\n"),
    );
  }
});

test("a kill -9 that leaves the repository's branch and the checkout locked does not stop the push", async () => {
  const rig = await setUpGit({ replies: { builder: [change("a.txt", "two"), "Changed."] } });
  const inRepo = (name) => join(rig.repo.path, name);
  rig.repo.hook("reference-transaction", '[ "$1" = prepared ] && [ ! -e held ] && : > held && sleep 60; exit 0');
  const first = rig.start("run", "builder", "Go");
  await vi.waitUntil(() => existsSync(inRepo("held")), { timeout: 60_000 });
  await first.kill();
  expect(existsSync(inRepo("refs/heads/dept/x.lock"))).toBe(true);
  const workspaces = join(rig.dir, ".dept/workspaces");
  const index = readdirSync(workspaces, { recursive: true, encoding: "utf8" }).find((path) =>
    path.endsWith("git/index"),
  );
  writeFiles(workspaces, { [`${index}.lock`]: "", [join(index, "../refs/remotes/origin/dept/x.lock")]: "" });

  const [{ run_id }] = (await rig.cli("runs", "--json")).json.runs;
  expect(await (await (await rig.open()).resume(run_id)).result()).toMatchObject({ status: "completed" });
  expect(rig.repo.subjects("main..dept/x")).toEqual(["Write a.txt"]);
});
