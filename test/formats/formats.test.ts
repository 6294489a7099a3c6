import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { open } from "../../src/index.ts";
import { runCli } from "../rig/cli.ts";
import { driveToEnd } from "../rig/crash.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { changeStore, contentsOf, newStoreAddress, raiseFormat } from "../rig/store.ts";
import { KEY, startServers, TEAMS } from "./project.ts";

const FORMATS = readdirSync("test/formats").filter((name) => /^\d+$/.test(name));

/** A project on a copy of what Dept stored in that format. `said` is what Dept said of it at the time. */
async function restore(format, from) {
  const kept = (file) => gunzipSync(readFileSync(join("test/formats", format, file)));
  const [dir, store] = [makeFolder(), await newStoreAddress({ isEmpty: true })];
  const env = { SHOP_KEY: KEY, ...(store && { DEPT_STORE: store }) };
  for (const kind of ["agents", "departments"])
    cpSync(join("test/formats", format, kind), join(dir, kind), { recursive: true });
  const servers = await startServers(dir);
  if (from === "export") {
    writeFiles(dir, { "copy.jsonl": kept("export.jsonl.gz") });
    expect(await runCli(dir, ["import", join(dir, "copy.jsonl"), "--restore"], { env })).toMatchObject({ code: 0 });
  } else if (store) await changeStore({ store }, kept("postgres.sql.gz").toString());
  else writeFiles(dir, { ".dept/dept.db": kept("sqlite.db.gz") });
  const said = JSON.parse(kept(store && from === "store" ? "postgres.json.gz" : "sqlite.json.gz"));
  return { dir, store, env, ...servers, said };
}

describe.each(FORMATS)("format %s", (format) => {
  test.each(["store", "export"])(
    "its %s opens whole, and every run goes on to its end with nothing done twice",
    async (from) => {
      const { dir, env, model, tools, said } = await restore(format, from);
      const dept = await open({ dir, env });
      onTestFinished(() => dept.close());
      const jobs = Object.entries(said.runs);
      for (const team of TEAMS) {
        const states = ["finished", "waiting", "killed-writing"].map((state) => said.runs[`${state}.${team}`].status);
        expect(states).toEqual(["completed", "waiting", "working"]);
      }
      for (const [job, { interrupted, definition_changed, ...result }] of jobs) {
        expect(await (await dept.get(result.run_id)).snapshot(), job).toMatchObject(result);
      }
      for (const [job, { run_id, status }] of jobs.filter(([job]) => !job.startsWith("forked"))) {
        const search = `job=${job} ${run_id.slice(0, 12)} ${status === "completed" ? "answer of second" : ""}`;
        expect(await dept.runs({ search }), job).toMatchObject([{ run_id, vars: { job } }]);
      }
      expect(await dept.usage()).toEqual(expect.arrayContaining(said.usage.map((row) => expect.objectContaining(row))));
      const [file] = JSON.stringify(await firstEventOf(dept, said.runs["attached.pipeline"])).match(/file_\w+/);
      expect(Buffer.from((await dept.file(file)).data).toString()).toBe("Grüße");

      for (const [job, { run_id, members }] of jobs) {
        const [state, team] = job.split(".");
        const [firsts, calls] = [model.callsOf("first").length, model.requests.length];
        const limits = state === "stopped" ? { max_turns: 20 } : undefined;
        const result = await driveToEnd(dept, await dept.resume(run_id, { limits }), { wasMade: () => true });
        const isCanceled = state === "canceled";
        expect(result, job).toMatchObject({ status: isCanceled ? "canceled" : "completed", degraded: false });
        if (!isCanceled) expect(result.output, job).toContain("Answer of second");
        if (isCanceled || state === "finished") expect(model.requests.length, job).toBe(calls);
        const isFirstDue = state === "killed-thinking" || (team !== "second" && state !== "forked" && !members.first);
        expect(model.callsOf("first").length - firsts, job).toBe(Number(isFirstDue));
      }

      // The fork has the vars of the run that it came from, and a person approved its two writes.
      const expected = jobs.flatMap(([job]) =>
        ["email", "refund"]
          .slice(0, job.startsWith("canceled") ? 1 : 2)
          .map((tool) => `/${tool}/${job.replace("forked", "finished")}`),
      );
      expect([...said.paths, ...tools.requests.map(({ path }) => path)].sort()).toEqual(expected.sort());
      expect(new Set(tools.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${KEY}`]));

      const server = await startServer({ dir }, { env });
      const body = { name: "hub", input: "Go", vars: { job: "new.hub" } };
      expect((await server.api("POST", "/runs?wait=1", { token: said.dummy_token, body })).body).toMatchObject({
        caller: "alice",
        status: "waiting",
      });
    },
  );

  test.each(["store", "export"])("a server alone finishes the queued and waiting runs of its %s", async (from) => {
    const { dir, env, tools, said } = await restore(format, from);
    const server = await startServer({ dir }, { env });
    const countOf = async (status) => (await server.api("GET", `/runs?status=${status}`)).body.runs.length;
    // Nothing here waits for a run or resumes it, so only its job can move it.
    await until(async () => (await countOf("working")) === 0);
    const { pending } = (await server.api("GET", "/pendings")).body;
    expect(pending.map(({ run_id }) => run_id)).toContain(said.runs["queued.hub"].run_id);

    await until(async () => {
      for (const { id, kind } of (await server.api("GET", "/pendings")).body.pending) {
        const [verb, body] = kind === "approval" ? ["approve", {}] : ["resolve", { outcome: "done" }];
        await server.api("POST", `/pendings/${id}/${verb}`, { body });
      }
      return (await countOf("waiting")) + (await countOf("working")) === 0;
    });
    for (const [job, { run_id, status }] of Object.entries(said.runs)) {
      const expected = ["working", "waiting"].includes(status) ? "completed" : status;
      expect((await server.api("GET", `/runs/${run_id}`)).body.status, job).toBe(expected);
    }
    const paths = [...said.paths, ...tools.requests.map(({ path }) => path)];
    expect(paths.filter((path) => !path.includes("finished"))).toEqual(
      [...new Set(paths)].filter((path) => !path.includes("finished")),
    );
  });
});

async function firstEventOf(dept, { run_id }) {
  for await (const event of (await dept.get(run_id)).events()) return event;
}

test("a store of a newer format is refused by every kind of command, and left untouched", async () => {
  const rig = await restore(FORMATS.at(-1), "store");
  await raiseFormat(rig);
  const stored = () => (rig.store ? contentsOf(rig) : readFileSync(join(rig.dir, ".dept/dept.db"), "latin1"));
  const before = await stored();
  for (const args of [["run", "first", "Go"], ["worker"], ["prune", "--older-than", "1s"]]) {
    const { code, stderr } = await runCli(rig.dir, args, { env: rig.env });
    expect([code, stderr], args[0]).toEqual([
      1,
      expect.stringMatching(/written by a newer Dept\.\nUpgrade dept-agents/),
    ]);
  }
  expect((await stored()) === before).toBe(true);
});
