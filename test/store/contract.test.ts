import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { LeaseLost } from "../../src/journal/lease.ts";
import { dailyPool } from "../../src/journal/store.ts";
import { openStore } from "../../src/store/open.ts";
import { makeFolder } from "../rig/project.ts";
import { endLeases, usageIn } from "../rig/store.ts";
import { ANN, AT, BOB, encode, ODD, openTwo } from "../rig/two-stores.ts";

// It runs on SQLite in `npm test`, and on PostgreSQL in `npm run test:full`.

const asks = (id, more) => ({ type: "pending.opened", pending: { id, kind: "approval", arguments: { ODD }, ...more } });
const requests = (message, usd, callers) => {
  const reserved = { input_tokens: 100, output_tokens: 50 };
  return {
    type: "model.requested",
    message,
    member: "m",
    agent: "a",
    model: "lab/x/y",
    reserved,
    reserved_usd: usd,
    callers,
  };
};
const replies = (message, cost_usd) => ({
  type: "model.replied",
  message,
  usage: { input_tokens: 7, output_tokens: 3 },
  cost_usd,
});
const WAITING = { type: "run.waiting" };
const ENDED = { type: "run.ended", outcome: { status: "completed", degraded: true } };

test("events come back exactly and in order, whole or in pages, and any text is safe to look up", async () => {
  const { two, append, held } = await openTwo();
  const lease = await held("r", { vars: { ODD } });
  await append(lease, ...Array.from({ length: 150 }, (_, n) => ({ type: "task.told", text: `${ODD}${n}` })));

  const events = await two.read("r");
  expect(events.map(({ id }) => id)).toEqual(Array.from({ length: 151 }, (_, n) => n + 1));
  expect(events[150].text).toBe(`${ODD}149`);
  expect(await two.read("r", 2, 2)).toEqual(events.slice(2, 4));
  expect(await two.readPage("r", 0, 1e9)).toEqual({ events: events.slice(0, 100), hasMore: true });
  expect(await two.readPage("r", 5, 1)).toEqual({ events: [events[5]], hasMore: true });
  expect(await two.readPage("r", 149, 1e9)).toEqual({ events: events.slice(149), hasMore: false });
  expect(await two.readPage("r", 2 ** 50, 1e9)).toEqual({ events: [], hasMore: false });
  expect([await two.definition("h"), await two.context("r")]).toEqual([
    JSON.stringify(ODD),
    { name: "team", vars: { ODD } },
  ]);
  expect(
    await Promise.all([two.run(ODD), two.pending(ODD), two.file(ODD), two.runs({ limit: 9, names: [ODD] })]),
  ).toEqual([undefined, undefined, undefined, []]);
});

test("a NUL or half a character in a name neither fails a write nor makes it another name", async () => {
  const { two, append, held } = await openTwo();
  const lease = await held("r", { caller: `ann${ODD}`, subscribers: [{ kind: "a2a", id: ODD, settings: { ODD } }] });
  await append(lease, { ...requests(ODD, 1), model: `lab/${ODD}` }, replies(ODD, 0.5));

  expect(await usageIn(two)).toMatchObject([{ cost_usd: 0.5, estimated: false }]);
  expect(await two.subscriptions.list("r", "a2a")).toMatchObject([{ settings: { ODD } }]);
  expect(await two.runs({ limit: 9, caller: `ann${ODD}` })).toHaveLength(1);
  expect(await two.run("r\0 and more")).toBeUndefined();
});

test.each(["jdbc:postgresql://db/dept?password=dummy", "host=db password=dummy", " postgres://dept:dummy@db/dept"])(
  "the address %j is not taken for a file's name, nor shown",
  async (address) => {
    const dir = makeFolder();
    const { message } = await openStore(dir, address).catch((error) => error);
    expect([message.includes("has no store for"), message.includes("dummy"), readdirSync(dir)]).toEqual([
      true,
      false,
      [],
    ]);
  },
);

