import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { dailyPool } from "../../src/journal/store.ts";
import { openStore } from "../../src/store/open.ts";
import { call } from "../rig/model-server.ts";
import { eventsOf, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { contentsOf, measureStore } from "../rig/store.ts";
import { READ_ONLY } from "../rig/tool-server.ts";
import { finish, idsIn, noteOf, setUpShop, upkeepOf } from "./upkeep-rig.ts";

// Every reply here is scripted.

async function sizeAfter(turns) {
  const rig = await setUp({
    project: { limits: { max_turns: 300 } },
    agents: ({ tool }) => ({
      a: { tools: [tool("read", READ_ONLY)], context_window: 20_000, compact_at_tokens: 0 },
    }),
    handlers: { read: () => "word ".repeat(2000) },
    replies: {
      a: () => (rig.tools.requests.length < turns ? call("read", { page: rig.tools.requests.length }) : "Done"),
    },
  });
  const { dept, result } = await rig.run();
  expect([result.output, rig.tools.requests.length]).toEqual(["Done", turns]);
  await dept.close();
  return measureStore(rig);
}

test("C6: twice the turns, with results of 10 KB, take under 2.5 times the room", async () => {
  const [small, large] = [await sizeAfter(100), await sizeAfter(200)];
  expect(small).toBeGreaterThan(1_000_000);
  expect(large).toBeLessThan(3_000_000);
  expect(large / small).toBeLessThan(2.5);
});

test("C6: old finished runs go with their children, attachments and workspaces, and a waiting one goes on", async () => {
  const rig = await setUpShop();
  const dept = await rig.open();
  const files = [noteOf("Both have this"), { ...noteOf("Only one"), name: "own.txt" }];
  const old = await finish(dept, "Note the walrus", { files });
  const [started] = await eventsOf(await dept.get(old.run_id));
  const waiting = await finish(dept, "Ask", { files: [started.files[0].id] });
  const workspaces = () => readdirSync(join(rig.dir, ".dept", "workspaces"));
  expect(await (await upkeepOf(rig)).prune({ olderThanMs: 3_600_000 })).toMatchObject({ runs: 0, files: 0 });
  await sleep(1000);

  const planned = (await rig.cli("prune", "--older-than", "1s", "--dry-run", "--json")).json;
  expect(planned).toMatchObject({ runs: 1, files: 1, workspaces: 1, kept: { unfinished: 1 } });
  expect([(await idsIn(dept)).length, workspaces().length]).toEqual([2, 2]);
  const { stdout } = await rig.cli("prune", "--older-than", "1s", "--compact");
  expect(stdout).toMatch(/^Deleted 1 run .* 1 attachment, .* 1 workspace\.\nKeeping 1 old run: not finished/);
  expect([await idsIn(dept), workspaces().length]).toEqual([[waiting.run_id], 1]);
  const left = await contentsOf(rig);
  expect([old.run_id, "walrus", "Only one", "Both have this"].filter((text) => left.includes(text))).toEqual([
    "Both have this",
  ]);

  expect((await (await dept.approve(waiting.pending[0].id)).result()).status).toBe("completed");
  expect(rig.tools.requests).toHaveLength(1);
});

test("usage, the day's spending, a caller's quota and the sums of max_amount outlive the runs", async () => {
  const rig = await setUpShop();
  const [dept, { prune }, server] = [await rig.open(), await upkeepOf(rig), await startServer(rig)];
  const token = await server.admit("team", "alice");
  await server.api("POST", "/runs?wait=1", { token, body: { name: "team", input: "Note" } });
  await finish(dept, "Refund", { context: "bob" });
  const store = await openStore(rig.dir, rig.store);
  const caller = (await dept.runs())[1].caller;
  const spent = () => Promise.all([undefined, caller].map((name) => store.drawn(dailyPool(Date.now(), name))));
  const [usage, before] = [await dept.usage(), await spent()];

  expect((await prune()).runs).toBe(2);
  expect(await dept.usage()).toEqual(usage);
  expect(before[1]).toBeGreaterThan(0);
  expect(await spent()).toEqual(before.map((usd) => expect.closeTo(usd, 9)));
  await store.close();
  expect((await finish(dept, "Refund", { context: "bob" })).output).toContain("60 of 100 is used in this context");
  await finish(dept, "Refund");
  await prune();
  expect((await finish(dept, "Refund")).output).toContain("120 of 150 is used in this day");
  expect(rig.tools.requests).toHaveLength(2);
});

test("a run stays for an unfinished one in its conversation, and forks go together or not at all", async () => {
  const rig = await setUpShop();
  const [dept, { prune }] = [await rig.open(), await upkeepOf(rig)];
  await finish(dept, "Note", { context: "talk" });
  const waiting = await finish(dept, "Ask", { context: "talk" });
  const parent = await finish(dept, "Note");
  const fork = await (await dept.fork(parent.run_id, "clerk", { brief: "Ask" })).result();
  expect(await prune()).toMatchObject({ runs: 0, kept: { unfinished: 2, conversation: 1, forks: 1 } });

  await Promise.all([waiting, fork].map(({ run_id }) => dept.cancel(run_id)));
  await dept.idle();
  const planned = await prune({ dryRun: true });
  expect(planned).toMatchObject({ runs: 4, contexts: 3 });
  expect(await prune()).toEqual({ ...planned, dry_run: false, ended_before: expect.any(String) });
  expect(await idsIn(dept)).toEqual([]);
});

test("runs start and finish while another process prunes, and no call drops out of the usage", async () => {
  const rig = await setUp({ replies: { a: "Done" } });
  const dept = await rig.open();
  const start = async (context) => (await (await dept.run("a", "Go", { context })).result()).status;
  const statuses = await Promise.all(Array.from({ length: 250 }, (_, at) => start(`talk-${at}`)));
  await sleep(1000);
  let isPruning = true;
  const pruning = rig.cli("prune", "--older-than", "1s", "--json").finally(() => {
    isPruning = false;
  });
  while (isPruning)
    statuses.push(...(await Promise.all([0, 1].map((at) => start(`talk-${(statuses.length + at) % 250}`)))));

  const { runs } = (await pruning).json;
  // A run stays while a later one in its conversation is at work.
  expect(runs).toBeGreaterThan(240);
  expect(new Set(statuses)).toEqual(new Set(["completed"]));
  expect(await dept.runs({ limit: 100_000 })).toHaveLength(statuses.length - runs);
  expect((await dept.usage()).reduce((sum, { calls }) => sum + calls, 0)).toBe(statuses.length);
});
