import { join } from "node:path";
import { expect, test } from "vitest";
import { excerptRequest } from "../../src/store/search/preview.ts";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { gate, never, until } from "../rig/server.ts";
import { changeStore, contentsOf, newStoreAddress } from "../rig/store.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { upkeepOf } from "../store/upkeep-rig.ts";

const finish = async (dept, input, options?, name = "desk") => (await dept.run(name, input, options)).result();
const findIn = (dept) => async (search, more?) => (await dept.runs({ search, ...more })).map(({ run_id }) => run_id);

test("UI1: a run is found by what people type of its request, answer, vars and ids, and no text is syntax", async () => {
  const rig = await setUp({
    replies: { desk: ({ brief }) => (/Zoë/.test(brief) ? "The parcel is in Kraków" : "Noted") },
  });
  const dept = await rig.open();
  const requests = {
    zoe: ["Zoë Müller asks about order #1042", { vars: { customer: "cus_123" }, context: "ticket-77" }],
    other: ["Zoey of 123 Main St, a customer, ordered 10425", { vars: { customer: "cus_1234" } }],
    mail: ["Anne Marie <ann@example.com> wants ORD-2077 back"],
    alike: ["Ann wrote from bob@example.com and anna@example.com, ord 2077"],
    cjk: ["東京都の田中さんから返品の依頼, O’Neil, A-1002, B7731"],
    json: [{ subject: "İSTANBUL Straße", items: [{ sku: 99817 }] }],
    quoted: ['Read this: {"body":"Hi\\nOkonkwo"}'],
    syntax: ['Say "NEAR(a b)" AND NOT c* | !d & e:* \\ \'; --\u0000'],
  };
  const runs = {};
  for (const [name, [input, options]] of Object.entries(requests)) runs[name] = await finish(dept, input, options);
  const nameOf = (id) => Object.keys(runs).find((name) => runs[name].run_id === id);
  const expected = {
    "ZOE muller": ["zoe"],
    Mueller: ["zoe"],
    zoë: ["other", "zoe"],
    mül: ["zoe"],
    "#1042": ["zoe"],
    "104": ["other", "zoe"],
    cus_123: ["zoe"],
    cus_12: ["other", "zoe"],
    "customer=cus_1234": ["other"],
    "ticket-77": ["zoe"],
    "krakow cus_123 1042": ["zoe"],
    "krakow 10425": [],
    "Ann@Example.com": ["mail"],
    "ord-2077": ["mail"],
    "Anne-Marie": ["mail"],
    田中: ["cjk"],
    "oneil A1002 b-7731": ["cjk"],
    "O'Neil a-1002": ["cjk"],
    東京都: ["cjk"],
    品: ["cjk"],
    京田: [],
    "istanbul STRASSE 99817": ["json"],
    okonkwo: ["quoted"],
    '"NEAR(a b)" AND NOT c* | !d & e:* \\ \'; --\u0000': ["syntax"],
    "muller OR okonkwo": [],
    "muller NOT krakow": [],
    '"': [],
    "* 🙂": [],
    run: [],
    [runs.cjk.run_id]: ["cjk"],
    [runs.cjk.run_id.slice(0, 11)]: ["cjk"],
    [runs.cjk.run_id.slice(4, 12)]: ["cjk"],
    [runs.json.context_id]: ["json"],
  };
  const find = findIn(dept);
  const findEach = async () => {
    const found = {};
    for (const search of Object.keys(expected)) found[search] = (await find(search)).map(nameOf);
    return found;
  };
  expect(await findEach()).toEqual(expected);
  expect(await find("  ")).toHaveLength(8);
  // PostgreSQL reads the newest runs itself, and leaves only those behind them to its index.
  await changeStore(
    rig,
    `INSERT INTO runs (id, context, name, status, started_at)
     WITH RECURSIVE later (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM later WHERE n < 500)
     SELECT 'later' || n, 'later' || n, 'desk', 'completed', 0 FROM later`,
  );
  expect(await findEach()).toEqual(expected);
  // The page after the last whole match does not go on with looser ones.
  expect(await find("cus_1234", { before: runs.other.run_id })).toEqual([]);
  expect(await find("2077", { before: runs.alike.run_id })).toEqual([runs.mail.run_id]);
  const later = await finish(dept, "Order 104");
  expect([await find("104"), await find("104", { before: later.run_id })]).toEqual([[later.run_id], []]);
  await expect(find("a".repeat(501))).rejects.toThrow("at most 500 characters");
});