test("one owner wins a claim, and after a takeover the old one can change nothing", async () => {
  const { one, two, create, append, place } = await openTwo({ isEmpty: true });
  await create("r");
  const claims = await Promise.all([one.claim("r", ANN), two.claim("r", BOB)]);
  expect(claims.filter(Boolean)).toHaveLength(1);
  const [old, loser] = claims[0] ? [claims[0], BOB] : [claims[1], ANN];
  expect((await two.run("r")).owned).toBe(true);

  await endLeases(place);
  const lease = await two.claim("r", loser);
  const draw = { key: "k", amount: 1, pools: [{ pool: "p", limit: 9 }] };
  for (const attempt of [
    () => append(old, WAITING),
    () => one.release(old, false),
    () => one.draw(old, draw),
    () => one.refund(old, "k"),
    () => one.marks.withdraw(old, "r", "call"),
  ])
    await expect(attempt()).rejects.toBeInstanceOf(LeaseLost);
  await expect(two.append(lease, [encode(3, WAITING)])).rejects.toBeInstanceOf(LeaseLost);
  expect([
    await one.listHeldRuns(loser === BOB ? ANN : BOB),
    await two.listHeldRuns(loser),
    (await two.read("r")).length,
  ]).toEqual([[], ["r"], 1]);
});

test("a request key makes one run, a context keeps its team and vars, and its runs take turns", async () => {
  const { one, two, create, held } = await openTwo();
  const request = { key: "k", digest: "d" };
  const made = await Promise.all([create("a", { request }), create("b", { request, store: two })]);
  expect([made.filter(({ earlier }) => earlier).length, await one.countRuns({ digest: "d" })]).toEqual([1, 1]);
  expect(await two.runByKey("k")).toEqual(made.find(({ earlier }) => earlier).earlier);

  const first = await held("c", { context_id: "talk", vars: { x: "1", y: "2" } });
  await held("d", { context_id: "talk", vars: { y: "2", x: "1" } });
  await expect(create("e", { context_id: "talk", vars: { x: "2" } })).rejects.toThrow("other vars");
  await expect(create("f", { context_id: "talk", name: "other" })).rejects.toThrow('with "team"');
  expect([await two.findRunAhead("c"), await two.findRunAhead("d")]).toEqual([undefined, "c"]);
  await one.release(first, false);
  expect(await two.findRunAhead("d")).toBeUndefined();
});

test("the first decision wins, and no message is lost to a run that is about to wait", async () => {
  const { one, two, append, held } = await openTwo();
  const lease = await held("r", { caller: "alice" });
  await append(lease, asks("p1"), asks("p2", { kind: "question" }), asks("p3", { expires_at: "2001-01-01T00:00:00Z" }));
  const ids = async (query) => (await two.pendings(query)).map(({ id }) => id);
  const queries = [{}, { after: "p1" }, { limit: 1 }, { caller: "bob" }, { names: ["team"], run: "r" }];
  expect(await Promise.all(queries.map(ids))).toEqual([["p1", "p2"], ["p2"], ["p1"], [], ["p1", "p2"]]);
  expect(await two.countRuns({ hasQuestion: true })).toBe(1);

  const decided = await Promise.all([one, two].map((store) => store.decide("p1", { verdict: "approved", text: ODD })));
  expect(decided.map(({ accepted }) => accepted).sort()).toEqual([false, true]);
  expect(await two.decide("p3", { verdict: "approved" })).toMatchObject({ accepted: false, verdict: "expired" });
  await append(lease, WAITING);
  expect([await one.release(lease, true), (await two.run("r")).status]).toEqual([false, "working"]);
  expect((await one.inbox(ANN)).map(({ decision }) => decision)).toEqual([
    { verdict: "approved", text: ODD },
    { verdict: "expired" },
  ]);

  const closes = ["p1", "p3"].map((pending_id) => ({
    type: "pending.closed",
    pending_id,
    decision: { verdict: "denied" },
  }));
  await append(lease, ...closes, WAITING);
  expect([await one.release(lease, true), (await two.run("r")).status]).toEqual([true, "waiting"]);
  expect([await two.requestCancel("r"), await ids({}), (await two.run("r")).status]).toEqual([true, [], "working"]);
  await append(await one.claim("r", ANN), ENDED);
  expect([await one.inbox(ANN), await two.requestCancel("r"), await two.sendToTask("r", { id: "n" })]).toEqual([
    [],
    false,
    false,
  ]);
});

