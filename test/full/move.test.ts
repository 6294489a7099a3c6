import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { PHOTO } from "../rig/files.ts";
import { finish, setUpShop } from "../store/upkeep-rig.ts";
import { newDatabase, startCluster } from "./postgres/cluster.mjs";

const cluster = await startCluster();
afterAll(() => cluster.stop());

test("a project moves from SQLite to PostgreSQL and back, and its waiting runs finish where they are approved", async () => {
  const rig = await setUpShop();
  const dept = await rig.open();
  await finish(dept, "Refund", { context: "bob", files: [PHOTO] });
  const waiting = [await finish(dept, "Ask"), await finish(dept, "Ask")].map(({ pending }) => pending[0].id);
  const queued = await dept.run("team", "Note", { async: true });
  await dept.close();
  const on =
    (DEPT_STORE) =>
    async (...args) =>
      (await runCli(rig.dir, [...args, "--json"], { env: { DEPT_STORE } })).json;
  const [sqlite, postgres, again] = [on(""), on(await newDatabase(cluster.url)), on("again.db")];
  const [out, back] = [join(rig.dir, "out.jsonl"), join(rig.dir, "back.jsonl")];
  const stateOf = (cli) => Promise.all(["runs", "pending", "usage"].map((command) => cli(command)));

  const before = await stateOf(sqlite);
  expect(await sqlite("export", out, "--move")).toMatchObject({ runs: 4, unfinished: 3, files: 1 });
  expect(await postgres("import", out)).toEqual({ runs: 4, unfinished: 3, files: 1 });
  expect(await stateOf(postgres)).toEqual(before);
  expect((await sqlite("approve", waiting[0])).error.message).toContain("moved to another store");
  expect((await postgres("approve", waiting[0])).status).toBe("completed");
  expect((await postgres("resume", queued.id)).status).toBe("completed");
  expect((await postgres("run", "team", "Refund", "--context", "bob")).output).toContain("60 of 100 is used");

  await postgres("export", back, "--move");
  expect(await again("import", back)).toEqual({ runs: 5, unfinished: 1, files: 1 });
  expect((await again("approve", waiting[1])).status).toBe("completed");
  expect(["refund", "ask"].map((name) => rig.tools.callsOf(name).length)).toEqual([1, 2]);
});