test("a search finds a run that is queued, at work or waiting, and what it adds later, and so does one of a fork", async () => {
  const reply = gate();
  const rig = await setUp({
    agents: ({ tool }) => ({ desk: { tools: [tool("look", READ_ONLY), tool("refund", GATED)] } }),
    replies: { desk: [call("look", { amount: 7001 }), () => reply, "Settled as agreed"] },
  });
  const dept = await rig.open();
  const find = findIn(dept);
  const { id } = await dept.run("desk", "A broken kettle", { async: true });
  expect(await dept.runs({ search: "kettle" })).toMatchObject([
    { run_id: id, queued: true, request: "A broken kettle" },
  ]);
  const run = await dept.resume(id);
  await until(() => rig.model.requests.length === 2);
  expect([await find("kettle 7001"), await find("7002")]).toEqual([[id], []]);
  expect((await dept.runs())[0].queued).toBeUndefined();
  reply.open(call("refund", { amount: 7002 }));
  const { pending } = await run.result();
  expect([await find("7001 7002"), await find("settled")]).toEqual([[id], []]);
  await (await dept.approve(pending[0].id)).result();
  expect(await find("kettle 7002 settled")).toEqual([id]);
  const fork = await dept.fork(id, "desk");
  await fork.result();
  expect(await find("kettle")).toEqual([fork.id, id]);
});

test("a run that was indexed while it waited is found by what it does after a decision", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ desk: { tools: [tool("look", READ_ONLY), tool("refund", GATED)] } }),
    replies: { desk: [call("refund", { amount: 7001 }), call("look", { amount: 7002 }), () => never] },
  });
  const dept = await rig.open();
  const { run_id, pending } = await finish(dept, "Kettle");
  expect(await findIn(dept)("7001")).toEqual([run_id]);
  const run = await dept.approve(pending[0].id);
  await until(() => rig.model.requests.length === 3);
  const found = await findIn(dept)("7002");
  await run.cancel();
  expect(found).toEqual([run_id]);
});

test("a caller finds only its own runs, and only by what it is shown", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({
      desk: { tools: [tool("look", READ_ONLY)], guardrails: { output: { deny: ["zircon"] } } },
    }),
    replies: {
      desk: [call("look", { amount: 7001 }), ({ brief }) => (/tell/.test(brief) ? "It is zircon" : "Shipped")],
    },
  });
  const server = await startServer(rig);
  const alice = await server.admit("desk", "alice", { vars: { tier: "risky" } });
  const bob = await server.admit("desk", "bob");
  const start = async (token, input, more?) =>
    (await server.api("POST", "/runs?wait=true", { token, body: { name: "desk", input, ...more } })).body.run_id;
  const own = await start(alice, "My kettle", { context: "ticket-77", vars: { customer: "cus_1" } });
  const blocked = await start(alice, "Do tell");
  const [bobs, operators] = [await start(bob, "Kettle and toaster"), await start(undefined, "Kettle")];
  const list = async (query, token?) =>
    (await server.api("GET", `/runs?${new URLSearchParams(query)}`, { token })).body.runs;
  const find = async (query, token?) => (await list(query, token)).map(({ run_id }) => run_id);

  for (const search of ["kettle", "shipped", "ticket-77", "cus_1", own])
    expect(await find({ search }, alice), search).toEqual([own]);
  for (const search of ["toaster", bobs, "7001", "_7001", "700", "risky", "tier", "zircon", "alice/desk/ticket-77"]) {
    expect(await find({ search }, alice), search).toEqual([]);
  }
  expect(await find({ search: "kettle", caller: "bob" }, alice)).toEqual([own]);
  expect(await find({ caller: "operator" }, alice)).toEqual([]);
  const [row] = await list({ search: "kettle" }, alice);
  expect([row.request, row.vars, row.context_id]).toEqual(["My kettle", { customer: "cus_1" }, "ticket-77"]);

  expect(await find({ search: "risky 7001" })).toEqual([blocked, own]);
  for (const search of ["ticket-77", "alice/desk/ticket-77"]) expect(await find({ search }), search).toEqual([own]);
  expect(await find({ search: "kettle", caller: "operator" })).toEqual([operators]);
  expect((await list({ search: own }))[0].vars).toEqual({ customer: "cus_1", tier: "risky" });
  expect((await server.api("GET", "/run-callers")).body).toEqual({ callers: ["alice", "bob"] });
});