test("any text is safe in a write of several statements", async () => {
  const { one, two, append, held } = await openTwo();
  const texts = ["'; DELETE FROM dept.runs; --", "\\'; SELECT 1; --", "ends in \\", "$1 ? $$ dept.runs", "日本"];
  const lease = await held("r");
  for (const [place, text] of texts.entries()) {
    const mark = { ledger: text, topic: "write", place, digest: text, context: text, run: "r", call: text, note: text };
    expect([await one.marks.add(lease, mark), await one.marks.add(lease, mark)]).toEqual([true, false]);
    expect(await two.marks.list({ ledger: text, topic: "write", digest: text })).toStrictEqual([mark]);
    expect(await two.sendToTask("r", { id: text, task: "t", kind: "note", text })).toBe(true);
  }
  expect((await one.inbox(ANN)).map(({ id }) => id)).toEqual(texts);
  await append(lease, ...texts.map((mail) => ({ type: "task.noted", mail })));
  expect(await one.inbox(ANN)).toEqual([]);
});

test("a decision that finds its run ended, with the pending still open, wakes the run and is not lost", async () => {
  const { one, two, append, held } = await openTwo();
  await append(await held("r"), asks("p", { kind: "outcome_unknown" }), ENDED);
  expect(await two.decide("p", { verdict: "done" })).toMatchObject({ accepted: true });
  expect([(await one.run("r")).status, await one.inbox(ANN)]).toMatchObject(["working", [{ pending: "p" }]]);
});

test("draws that race never pass a cap, and a call's reservation becomes its cost", async () => {
  const { one, two, append, held } = await openTwo();
  const leases = await Promise.all(Array.from({ length: 12 }, (_, n) => held(`r${n}`)));
  const pools = [
    { pool: "free", limit: Number.POSITIVE_INFINITY },
    { pool: "capped", limit: 0.3 },
  ];
  const shorts = await Promise.all(
    leases.map((lease, n) => [one, two][n % 2].draw(lease, { key: "k", amount: 0.1, pools })),
  );
  expect(shorts.filter((short) => !short)).toHaveLength(3);
  expect(shorts.find(Boolean)).toEqual({ pool: "capped", limit: 0.3, used: expect.closeTo(0.3) });
  const winner = leases[shorts.indexOf(undefined)];
  expect(await one.draw(winner, { key: "k", amount: 0.1, pools })).toBeUndefined();
  await one.refund(winner, "k");
  await one.draw(winner, { key: "other", amount: 0.1, pools }, { dryRun: true });
  expect([await two.drawn("free"), await two.drawn("none")]).toEqual([0.2, 0]);

  const day = dailyPool(AT);
  await append(winner, requests("m1", 2, ["alice"]));
  expect([await two.drawn(day), await two.hasCallsInFlight(day)]).toEqual([2, true]);
  await append(winner, replies("m1", 0.5));
  expect([await two.drawn(day), await two.hasCallsInFlight(day), (await two.run(winner.run)).cost_usd]).toEqual([
    0.5,
    false,
    0.5,
  ]);
  const who = {
    day: "2030-01-02",
    name: "team",
    member: "m",
    agent: "a",
    caller: "alice",
    provider: "lab",
    model: "lab/x/y",
  };
  expect(await usageIn(two)).toEqual([
    { ...who, calls: 1, input_tokens: 7, output_tokens: 3, cost_usd: 0.5, assumed_usd: 0, estimated: false },
  ]);
  expect(await usageIn(two, "2030-01-03")).toEqual([]);
});

