import { expect, test } from "vitest";
import { pipeline } from "../rig/project.ts";
import { setUpCoder } from "../teams/coding-rig.ts";
import { builderOf, makeRepository } from "./git-rig.ts";

const EDITS = [[{ call: { append: "A note", asks: false } }, { say: "Add a note" }]];

async function setUpWith(turns, branch, more = {}) {
  const repo = makeRepository();
  const project = { repositories: { shop: { url: repo.path } } };
  return { repo, ...(await setUpCoder(turns, { coder: builderOf(branch), project, ...more })) };
}

test("what a scripted coding agent changed is committed and pushed, and the next member is told", async () => {
  const rig = await setUpWith(EDITS, "dept/*", { team: pipeline(["coder", "teller"]), replies: { teller: "Told." } });
  const [{ branch, commit }] = (await rig.run()).result.commits;
  expect(branch).toMatch(/^dept\/\w{8}$/);
  expect(rig.repo.subjects(`main..${branch}`)).toEqual(["Add a note"]);
  expect(rig.repo.git("show", `${commit}:notes.txt`)).toBe("A note");
  expect(rig.model.callsOf("teller")[0].brief).toContain(commit);
});

test("a scripted coding agent that changes nothing is reported so, whatever it says", async () => {
  const { result } = await (await setUpWith([[{ say: "I changed it." }]], "dept/*")).run();
  expect(result.tasks).toMatchObject([{ status: "completed", unchanged: true }]);
});

test("a scripted coding agent's push to main waits for a person, and a denied one is retried without its work", async () => {
  const rig = await setUpWith(EDITS, "main");
  const { dept, run, result } = await rig.run();
  await dept.deny(result.pending[0].id);
  expect((await run.result()).reason.code).toBe("not_pushed");
  expect(rig.repo.subjects("main")).toHaveLength(1);
  const again = await dept.retry(result.run_id);
  await dept.approve((await again.result()).pending[0].id);
  expect(await again.result()).toMatchObject({ status: "completed", output: "Add a note" });
  expect(rig.repo.git("rev-parse", "main")).toBe(result.pending[0].arguments.commit);
  expect(rig.prompts()).toHaveLength(1);
});