test("no secret, redacted text or memory is indexed", async () => {
  const rig = await setUp({
    env: { SHOP_KEY: "sk-quartzite-0123456789" },
    agents: ({ tool, host }) => ({
      desk: {
        memory: { per: ["customer"] },
        guardrails: { input: { redact_pii: true } },
        credential_slots: [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: [host] }],
        tools: [tool("look", { ...READ_ONLY, action: { auth_ref: "shop" } })],
      },
    }),
    team: pipeline(["desk", "last"], { require_approval: ["remember"] }),
    replies: { desk: [call("remember", { text: "Allergic to walnuts" }), "Noted"], last: "Noted" },
  });
  const dept = await rig.open();
  const { run_id, pending } = await finish(
    dept,
    "Kettle, sk-quartzite-0123456789, ingrid@fjord.example",
    { vars: { customer: "7" } },
    "team",
  );
  expect(pending[0].arguments).toEqual({ text: "Allergic to walnuts" });
  await (await dept.approve(pending[0].id)).result();
  const find = findIn(dept);
  expect(await find("kettle noted")).toEqual([run_id]);
  for (const search of ["quartzite", "ingrid", "walnuts"]) expect(await find(search), search).toEqual([]);
});

test("what is indexed of a run is bounded, and a long request or call leaves room for the other parts", async () => {
  const words = (stem, count) => Array.from({ length: count }, (_, index) => `${stem}${index}x`).join(" ");
  const rig = await setUp({
    agents: ({ tool }) => ({ desk: { tools: [tool("look", READ_ONLY)] } }),
    replies: { desk: [call("look", { note: words("c", 3000) }), call("look", { note: "walnut" }), "Shipped"] },
  });
  const dept = await rig.open();
  const { run_id } = await finish(dept, `${"y".repeat(3000)} ${words("r", 8000)}`);
  const find = findIn(dept);
  expect(await find(`${"y".repeat(400)} r4000x c500x walnut shipped`)).toEqual([run_id]);
  expect([await find("r7999x"), await find("c2999x")]).toEqual([[], []]);
});

test("no request can keep the other runs from being listed or found", async () => {
  const dept = await (await setUp({ replies: { desk: "Noted" } })).open();
  const odd = [
    `Deep\n\n<input>\n${"[".repeat(30_000)}${"]".repeat(30_000)}\n</input>`,
    `a${"\u0f71\u0f72".repeat(50_000)}`,
    "𠀀é".repeat(50_000),
    // These letters unfold into spaces.
    "ä\ufe70\ufe70 ö\ufdfa",
    "\ud800 \u0000 ' \\u0000 \\",
    {},
  ];
  for (const input of odd) await dept.run("desk", input, { async: true, vars: { "\u0000": "\ud800" } });
  const { run_id } = await finish(dept, "Kettle");
  expect(await dept.runs()).toHaveLength(odd.length + 1);
  expect(await findIn(dept)("kettle")).toEqual([run_id]);
  expect(await dept.runs()).toHaveLength(odd.length + 1);
});

