import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startCluster } from "../test/full/postgres/cluster.mjs";
import { patchedCopy } from "./breaks.mjs";
import { clientOf } from "./client.mjs";
import { Fleet } from "./fleet.mjs";
import { planJobs } from "./jobs.mjs";
import { capsMet, countLies, judge } from "./judge.mjs";
import { collectRuns, loadOn } from "./load.mjs";
import { withMeans } from "./means.mjs";
import { startModel } from "./model.mjs";
import { personAt } from "./person.mjs";
import { writeProject } from "./project.mjs";
import { ANSWERS, startShop } from "./shop.mjs";
import { startStrikes } from "./strikes.mjs";
import { Takeovers } from "./takeovers.mjs";

const DAY_MS = 86_400_000;
/** For each worker, whether it passes for another machine's. */
const WORKERS = [false, false, true];
const FAULTS = ["kills", "freezes", "late_writes", "model_429", "model_500", "model_cut"];
const DECISIONS = ["approved", "denied", "resolved_done", "resolved_retry", "resolved_failed"];

const today = () => Math.floor(Date.now() / DAY_MS);

/** Starts everything, and hands `defer` the undoing of each part as soon as it exists. */
async function setUp(given, defer) {
  const { store, cli, broken, plan, onError } = given;
  const folder = mkdtempSync(join(tmpdir(), "dept-faults-"));
  defer(() => rmSync(folder, { recursive: true, force: true }));
  const cluster = store === "postgres" ? await startCluster({ isSynced: true }) : undefined;
  defer(() => cluster?.stop());
  // A small storm needs a larger share to meet each fault.
  const model = await startModel({ ...given, isTame: broken?.isTame, faultRate: plan.jobs.length < 700 ? 0.09 : 0.03 });
  defer(model.close);
  const shop = await startShop(given);
  defer(shop.close);
  const dir = join(folder, "project");
  writeProject(dir, { model, shop, plan });

  const command = broken?.patches ? patchedCopy(cli, broken.patches, folder) : cli;
  const fleet = new Fleet({ cli: command, dir, store: cluster?.url, onError });
  defer(() => fleet.close());
  const [server] = await Promise.all([fleet.startServer(), ...WORKERS.map((away) => fleet.startWorker(away))]);
  const client = clientOf(server, given.sleep);
  defer(client.close);
  return { ...given, cluster, model, shop, fleet, client, takeovers: new Takeovers(fleet) };
}

async function weather(rig, defer, tally) {
  const { store, plan, model, shop, fleet, client, takeovers, broken } = rig;
  const [began, firstDay] = [performance.now(), today()];
  const person = personAt({ ...rig, isHasty: broken?.isHasty });
  const load = await loadOn({ ...rig, person });
  const strikes = startStrikes({ ...rig, onStruck: load.onStruck });
  // A database that is being started must be up before it can be stopped.
  defer(() => Promise.all([fleet.close(), strikes.settled()]));
  await load.run(strikes);

  const strays = await collectRuns(client, plan.jobs);
  const ledgers = { person: person.ledger, model: model.ledger, shop: shop.ledger };
  const record = { ...ledgers, plan, strays, troubled: shop.troubled, days: today() - firstDay + 1 };
  const counts = (names) => Object.fromEntries(names.map((name) => [name, tally.get(name) ?? 0]));
  const struck = counts(store === "postgres" ? [...FAULTS, "database_crashes"] : FAULTS);
  const [decisions, caps_met, judgements] = [counts(DECISIONS), capsMet(record), judge(record)];
  const answers = counts(Object.keys(ANSWERS).map((name) => `shop_${name}`));
  const needed = { ...struck, ...answers, ...counts(["approved", "denied", "resolved_done"]), ...caps_met };
  // A new day brings new allowances, which the jobs may not use up.
  const isExcused = (name) => record.days > 1 && /daily|per_day/.test(name);
  const never_happened = Object.keys(needed).filter((name) => needed[name] === 0 && !isExcused(name));
  return {
    part: "modes",
    store,
    passed: never_happened.length === 0 && Object.values(judgements).every(({ breaches }) => breaches === 0),
    jobs: plan.jobs.length,
    hostile_jobs: plan.jobs.filter(({ move }) => move).length,
    runs: plan.jobs.flatMap(({ runs }) => runs).length,
    secs: Math.round((performance.now() - began) / 1000),
    model_requests: model.requests,
    tool_requests: shop.requests,
    judgements,
    struck,
    answers,
    lies: countLies(record),
    decisions,
    caps_met,
    never_happened,
    takeovers: takeovers.summary(),
    ...counts(["freezes_with_no_takeover"]),
    logged_errors: Object.fromEntries(fleet.errors),
  };
}

/** All the runs and faults on one store. However it ends, it leaves no process and no file. */
export function storm({ seed, runs, signal, ...given }) {
  return withMeans(seed, signal, async (means, defer, tally) => {
    const rig = await setUp({ ...given, ...means, plan: planJobs(runs, means.chance) }, defer);
    return weather(rig, defer, tally);
  });
}
