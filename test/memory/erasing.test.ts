import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { indexText } from "../../src/store/memories/search.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub } from "../rig/project.ts";
import { gate, until } from "../rig/server.ts";
import { contentsOf, newStoreAddress, ON_SQLITE } from "../rig/store.ts";
import { GATED } from "../rig/tool-server.ts";
import { upkeepOf } from "../store/upkeep-rig.ts";
import { forCustomer, forget, recall, remember, setUpDesk } from "./rig.ts";

// Every reply here is scripted.

const SEVEN = forCustomer("7");
const PRIVATE = "Allergic to zanzibar quinces";
const withPay = ({ tool }) => ({ tools: [tool("pay", GATED)] });

async function exportOf(rig, name) {
  await (await upkeepOf(rig)).exportTo(join(rig.dir, name));
  return readFileSync(join(rig.dir, name), "utf8");
}

test("erasing a customer leaves none of their memories in the store's bytes, its index, an export or a later request", async () => {
  const rig = await setUpDesk({
    team: hub(["boss", "desk"]),
    replies: { boss: [delegate("desk"), "Done"] },
    desk: withPay,
  });
  const { dept, play, watch } = rig;
  const talk = { ...SEVEN, context: "talk" };
  await play(
    talk,
    call("remember", { note: PRIVATE }),
    remember(PRIVATE),
    remember("zanzibar ".repeat(600)),
    recall("allergy"),
  );
  await play(forCustomer("70"), remember("Likes figs"));
  const team = await play({ name: "team", ...SEVEN }, remember(PRIVATE), recall("allergy"));
  await (await dept.fork(team.run_id, "boss")).result();
  const waiting = await play(SEVEN, recall("allergy"), call("pay"));

  const before = await exportOf(rig, "before.jsonl");
  const holders = before
    .split("\n")
    .filter((line) => line.includes("zanzibar"))
    .map((line) => JSON.parse(line));
  expect(holders.map(({ type }) => type)).toEqual(["memory"]);
  const terms = indexText(holders[0].scope, PRIVATE)
    .split(" ")
    .map((term) => term.slice(-6));
  const findTraces = (text) =>
    ["zanzibar", "quinces", holders[0].digest, ...terms].filter((trace) => text.includes(trace));
  expect(findTraces(await contentsOf(rig))).toHaveLength(3 + terms.length);

  expect(await dept.forget({ vars: { customer_id: 7 } })).toBe(1);
  expect([findTraces(await contentsOf(rig)), findTraces(await exportOf(rig, "after.jsonl"))]).toEqual([[], []]);

  const resumed = await watch([], async () => (await dept.approve(waiting.pending[0].id)).result());
  const continued = await play(talk);
  for (const { status, sent } of [resumed, continued]) {
    expect([status, findTraces(sent), sent.includes("no longer available")]).toEqual(["completed", [], true]);
  }
  expect((await play(forCustomer("70"), recall("figs"))).results[0]).toContain("Likes figs");
});

test.each([
  ["by a var", async () => ({ vars: { customer_id: "7" } })],
  ["by id", async (dept) => ({ ids: (await dept.memories()).map(({ id }) => id) })],
])(
  "a run in progress cannot bring back what is erased %s, nor can its fork, and a new run remembers again",
  async (_how, getFilter) => {
    const rig = await setUpDesk();
    const { dept, play, watch, listTexts } = rig;
    const erased = gate();
    const running = play(SEVEN, remember(PRIVATE), async () => erased.then(() => remember(PRIVATE)));
    await until(() => rig.model.requests.length === 2);
    expect(await dept.forget(await getFilter(dept))).toBe(1);
    erased.open();
    const { run_id, requests, results } = await running;
    expect([results[1], requests[2].raw.includes("zanzibar")]).toEqual([expect.stringContaining("has erased"), false]);
    await watch([remember(PRIVATE)], async () => (await dept.fork(run_id, "desk")).result());
    expect(await contentsOf(rig)).not.toContain("zanzibar");

    await play(SEVEN, remember("Likes figs"));
    expect(await listTexts()).toEqual(["Likes figs"]);
  },
);