test("a long name over a long list keeps nobody from the runs or the inbox", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ desk: { tools: [tool("refund", GATED)] } }),
    replies: { desk: call("refund") },
  });
  const server = await startServer(rig);
  const token = await server.admit("desk", "alice");
  const body = { name: "desk", input: { ["k".repeat(40_000)]: Array(15_000).fill(1) } };
  expect((await server.api("POST", "/runs?wait=true", { token, body })).body.status).toBe("waiting");
  const paths = ["/runs", "/runs?search=kkk", "/pendings"];
  const statuses = [];
  for (const path of paths) statuses.push((await server.api("GET", path)).status);
  expect(statuses).toEqual([200, 200, 200]);
});

test("an import is indexed, with its trials hidden, and a pruned run leaves the index and the store", async () => {
  const rig = await setUp({
    replies: { desk: "Noted" },
    files: { "cases.jsonl": '{"input":"Trial of Xylophones","expect":{"contains":"Noted"}}\n' },
  });
  const dept = await rig.open();
  const { run_id } = await finish(dept, "Xylography");
  expect(await rig.cli("eval", "desk", join(rig.dir, "cases.jsonl"))).toMatchObject({ code: 0 });
  const [file, store] = [join(rig.dir, "copy.jsonl"), (await newStoreAddress()) ?? "other.db"];
  const here = await upkeepOf(rig);
  await here.exportTo(file, true);
  await (await upkeepOf(rig, store)).importFrom(file);
  for (const one of [dept, await rig.open({ store })]) {
    expect((await one.runs()).map(({ request }) => request)).toEqual(["Xylography"]);
    expect(await findIn(one)("xylo")).toEqual([run_id]);
    const [trial] = await one.runs({ search: "xylo", trials: true });
    expect(trial).toMatchObject({ request: "Trial of Xylophones", trial: expect.stringMatching(/^eval/) });
    expect(await one.runs({ context: trial.context_id })).toEqual([trial]);
  }

  const isStored = async () => /ylograph/.test(await contentsOf(rig));
  expect(await isStored()).toBe(true);
  await here.prune({ compact: true });
  expect(await isStored()).toBe(false);
  await finish(dept, "It may get the number of a pruned run");
  expect(await findIn(dept)("xylo", { trials: true })).toEqual([]);
});

test("dates include both ends, and the terminal shows the request and whose it is as text", async () => {
  const rig = await setUp({ replies: { desk: "Noted" } });
  const dept = await rig.open();
  const old = await finish(dept, "Kettle \u001b[2J\u202e one", { vars: { customer: "cus_1" } });
  const recent = await finish(dept, "Kettle two");
  await changeStore(
    rig,
    `UPDATE runs SET started_at = ${Date.parse("2026-03-01T23:59:59.999Z")} WHERE id = '${old.run_id}'`,
  );
  const find = findIn(dept);
  expect(await find("kettle", { since: "2026-03-01", until: "2026-03-01" })).toEqual([old.run_id]);
  expect(await find(undefined, { since: "2026-03-02" })).toEqual([recent.run_id]);
  expect(await find(undefined, { until: new Date("2026-03-02T00:59:59+01:00") })).toEqual([]);
  for (const since of ["2026-02-30", "yesterday", "2026-03-01T10:00", new Date(Number.NaN)]) {
    await expect(find("kettle", { since })).rejects.toThrow("`since` is not a day or a time");
  }
  const { stdout } = await rig.cli("runs", "--search", "KETTLE", "--until", "2026-03-01", "--caller", "operator");
  expect(stdout.trim().split("\n").slice(1)).toEqual([
    expect.stringMatching(/^run_\w+ .* operator customer=cus_1 +Kettle \\u001b\[2J\\u202e one$/),
  ]);
});

test.each([
  ["<conversation_so_far>\n<message>\nHi\n</message>\n</conversation_so_far>\n\nAnd my\nrefund?", "And my refund?"],
  ['Triage this.\n\n<input>\n{"issue":{"title":"It crashes"}}\n</input>', "Triage this. title: It crashes"],
  [{ order: 7, tags: ["a", null] }, "order: 7, tags: a"],
  [{ url: "x".repeat(300), body: "Where is my order" }, expect.stringMatching(/^body: Where is my order, url: x+…$/)],
])("a row shows what is particular to a request: %j", (input, excerpt) => {
  expect(excerptRequest(input)).toEqual(excerpt);
});
