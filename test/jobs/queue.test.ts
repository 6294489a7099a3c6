import { expect, test } from "vitest";
import { ORPHANS } from "../../src/jobs/queue.ts";
import { until } from "../rig/server.ts";
import { changeStore, endLeases } from "../rig/store.ts";
import { ANN, BOB, ODD, openTwo } from "../rig/two-stores.ts";

// It runs on SQLite's table in `npm test`, and on pg-boss in `npm run test:full`.

const WAITING = { type: "run.waiting" };
const ENDED = { type: "run.ended", outcome: { status: "completed" } };
const asks = (id, expires_at) => ({ type: "pending.opened", pending: { id, kind: "approval", expires_at } });

const subjects = (jobs) => jobs.map(({ subject }) => subject);
const take = async (store, queue = "run", skipped = []) => subjects(await store.jobs.take(queue, 9, skipped));

/** Ends every wait for a timer or a retry. */
const skipWaits = (place) =>
  changeStore(place, { sqlite: "UPDATE jobs SET due_at = 0", postgres: "UPDATE job SET start_after = 'epoch'" });

test("a context's runs are taken oldest first, one at a time, by one process", async () => {
  const { one, two, create, append } = await openTwo();
  for (const run of ["a1", "a2", "b1", "a3"]) await create(run, { context_id: run[0] });
  const taken = await Promise.all([take(one), take(two)]);
  expect(taken.flat().sort()).toEqual(["a1", "b1"]);
  expect(await take(two)).toEqual([]);

  for (const [run, next] of [
    ["a1", ["a2"]],
    ["a2", ["a3"]],
    ["a3", []],
  ]) {
    const lease = await one.claim(run, ANN);
    await append(lease, ENDED);
    expect(await take(two)).toEqual([]);
    await one.release(lease, false);
    expect(await take(two)).toEqual(next);
  }
});

test("a run that starts at once has no job, and gets one in its own place when it is left", async () => {
  const { one, two, create, held } = await openTwo();
  const lease = await held("first", { context_id: "talk" });
  expect(await take(two)).toEqual([]);
  await create("second", { context_id: "talk" });
  await one.release(lease, false);
  expect(await take(two)).toEqual(["first"]);
});

test("a job's group is its caller, or the obstacle that it met, and a process can skip groups", async () => {
  const { one, create, held } = await openTwo();
  await create("noisy", { caller: "noisy" });
  await create("quiet", { caller: "quiet" });
  await create("own");
  await one.release(await held("stuck", { caller: "quiet" }), false, "!no key");
  expect(await take(one, "run", ["noisy", "", "!no key"])).toEqual(["quiet"]);
  const groups = (await one.jobs.take("run", 9, [])).map(({ group }) => group);
  expect(groups.sort()).toEqual(["", "!no key", "noisy"]);
});

test("a message to a waiting run enqueues it, after its sender has had the time to claim it", async () => {
  const { one, two, append, held, place } = await openTwo();
  const lease = await held("r");
  await append(lease, asks("p"), WAITING);
  await one.release(lease, true);
  await skipWaits(place);
  expect(await take(two)).toEqual([]);
  await one.decide("p", { verdict: "approved" });
  expect(await until(async () => (await take(two))[0])).toBe("r");
});

test("a dead owner's runs are enqueued again, and its jobs and leases count for nothing", async () => {
  const { one, two, create, append, place } = await openTwo();
  await create("r");
  const [job] = await one.jobs.take("run", 9, []);
  const lease = await one.claim("r", ANN);
  expect(await two.freeRuns([ANN.id])).toBe(0);
  await endLeases(place);
  expect(await two.freeRuns(await two.listDeadOwners())).toBe(1);
  await one.jobs.complete("run", job);
  await expect(append(lease, WAITING)).rejects.toThrow("taken over");
  expect(await two.jobs.take("run", 9, [])).toMatchObject([{ subject: "r", group: ORPHANS }]);
  expect((await two.claim("r", BOB)).crashes).toBe(1);
});

