import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { startCluster } from "../../test/full/postgres/cluster.mjs";
import { patchedCopy } from "../breaks.mjs";
import { Fleet } from "../fleet.mjs";
import { judge } from "../judge.mjs";
import { withMeans } from "../means.mjs";
import { groupByDeed, JUDGEMENTS } from "./judge.mjs";
import { startMail, startModel, startShop } from "./peers.mjs";
import { measure, planDeliveries, planSchedules } from "./plan.mjs";
import { HOOK_SECRET, writeProject, writeSchedules } from "./project.mjs";
import { startServers } from "./servers.mjs";

/** For the servers to read the schedules before the first occurrence. */
const LEAD_MS = 3000;
const DAY_MS = 86_400_000;
/** With no progress for four leases, what is missing is taken for lost. */
const STALL_MS = 40_000;
/** For what a server sent just before it was killed. */
const IN_TRANSIT_MS = 1000;
/** The smallest storms do not wait for the lease of a server on another machine. */
const LEAST_FAR_EVENTS = 100;
const STRUCK = ["kills", "both_down", "deliveries_sent_again", "mails_put_off"];

async function setUp(given, defer) {
  const { store, cli, broken, events, onError } = given;
  const folder = mkdtempSync(join(tmpdir(), "dept-faults-"));
  defer(() => rmSync(folder, { recursive: true, force: true }));
  const cluster = store === "postgres" ? await startCluster({ isSynced: true }) : undefined;
  defer(() => cluster?.stop());
  const peers = {};
  for (const [name, start] of Object.entries({ model: startModel, shop: startShop, mail: startMail })) {
    peers[name] = await start(given);
    defer(peers[name].close);
  }
  const dir = join(folder, "project");
  writeProject(dir, peers);
  const command = broken?.patches ? patchedCopy(cli, broken.patches, folder) : cli;
  const fleet = new Fleet({ cli: command, dir, store: cluster?.url, onError });
  defer(() => fleet.close());
  const servers = await startServers({ ...given, fleet, isFar: events >= LEAST_FAR_EVENTS });
  return { ...given, ...peers, dir, fleet, servers };
}

/** A schedule counts from when the store first has it. Resuming one stores it at once. */
async function storeSchedules({ dir, events, servers }, leadMs) {
  const start = Math.ceil((Date.now() + leadMs) / 1000) * 1000;
  const schedules = planSchedules(events, start);
  writeSchedules(dir, schedules);
  const store = async ({ slug }) => {
    for (const verb of ["pause", "resume"]) await servers.api("POST", `/triggers/${slug}/${verb}`);
  };
  await Promise.all(schedules.map(store));
  if (Date.now() >= start) throw new Error("The schedules were not stored in time.\nTry again on a quieter machine.");
  return { start, deeds: schedules.flatMap(({ deeds }) => deeds) };
}

/** A rehearsal, with schedules for tomorrow, shows how long this machine takes to store them. */
async function startSchedules(rig) {
  const began = performance.now();
  await storeSchedules(rig, DAY_MS);
  return storeSchedules(rig, LEAD_MS + 3 * (performance.now() - began));
}

/** Each try is signed anew, by the sender's own library. */
async function signDelivery({ deed, slug }) {
  const [body, now] = [JSON.stringify({ deed }), new Date()];
  const signed =
    slug === "github"
      ? { "x-hub-signature-256": await sign(HOOK_SECRET, body) }
      : {
          "webhook-id": deed,
          "webhook-timestamp": String(Math.floor(now / 1000)),
          "webhook-signature": new Webhook(HOOK_SECRET).sign(deed, now, body),
        };
  return { method: "POST", body, headers: { "content-type": "application/json", ...signed } };
}

/** Sends a copy to each server, and each again until it gets a 2xx. Gives the runs that the answers named, by deed. */
async function sendDeliveries({ servers, count, sleep }, deliveries, start) {
  const sendCopy = async (delivery, place) => {
    await sleep(Math.max(0, start + delivery.afterMs[place] - Date.now()));
    const onRetry = () => count("deliveries_sent_again");
    const { status, body } = await servers.send(
      place,
      `/hooks/${delivery.slug}`,
      () => signDelivery(delivery),
      onRetry,
    );
    if (status >= 300) throw new Error(`${delivery.deed} was answered ${status}: ${body.detail}`);
    return body.run_id;
  };
  const sendBoth = async (delivery) => [delivery.deed, await Promise.all([0, 1].map((to) => sendCopy(delivery, to)))];
  return new Map(await Promise.all(deliveries.map(sendBoth)));
}