test("an erasure holds for a waiting run of a customer who had no memories yet, and for no other's", async () => {
  const { dept, play, watch, listTexts } = await setUpDesk({ desk: withPay });
  const waiting = [await play(SEVEN, call("pay")), await play(forCustomer("8"), call("pay"))];
  expect(await dept.forget({ agent: "desk", vars: { customer_id: "7" } })).toBe(0);
  for (const [index, { pending }] of waiting.entries()) {
    await watch([remember(`Fact ${index}`)], async () => (await dept.approve(pending[0].id)).result());
  }
  expect(await listTexts()).toEqual(["Fact 1"]);
});

test("what the agent forgets is erased too, and a slip in a filter erases nothing", async () => {
  const rig = await setUpDesk();
  const { dept, play, listTexts } = rig;
  await play(SEVEN, remember(PRIVATE), remember("Likes figs"));
  await play(SEVEN, forget((await dept.memories())[1].id));
  expect(await contentsOf(rig)).not.toContain("zanzibar");

  const agent = "desk";
  const SLIPS = [
    undefined,
    {},
    { agent, customer_id: "8" },
    { agent, run: undefined },
    { agent, vars: {} },
    { agent: "" },
    { agent, vars: { customer_id: undefined } },
  ];
  for (const filter of SLIPS) await expect(dept.forget(filter)).rejects.toMatchObject({ code: "usage" });
  for (const filter of [{ ids: [] }, { vars: { id: "7" } }, { vars: { customer_id: "%" } }])
    expect(await dept.forget(filter)).toBe(0);
  expect(await listTexts()).toEqual(["Likes figs"]);
});

test("removing an agent erases its memories, which a later agent of its name would get", async () => {
  const rig = await setUpDesk();
  await rig.play(SEVEN, remember(PRIVATE));
  expect((await rig.cli("remove", "desk", "--yes")).stdout).toContain("agents/desk.yaml, 1 memory.");
  expect(await contentsOf(rig)).not.toContain("zanzibar");
});

test("an erasure waits for a reader that keeps SQLite's log from being cleared", async () => {
  const rig = await setUpDesk({ project: ON_SQLITE });
  await rig.play(SEVEN, remember(PRIVATE));
  const reader = new DatabaseSync(join(rig.dir, ON_SQLITE.store));
  reader.exec("BEGIN; SELECT * FROM memories");
  const erasing = rig.dept.forget({ all: true });
  await until(async () => (await rig.listTexts()).length === 0);
  expect(await contentsOf(rig)).toContain("zanzibar");
  reader.exec("COMMIT");
  expect([await erasing, (await contentsOf(rig)).includes("zanzibar")]).toEqual([1, false]);
  reader.close();
});

test("memories outlast their runs unless a prune asks for them, and go through an export to a store of either kind", async () => {
  const rig = await setUpDesk({ desk: withPay });
  const { dept, play, watch } = rig;
  await play(SEVEN, remember("Likes crème brûlée"), remember("Likes figs"), call("remember", { note: PRIVATE }));
  const upkeep = await upkeepOf(rig);
  const waiting = await play(forCustomer("8"), call("pay"));
  await dept.forget({ vars: { customer_id: "8" } });
  expect(await upkeep.prune()).toMatchObject({ runs: 1, memories: 0 });
  const memories = await dept.memories();
  expect([memories.length, (await exportOf(rig, "0.jsonl")).includes("zanzibar")]).toEqual([2, false]);

  // On PostgreSQL this goes to SQLite, and from there back.
  const stores = ["other.db", (await newStoreAddress()) ?? "third.db"];
  for (const [index, DEPT_STORE] of stores.entries()) {
    const there = await upkeepOf(rig, DEPT_STORE);
    await there.importFrom(join(rig.dir, `${index}.jsonl`), true);
    await there.exportTo(join(rig.dir, `${index + 1}.jsonl`));
    const moved = await rig.open({ env: { DEPT_STORE } });
    const { results } = await watch([recall("creme"), remember("Likes figs")], async () =>
      (await moved.run("desk", "Go", SEVEN)).result(),
    );
    expect(results[0]).toContain("crème brûlée");
    await watch([remember("Too late")], async () => (await moved.approve(waiting.pending[0].id)).result());
    expect(await moved.memories()).toEqual(memories);
  }

  expect(await upkeep.prune({ memories: true, olderThanMs: 3_600_000 })).toMatchObject({ memories: 0 });
  expect(await upkeep.prune({ memories: true, dryRun: true })).toMatchObject({ memories: 2 });
  expect([await upkeep.prune({ memories: true }), await dept.memories()]).toMatchObject([{ memories: 2 }, []]);
});