test("runs are listed newest first, by any filter, in pages", async () => {
  const { two, create, append, held } = await openTwo();
  await append(await held("a", { caller: "alice" }), ENDED);
  await create("b", { name: "other" });
  await append(await held("c"), { ...WAITING, at: AT - 1 });
  const ids = async (query) => (await two.runs({ limit: 9, ...query })).map(({ run_id }) => run_id).join("");
  const queries = [
    {},
    { limit: 1 },
    { before: "c" },
    { status: ["waiting", "completed"] },
    { degraded: true },
    { caller: "alice" },
    { names: ["other"] },
    { context: "c" },
    { byChange: true },
    { changedSince: AT },
  ];
  expect(await Promise.all(queries.map(ids))).toEqual(["cba", "c", "ba", "ca", "a", "a", "b", "c", "bac", "ba"]);
});

test("a fork's copied events are charged to nobody, and its family can be found", async () => {
  const { one, two, create } = await openTwo();
  await create("r");
  const start = encode(1, {
    type: "run.started",
    run_id: "f",
    context_id: "c",
    name: "team",
    vars: {},
    fork: { run: "r", family: "r" },
  });
  const { lease } = await one.create({
    start,
    pin: { hash: "h", json: "{}" },
    owner: ANN,
    copied: [encode(2, requests("m", 1))],
  });
  await one.append(lease, [encode(3, WAITING)]);
  expect([(await two.read("f")).map(({ id }) => id), await usageIn(two)]).toEqual([[1, 2, 3], []]);
  expect([await two.family("r"), (await two.forkedFrom("c")).run_id, await two.forkedFrom("r")]).toEqual([
    ["r", "f"],
    "r",
    undefined,
  ]);
});

test("files, tokens, sessions and grants are the same from every connection", async () => {
  const { one, two } = await openTwo();
  const [file, bytes] = [
    { id: "f", name: "é.bin", media_type: "a/b", size: 3, sha256: "s", owner: null },
    Uint8Array.of(0, 255, 92),
  ];
  await one.saveFile(file, bytes);
  await one.saveFile({ ...file, name: "second" }, Uint8Array.of(1));
  expect([await two.file("f"), await two.readFile("f")]).toStrictEqual([file, bytes]);

  const identity = { name: "agent:a", role: "caller", vars: { ODD }, requests_per_minute: null, max_daily_usd: 0.5 };
  const token = {
    id: "t",
    name: "agent:a",
    target: "b",
    created_at: "now",
    expires_at: null,
    revoked: false,
    from_cli: true,
    made_by: null,
  };
  await one.access.saveIdentity({ ...identity, max_daily_usd: 9 });
  await one.access.saveIdentity(identity);
  await expect(two.access.saveIdentity({ ...identity, role: "admin" })).rejects.toThrow("the role caller");
  await one.access.addToken(token, "hash");
  await one.access.grant({ caller: "agent:a", target: "b" });
  expect([await two.access.identities(), await two.access.token("hash"), await two.access.peerGrants()]).toEqual([
    [identity],
    token,
    [],
  ]);
  await one.access.expose({ name: "b", direct_replies: true });
  expect(await two.access.peerGrants()).toEqual([{ agent: "a", target: "b" }]);
  expect(await one.access.revoke({ caller: "agent:a", target: "b" })).toBe(true);
  expect([await two.access.grants({}), await two.access.tokens()]).toEqual([[], [{ ...token, revoked: true }]]);

  await one.access.openSession("live", "hash", Date.now() + 60_000);
  await one.access.openSession("old", "hash", 1);
  expect([await two.access.session("live"), await two.access.session("old")]).toEqual([{ token: "hash" }, undefined]);
  expect([await two.access.closeSessions("live"), await one.access.session("live")]).toEqual([1, undefined]);
});

test("a renewal that began before a sign-in was erased and made again stores nothing", async () => {
  const { one, two } = await openTwo();
  const key = { id: "k", agent: "a", slot: "crm" };
  await one.signIns.replace(key, "of the old account");
  const seen = await one.signIns.lock(key, ANN, 60_000);
  await two.signIns.remove("a");
  await two.signIns.replace(key, "of the new account");
  await one.signIns.update(seen, "renewed, of the old account", seen.revision + 1);

  expect((await two.signIns.get("k")).sealed).toBe("of the new account");
});