test("a job whose holder falls silent comes back, and its late word changes nothing", async () => {
  const { one, two, create, place } = await openTwo();
  await create("r");
  const [job] = await one.jobs.take("run", 9, []);
  const lapse = () =>
    changeStore(place, { sqlite: "UPDATE jobs SET due_at = 1", postgres: "UPDATE job SET heartbeat_on = 'epoch'" });
  await lapse();
  await until(async () => (await two.jobs.listDue(["expiry", "run"])).includes("run"));
  const [again] = await two.jobs.take("run", 9, []);
  expect(again).toMatchObject({ subject: "r", retries: 1 });
  await one.jobs.complete("run", job);
  await two.jobs.retry("run", again);
  await skipWaits(place);
  expect(await take(one)).toEqual(["r"]);
});

test("a failing job holds up its context until its retries are spent, and is then a dead letter", async () => {
  const { one, create, place } = await openTwo();
  for (const run of ["bad", "next"]) await create(run, { context_id: "talk" });
  await one.jobs.retry("run", (await one.jobs.take("run", 9, []))[0], 20_000);
  expect(await take(one)).toEqual([]);
  const dead = [];
  let tries = 1;
  while (dead.length === 0) {
    await skipWaits(place);
    const [job] = await one.jobs.take("run", 1, []);
    if (job?.subject === "bad") await one.jobs.retry("run", job).then(() => tries++);
    else await one.jobs.settleDeadLetters("run", async (run) => void dead.push(run));
  }
  expect([dead, tries]).toEqual([["bad"], 21]);
  await skipWaits(place);
  expect(await take(one)).toEqual(["next"]);
});

test("an expiry is a timer, which a decision removes", async () => {
  const { one, two, append, held, place } = await openTwo();
  const later = "2999-01-01T00:00:00Z";
  await append(
    await held("r"),
    asks("past", "2001-01-01T00:00:00Z"),
    asks("open", later),
    asks("decided", later),
    asks("none"),
  );
  const [due, ...others] = await two.jobs.take("expiry", 9, []);
  expect([due.subject, others]).toEqual(["past", []]);
  await two.jobs.complete("expiry", due);
  await one.decide("decided", { verdict: "denied" });
  await skipWaits(place);
  expect(await take(two, "expiry")).toEqual(["open"]);
});

test("a notification falls due with its event, and the next one when it has been delivered", async () => {
  const { one, two, append, held, place } = await openTwo();
  const subscriber = { kind: "webhook", id: "w 1", settings: { ODD } };
  const lease = await held("r", { subscribers: [subscriber] });
  expect(await take(two, "webhook")).toEqual([]);
  await append(lease, WAITING);
  const [first, ...others] = (await Promise.all([take(one, "webhook"), take(two, "webhook")])).flat();
  const due = await two.subscriptions.findDue("webhook", first);
  expect([due, others]).toEqual([{ run: "r", ...subscriber, delivered: 1 }, []]);
  await append(lease, ENDED);
  expect(await take(two, "webhook")).toEqual([]);

  await two.subscriptions.markDelivered(due, 2);
  expect(await two.subscriptions.findDue("webhook", first)).toBeUndefined();
  const [second] = await one.jobs.take("webhook", 9, []);
  expect(await one.subscriptions.findDue("webhook", second.subject)).toMatchObject({ delivered: 2 });
  await one.jobs.retry("webhook", second);
  await two.subscriptions.add("r", { kind: "a2a", id: "p", settings: {} });
  await two.subscriptions.remove("r", "webhook", "w 1");
  await skipWaits(place);
  expect([await take(one, "webhook"), await take(one, "a2a")]).toEqual([[], []]);
  expect(await one.subscriptions.list("r", "a2a")).toMatchObject([{ delivered: 3 }]);
});
