import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { afterAll, expect, inject, test } from "vitest";
import { patchedCopy } from "../../faults/breaks.mjs";
import { openStore } from "../../src/store/open.ts";
import { runCli } from "../rig/cli.ts";
import { makeFolder, setUp } from "../rig/project.ts";
import { newDatabase, query, startCluster } from "./postgres/cluster.mjs";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const FORMATS = readdirSync("test/formats").filter((name) => /^\d+$/.test(name));
const FAR = 1_000_000;

async function restore(format) {
  const address = await newDatabase(cluster.url);
  await query(address, gunzipSync(readFileSync(`test/formats/${format}/postgres.sql.gz`)).toString());
  return address;
}

/** A later Dept, in which only a routine was edited: its claims give far higher tickets. */
const buildEdited = () =>
  patchedCopy(inject("cli"), [["nextval('tickets')", `nextval('tickets') + ${FAR}`]], makeFolder());

async function prepareRuns(address) {
  const rig = await setUp({ replies: { a: "A" }, env: { DEPT_STORE: address } });
  /** Makes a run with that command, and says whose routines claimed it. */
  return async (cli) => {
    const { json } = await runCli(rig.dir, ["run", "a", "Go", "--json"], { env: { DEPT_STORE: address }, cli });
    expect(json).toMatchObject({ status: "completed" });
    const [{ ticket }] = await query(address, "SELECT ticket FROM dept.runs WHERE id = $1", [json.run_id]);
    return ticket > FAR ? "edited" : "original";
  };
}

const listFunctions = (address) =>
  query(address, "SELECT proname, prosrc FROM pg_proc WHERE pronamespace = 'dept'::regnamespace ORDER BY 1");

test("an edited routine reaches a database that is in use, and the older Dept does not undo it", async () => {
  const run = await prepareRuns(await newDatabase(cluster.url));
  const edited = buildEdited();
  expect([await run(), await run(edited), await run(), await run(edited)]).toEqual([
    "original",
    "edited",
    "original",
    "edited",
  ]);
});

test.each(FORMATS)("older and newer Depts that start at once on format %s each get their own", async (format) => {
  const run = await prepareRuns(await restore(format));
  const edited = buildEdited();
  const used = await Promise.all([run(edited), run(), run(edited), run()]);
  expect(used).toEqual(["edited", "original", "edited", "original"]);
});

test("a database of format 1 that many open at once ends with the functions of a new one, and no others", async () => {
  const [old, fresh] = [await restore(1), await newDatabase(cluster.url)];
  const stores = await Promise.all([fresh, ...Array(8).fill(old)].map((address) => openStore(".", address)));
  await Promise.all(stores.map((store) => store.close()));
  expect(await listFunctions(old)).toEqual(await listFunctions(fresh));
});

test("a migration drops the routines of the Depts that it shuts out", async () => {
  const address = await newDatabase(cluster.url);
  const run = await prepareRuns(address);
  await run(buildEdited());
  await run();
  const countAppends = async () =>
    (await listFunctions(address)).filter(({ proname }) => /^append/.test(proname)).length;
  expect(await countAppends()).toBe(2);

  // This ends the list of migrations with one more.
  const nextFormat = ["async function planUpgrade(", "MIGRATIONS.push(`SELECT;`);\nasync function planUpgrade("];
  await run(patchedCopy(inject("cli"), [nextFormat], makeFolder()));
  expect(await countAppends()).toBe(1);
});
