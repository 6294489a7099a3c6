import { expect, test } from "vitest";
import { runCapped } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { resultsOf, scripted, sh, soloRig, WRITER } from "../tools/workspace-rig.ts";
import { makeRepository, setUpGit } from "./git-rig.ts";

async function toldUnderCap(rig, agent) {
  const { code, stderr } = await runCapped(rig.dir, ["run", agent, "Go"]);
  expect(code, stderr.slice(0, 2000)).toBe(0);
  return resultsOf(rig, agent);
}

test("under a cap on memory, a command with no end to its output is stopped", async () => {
  const rig = await soloRig({ ...WRITER, terminal: {} }, [sh("yes")], { project: { terminals: { solo: {} } } });
  expect(await toldUnderCap(rig, "solo")).toEqual([expect.stringMatching(/^Stopped.*16 MiB/)]);
});

test("under a cap on memory, a large diff is cut, and says so", async () => {
  const repo = makeRepository();
  repo.add({ "big.txt": Buffer.alloc(150 * 2 ** 20, `${"word ".repeat(200)}\n`) }, "big");
  const lastPage = call("git_diff", { branch: "big", offset: 4 * 2 ** 20 - 100 });
  const rig = await setUpGit({ repo, replies: { reviewer: scripted(lastPage) } });
  expect(await toldUnderCap(rig, "reviewer")).toEqual([expect.stringContaining("The diff is over 4 MiB")]);
});
