import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, startCli } from "../rig/cli.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";

function copyOf(example) {
  const dir = makeFolder();
  cpSync(`examples/${example}`, dir, { recursive: true, filter: (path) => !/\.(dept|env)$/.test(path) });
  return dir;
}

test.each([
  ["incident", 5],
  ["embedded/team", 4],
  ["editorial-desk/desk", 3],
  ["support-desk/team", 7],
  ["monday-report/team", 4],
])("the scripted tests of %s pass", async (example, count) => {
  const { code, stdout } = await runCli(copyOf(example), ["test"]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining(`${count} passed, 0 failed`) });
});

test("the agency's run gives the desk only the var that its file names, and ends once the desk has approved", async () => {
  const desk = await startServer({ dir: copyOf("editorial-desk/desk") });
  const agency = copyOf("editorial-desk/agency");
  for (const file of ["dept.yaml", "agents/newsdesk.yaml"]) {
    const text = readFileSync(join(agency, file), "utf8");
    writeFiles(agency, { [file]: text.replaceAll("127.0.0.1:7420", new URL(desk.url).host) });
  }
  const env = { DESK_TOKEN: await desk.admit("desk", "agency") };
  const run = (...flags) => startCli(agency, ["run", "pitch", "The bridge", ...flags], { env }).done;

  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining("Pass --var section=<value>") });
  const done = run("--var", "section=local", "--var", "client=kept-at-home");
  const pending = await until(async () => (await desk.api("GET", "/pendings")).body.pending[0]);
  await desk.api("POST", `/pendings/${pending.id}/approve`, { body: {} });
  expect(await done).toMatchObject({ code: 0, stdout: "The piece on the bridge is published.\n" });

  const events = await (await desk.send("GET", `/api/v1/runs/${pending.run_id}/events`)).text();
  expect(events).toContain("The bridge is now in local");
  expect(events).not.toContain("kept-at-home");
});
