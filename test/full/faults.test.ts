import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, inject, onTestFinished, test } from "vitest";
import { BREAKS, patchedCopy } from "../../faults/breaks.mjs";
import { makeFolder } from "../rig/project.ts";
import { until } from "../rig/server.ts";

/** The smallest storm. Most of its time goes in waiting for a lease, so these run side by side. */
function startStorm(onFinished, flags, env = {}) {
  const args = ["faults/run.mjs", "--cli", inject("cli"), "--part", "modes", "--runs", "10", "--json", ...flags];
  const child = spawn(process.execPath, args, { env: { PATH: process.env.PATH, ...env } });
  const done = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
    ([[code], stdout, summary]) => ({ code, summary, result: stdout && JSON.parse(stdout).stores[0] }),
  );
  onFinished(async () => {
    child.kill();
    await done;
  });
  return { child, done };
}

test.concurrent.for(["sqlite", "postgres"])("a hostile model does no harm under faults on %s", async (store, it) => {
  const { code, summary, result } = await startStorm(it.onTestFinished, ["--store", store]).done;
  it.expect(code, summary).toBe(0);
  it.expect(result).toMatchObject({ jobs: 70, never_happened: [], struck: { kills: 2, freezes: 1 } });
});

test.concurrent("a build that sends a write again after a crash is caught, by that judgement", async (it) => {
  const flags = ["--store", "postgres", "--break", "blind-retry"];
  const { code, summary, result } = await startStorm(it.onTestFinished, flags).done;
  it.expect(code, summary).toBe(1);
  it.expect(result.judgements.repeated.examples[0]).toMatch(/came from worker-\d+ and worker-\d+/);
  it.expect(result.judgements).toMatchObject({ lost: { breaches: 0 }, unapproved: { breaches: 0 } });
});

test.concurrent("each occurrence and delivery starts one run while servers are killed, and every pending is mailed", async (it) => {
  const flags = ["--part", "triggers", "--events", "20", "--store", "postgres"];
  const { code, summary, result } = await startStorm(it.onTestFinished, flags).done;
  it.expect(code, summary).toBe(0);
  it.expect(result).toMatchObject({ runs: 40, never_happened: [] });
});

test("every break still fits the build", () => {
  for (const { patches } of Object.values(BREAKS))
    expect(() => patchedCopy(inject("cli"), patches ?? [], makeFolder())).not.toThrow();
});

/** The states of the processes that name the folder in their arguments. */
function statesUnder(folder) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const isOurs = readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(folder);
      return isOurs ? /State:\s+(\w)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] : [];
    } catch {
      return [];
    }
  });
}

test("Ctrl-C leaves no process and no file, even with a worker frozen", async () => {
  const folder = makeFolder();
  const { child, done } = startStorm(onTestFinished, ["--store", "sqlite"], { TMPDIR: folder });
  await until(() => statesUnder(folder).includes("T"));
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
  expect([statesUnder(folder), readdirSync(folder)]).toEqual([[], []]);
});
