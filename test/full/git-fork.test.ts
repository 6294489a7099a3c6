import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { peers, pipeline } from "../rig/project.ts";
import { change, setUpGit } from "./git-rig.ts";

// The replies are scripted.
const reviewer = [call("read_file", { path: "a.txt" }), ({ results }) => results[0]];

test("a fork checks out what a reused task pushed, and pushes nothing again unasked", async () => {
  const rig = await setUpGit({
    team: pipeline(["builder", "reviewer"]),
    replies: { builder: [change("a.txt", "two\n"), "Changed."], reviewer },
  });
  const { dept, run } = await rig.run();
  const pushed = rig.repo.git("rev-parse", "dept/x");
  expect((await (await dept.fork(run.id, "reviewer")).result()).output).toContain("two");
  expect((await (await dept.fork(run.id, "builder")).result()).pending).toMatchObject([{ tool: "git_push" }]);
  expect(rig.repo.git("rev-parse", "dept/x")).toBe(pushed);
});

test("a task below a member that has a checkout is refused, with where to fork", async () => {
  const rig = await setUpGit({
    team: peers(["builder", "reviewer"]),
    replies: { builder: [change("a.txt", "two\n"), delegate("reviewer"), "Changed."], reviewer },
  });
  const { dept, run } = await rig.run();
  await expect(dept.fork(run.id, "reviewer")).rejects.toThrow("Fork it at builder.");
});
