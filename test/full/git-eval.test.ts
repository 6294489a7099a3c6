import { expect, test } from "vitest";
import { pipeline, writeFiles } from "../rig/project.ts";
import { change, setUpGit } from "./git-rig.ts";

// The replies are scripted.
test("an evaluation pushes nothing, and does not count that against the team", async () => {
  const builder = ({ turn }) => (turn === 0 ? change("a.txt", "two\n") : "Changed.");
  const rig = await setUpGit({ team: pipeline(["builder", "reviewer"]), replies: { builder, reviewer: "Fine" } });
  writeFiles(rig.dir, { "cases.csv": "input,contains\nChange it,Fine\n" });
  const before = rig.repo.git("for-each-ref");
  const { stdout } = await rig.cli("eval", "team", `${rig.dir}/cases.csv`);
  expect(stdout).toMatch(/unjudged.*A push was held back/s);
  expect(rig.repo.git("for-each-ref")).toBe(before);
});