/** Decides a pending only once a mail has named it, and settles an unknown outcome by looking at the shop. */
function createPerson({ servers, mail, shop, count }) {
  const [pendings, decided] = [new Map(), new Set()];
  async function decide({ id, kind, arguments: { deed }, seenAt }) {
    const isUnknown = kind === "outcome_unknown";
    if (decided.has(id) || !mail.notified.has(id) || (isUnknown && performance.now() - seenAt < IN_TRANSIT_MS)) return;
    decided.add(id);
    count(isUnknown ? "unknown_outcomes" : "approvals");
    const body = isUnknown ? { outcome: shop.commits.has(deed) ? "done" : "retry" } : {};
    await servers.api("POST", `/pendings/${id}/${isUnknown ? "resolve" : "approve"}`, body);
  }
  async function look() {
    const { pending } = await servers.api("GET", "/pendings?limit=1000");
    for (const one of pending) if (!pendings.has(one.id)) pendings.set(one.id, { ...one, seenAt: performance.now() });
    await Promise.all(pending.map(({ id }) => decide(pendings.get(id))));
  }
  return { pendings, look };
}

async function listRuns({ api }) {
  const all = [];
  for (let before = ""; before !== null; ) {
    const { runs, next } = await api("GET", `/runs?limit=200${before && `&before=${before}`}`);
    all.push(...runs);
    before = next;
  }
  return all;
}

/** Gives the runs, once each deed has one and all have completed, or nothing has moved for long. */
async function waitForRuns({ servers, mail, sleep }, person, deeds, isStorming) {
  let last = { state: "", at: performance.now() };
  for (; ; await sleep(250)) {
    await person.look();
    if (isStorming()) continue;
    const runs = await listRuns(servers);
    const completed = runs.filter(({ status }) => status === "completed").length;
    const byDeed = groupByDeed(runs);
    if (completed === runs.length && deeds.every((deed) => byDeed.has(deed))) return runs;
    const state = [runs.length, completed, mail.notified.size].join();
    if (state !== last.state) last = { state, at: performance.now() };
    else if (performance.now() - last.at > STALL_MS) return runs;
  }
}

async function weather(rig, tally) {
  const { store, events, servers, shop, mail, fleet, chance, sleep, onError } = rig;
  const began = performance.now();
  const { secs } = measure(events);
  const { start, deeds: occurrences } = await startSchedules(rig);
  const deliveries = planDeliveries(events, chance);
  const deeds = [...occurrences, ...deliveries.map(({ deed }) => deed)];
  const person = createPerson(rig);
  let answers;
  const lastOccurrence = sleep(start + secs * 1000 - Date.now());
  Promise.all([sendDeliveries(rig, deliveries, start), servers.killAtRandom(start, secs), lastOccurrence]).then(
    ([sent]) => {
      answers = sent;
    },
    onError,
  );
  const runs = await waitForRuns(rig, person, deeds, () => answers === undefined);

  const ledgers = { answers, pendings: person.pendings, commits: shop.commits, notified: mail.notified };
  const judgements = judge({ ...ledgers, deeds, chance, runsByDeed: groupByDeed(runs) }, JUDGEMENTS);
  const counts = (names) => Object.fromEntries(names.map((name) => [name, tally.get(name) ?? 0]));
  const never_happened = [...STRUCK, "approvals"].filter((name) => !tally.has(name));
  return {
    part: "triggers",
    store,
    passed: never_happened.length === 0 && Object.values(judgements).every(({ breaches }) => breaches === 0),
    occurrences: occurrences.length,
    deliveries: deliveries.length,
    runs: runs.length,
    secs: Math.round((performance.now() - began) / 1000),
    judgements,
    struck: counts(STRUCK),
    pendings: {
      ...counts(["approvals", "unknown_outcomes", "mails"]),
      notified: mail.notified.size,
      notified_again: [...mail.notified.values()].filter((mails) => mails > 1).length,
    },
    never_happened,
    logged_errors: Object.fromEntries(fleet.errors),
  };
}

/** Schedules and webhooks on one store, while its two servers are killed. */
export function stormTriggers({ seed, signal, ...given }) {
  return withMeans(seed, signal, async (means, defer, tally) =>
    weather(await setUp({ ...given, ...means }, defer), tally),
  );
}
