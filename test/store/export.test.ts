import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/store/sqlite/migrations.ts";
import { getTable, KINDS } from "../../src/store/upkeep/records.ts";
import { PHOTO } from "../rig/files.ts";
import { eventsOf, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { gate, until } from "../rig/server.ts";
import { newStoreAddress } from "../rig/store.ts";
import { finish, idsIn, setUpShop, upkeepOf } from "./upkeep-rig.ts";

// Every reply here is scripted.

/** The project's store, an empty one of the same kind, and a path for a file between them. */
async function twoStores(rig) {
  const address = (await newStoreAddress()) ?? "other.db";
  const [here, there] = [await upkeepOf(rig), await upkeepOf(rig, address)];
  return { here, there, env: { DEPT_STORE: address }, file: join(rig.dir, "export.jsonl") };
}

test("a move carries runs, forks, files, tokens and sums, and a waiting run goes on only in the new store", async () => {
  const rig = await setUpShop();
  const [dept, { here, there, env, file }] = [await rig.open(), await twoStores(rig)];
  const token = await (await startServer(rig)).admit("team");
  await finish(dept, "Refund", { context: "bob" });
  await here.prune();
  const first = await finish(dept, "Note \0 \u2028 Zoë", { files: [PHOTO], context: "talk", vars: { b: "1", a: "2" } });
  await (await dept.fork(first.run_id, "clerk")).result();
  const [{ id }] = (await finish(dept, "Ask")).pending;

  expect(await here.exportTo(file, true)).toEqual({ runs: 3, unfinished: 1, files: 1 });
  expect([statSync(file).mode & 0o077, readFileSync(file, "utf8").includes(token)]).toEqual([0, false]);
  await expect(dept.approve(id)).rejects.toThrow("moved to another store");
  await expect(finish(dept, "Note", { context: "talk" })).rejects.toThrow("moved to another store");
  await expect(here.exportTo(`${file}2`, true)).rejects.toThrow("have moved already");
  expect(await dept.pending()).toEqual([]);

  expect(await there.importFrom(file)).toEqual({ runs: 3, unfinished: 1, files: 1 });
  await expect(there.importFrom(file)).rejects.toThrow("has runs of its own");
  const moved = await rig.open({ env });
  expect([await idsIn(moved), await moved.usage()]).toEqual([await idsIn(dept), await dept.usage()]);
  expect(await eventsOf(await moved.get(first.run_id))).toEqual(await eventsOf(await dept.get(first.run_id)));
  expect(await there.prune({ dryRun: true })).toMatchObject({ runs: 2, files: 1 });
  expect((await (await moved.approve(id)).result()).status).toBe("completed");
  expect(rig.tools.callsOf("ask")).toHaveLength(1);
  expect((await finish(moved, "Refund", { context: "bob" })).output).toContain("60 of 100 is used");
  expect((await finish(moved, "Note", { context: "talk", vars: { a: "2", b: "1" } })).status).toBe("completed");
  const body = { name: "team", input: "Note" };
  const server = await startServer(rig, { env });
  expect((await server.api("POST", "/runs?wait=1", { token, body })).body.status).toBe("completed");
  // The workspaces are the new store's now.
  expect(await here.prune()).toMatchObject({ runs: 3, workspaces: 0 });
});

test("a file that is cut or damaged imports nothing, and a copy's unfinished runs need --restore", async () => {
  const rig = await setUpShop();
  const [dept, { here, there, env, file }] = [await rig.open(), await twoStores(rig)];
  await finish(dept, "Ask");
  await here.exportTo(file);
  await expect(here.exportTo(file)).rejects.toThrow("exists already");
  const text = readFileSync(file, "utf8");
  for (const [damaged, cause] of [
    [text.slice(0, text.lastIndexOf('{"type":"end"')), "is cut short, so nothing was imported"],
    [text.slice(0, text.length / 2), "is cut short"],
    [text.replace("60", "99"), "checksum does not match"],
    [text.replace('"move":false', '"move":true'), "checksum does not match"],
    [text.replace('"status":"waiting"', '"status":7'), "has been altered at line 4"],
    [text + text, "goes on after its end"],
    [text.replace(/"format":\d/, '"format":99'), "newer Dept"],
    ["", "is not an export"],
    [PHOTO.data, "is not an export"],
  ]) {
    writeFileSync(file, damaged);
    await expect(there.importFrom(file, true)).rejects.toThrow(cause);
  }
  await expect(there.importFrom(`${file}.missing`)).rejects.toThrow("cannot be read");

  writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  await expect(there.importFrom(file)).rejects.toThrow("add --restore");
  expect((await there.importFrom(file, true)).runs).toBe(1);
  expect(await (await rig.open({ env })).pending()).toEqual(await dept.pending());
});

test("a move that is refused or cannot be written leaves the runs where they are", async () => {
  const reply = gate();
  const rig = await setUp({ replies: { a: () => reply } });
  const [dept, { here, file }] = [await rig.open(), await twoStores(rig)];
  const run = await dept.run("a", "Go", { context: "talk" });
  await until(() => rig.model.requests.length === 1);
  await expect(here.exportTo(file, true)).rejects.toThrow("is at work");
  reply.open("Done");
  expect((await run.result()).output).toBe("Done");
  await dept.idle();

  await expect(here.exportTo(join(rig.dir, "missing", "export.jsonl"), true)).rejects.toThrow("cannot be written");
  expect((await (await dept.run("a", "Again", { context: "talk" })).result()).output).toBe("Done");
  expect((await rig.cli("export", "--move")).stderr).toContain("needs a file");
  expect(existsSync(file)).toBe(false);
});

test("an export holds every table, but for those that an import rebuilds and what a browser has begun", () => {
  const tables = MIGRATIONS.join().match(/(?<=CREATE (VIRTUAL )?TABLE )\w+/g);
  const exported = KINDS.map(getTable);
  expect(tables.filter((table) => !exported.includes(table)).sort()).toEqual([
    "actions",
    "assumed_totals",
    "jobs",
    "late_answers",
    "memory_terms",
    "memory_texts",
    "outlines",
    "owners",
    "pools",
    "probes",
    "recent_bodies",
    "recent_posts",
    "run_terms",
    "run_texts",
    "sessions",
    "sign_in_states",
    "uncounted_calls",
    "usage_totals",
    "uses",
  ]);
});
