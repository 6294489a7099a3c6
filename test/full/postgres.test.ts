import { afterAll, expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { gate, until } from "../rig/server.ts";
import { newDatabase, PASSWORD, query, startCluster } from "./postgres/cluster.mjs";

const cluster = await startCluster();
afterAll(() => cluster.stop());

test("DEPT_STORE is the only change, and processes that start at once on an empty database all get in", async () => {
  const env = { DEPT_STORE: await newDatabase(cluster.url) };
  const rig = await setUp({ replies: { a: `I know ${PASSWORD}` }, env });
  const runs = await Promise.all([1, 2, 3, 4].map(() => rig.cli("run", "a", "Go", "--json")));
  expect(runs.map(({ json }) => json.output)).toEqual(Array(4).fill("I know [secret]"));
  expect((await rig.cli("runs", "--json")).json.runs).toHaveLength(4);

  await query(env.DEPT_STORE, "INSERT INTO dept.versions VALUES (999)");
  expect((await rig.cli("runs")).stderr).toContain("written by a newer Dept");
});

test("a database that crashes while a write is in flight interrupts nothing", async () => {
  const answer = gate();
  const rig = await setUp({
    agents: ({ tool }) => ({ a: { tools: [tool("pay", { approval: "none" })] } }),
    replies: { a: [call("pay"), "Paid"] },
    handlers: { pay: () => answer },
    env: { DEPT_STORE: await newDatabase(cluster.url) },
  });
  const running = rig.cli("run", "a", "Go", "--json");
  await until(() => rig.tools.requests.length === 1);
  await cluster.crash();
  answer.open("Done");
  await cluster.start();
  expect((await running).json).toMatchObject({ status: "completed", output: "Paid" });
  expect([rig.tools.requests.length, rig.model.requests.length]).toEqual([1, 2]);
});

test.each([
  ["a wrong password", (url) => url.replace(PASSWORD, `${PASSWORD}-not`), "password authentication failed"],
  ["no such database", (url) => `${url}_missing`, "does not exist"],
  ["a password that is not encoded", (url) => url.replace(PASSWORD, `${PASSWORD}/#`), "percent-encoded"],
])("%s is named, and the password is not", async (_what, spoil, cause) => {
  const rig = await setUp({ replies: { a: "A" }, env: { DEPT_STORE: spoil(cluster.url) } });
  const { code, stderr } = await rig.cli("runs");
  expect(stderr).toContain(cause);
  expect([code > 0, stderr.includes(PASSWORD)]).toEqual([true, false]);
});
