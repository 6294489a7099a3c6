import { appendFileSync, cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { numbered, setUpEvaluation } from "./rig.ts";

const CASES = numbered(8, (index) => ({ input: `${index}`, expected: "yes" }));
const until = (check) => vi.waitFor(check, { timeout: 60_000 });

/** An evaluation whose first four cases have ended, and whose next two wait for `release`. */
async function startHeld() {
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const project = await setUpEvaluation({
    replies: { solo: ({ brief }) => (Number(brief) < 4 ? "yes" : released.then(() => "yes")) },
  });
  const child = project.start("eval", "solo", project.write(CASES), "--concurrency", "2");
  await until(() => expect(project.model.requests).toHaveLength(6));
  const asked = () =>
    project.model.requests
      .map(({ brief }) => brief)
      .sort()
      .join("");
  return { ...project, child, release, asked, id: /eval_\w+/.exec(child.output.stderr)[0] };
}

test("its folder is private and kept out of git, also when the store is elsewhere", async () => {
  const store = join(makeFolder(), "dept.db");
  const { dir, evaluate } = await setUpEvaluation({ replies: { solo: ["yes"] }, project: { store } });
  await evaluate(CASES.slice(0, 1));
  expect(readFileSync(join(dir, ".dept", ".gitignore"), "utf8")).toBe("*\n");
  expect(statSync(join(dir, ".dept")).mode & 0o077).toBe(0);
});

test("after kill -9 nothing that finished is paid for again, whatever became of the files", async () => {
  const { child, id, release, asked, cli, dir, write, redefine, resume } = await startHeld();
  await expect(resume(id)).rejects.toThrow("Another process is running");
  await child.kill();
  release();
  appendFileSync(join(dir, ".dept", "evals", id, "attempts.jsonl"), '{"case":4,"ar');
  write("No dataset");
  redefine({ agents: { solo: { system_prompt: "You are another." } } });

  expect((await cli("eval", "--list", "--json")).json.evaluations).toMatchObject([{ status: "interrupted", done: 4 }]);
  const { code, json } = await cli("eval", "--resume", id, "--json");
  expect({ code, ...json }).toMatchObject({ code: 0, status: "completed", arms: [{ passed: 8 }] });
  expect(asked()).toBe("0123445567");
  const { results } = (await cli("eval", "--show", id, "--json")).json;
  expect(results.map(({ attempts }) => attempts.length)).toEqual(CASES.map(() => 1));
});

test("Ctrl-C lets the runs at work end, and leaves the rest to resume", async () => {
  const { child, id, release, asked, resume } = await startHeld();
  child.child.kill("SIGINT");
  await until(() => expect(child.output.stderr).toContain("Finishing"));
  release();

  expect(await child.done).toMatchObject({ code: 130, stdout: expect.stringContaining(`dept eval --resume ${id}`) });
  expect(asked()).toBe("012345");
  expect((await resume(id)).report.arms[0].passed).toBe(8);
  expect(asked()).toBe("01234567");
});

test("SIGTERM leaves at once, and the runs that it left are not failures", async () => {
  const { child, id, release, resume } = await startHeld();
  expect(await child.kill("SIGTERM")).toMatchObject({ code: 143, stdout: expect.stringContaining("4/4") });
  release();
  expect((await resume(id)).report.arms[0].passed).toBe(8);
});

test("the exit code tells CI of a low pass rate, a budget and a bad dataset", async () => {
  const { cli, write } = await setUpEvaluation({ replies: { solo: ({ brief }) => (brief === "0" ? "no" : "yes") } });
  const file = write(CASES);

  const low = await cli("eval", "solo", file, "--min-pass-rate", "90%");
  expect(low).toMatchObject({ code: 1, stderr: expect.stringContaining("under 90%") });
  expect(low.stdout).toContain("87.5% (52.9% to 97.8%)");
  expect(low.stdout).toMatch(/cases:1: 0\n.*\n +output: expected yes, got no/);
  expect(low.stderr).not.toContain("█");
  expect((await cli("eval", "--show", /eval_\w+/.exec(low.stdout)[0], "--min-pass-rate", "0.875")).code).toBe(0);
  expect((await cli("eval", "solo", file, "--budget", "0", "--min-pass-rate", "0")).code).toBe(4);
  const bad = await cli("eval", "solo", write("input\nHello"));
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining("cases:2: error: The case has no check.") });
});

test("the example's dataset runs on scripted replies, and says so", async () => {
  const dir = makeFolder();
  cpSync("examples/evaluation", dir, { recursive: true });
  const args = ["eval", "quiz", join(dir, "cases.csv"), "--against", "expert", "--model", "scripted/demo"];
  const { code, stdout } = await runCli(dir, args);

  expect(code).toBe(0);
  expect(stdout).toMatch(/No clear difference between quiz and expert[\s\S]*Replies were scripted/);
});
