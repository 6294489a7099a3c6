import { Option } from "commander";
import { BREAKS } from "./breaks.mjs";
import { between, createCommand, runHarness } from "./command.mjs";
import { describe, describeTriggers } from "./report.mjs";
import { storm } from "./storm.mjs";

import { stormTriggers } from "./triggers/storm.mjs";

const PARTS = { modes: [storm, describe], triggers: [stormTriggers, describeTriggers] };

const command = createCommand("npm run faults --")
  .description("Runs every mode, and then triggers, under real faults, and judges from the mock servers' ledgers.")
  .option("--runs <count>", "jobs for each of the seven modes, on each store", between(10, 100_000), 1000)
  .option("--events <count>", "occurrences, and as many deliveries, on each store", between(20, 100_000), 1000)
  .addOption(new Option("--part <part>", "only this one (default: both)").choices(Object.keys(PARTS)))
  .addOption(new Option("--break <way>", "break a guarantee on purpose").choices(Object.keys(BREAKS)));

await runHarness(command, async ({ stores, seed, runs, events, cli, say, signal, ...flags }) => {
  const broken = BREAKS[flags.break];
  const only = broken ? (broken.part ?? "modes") : flags.part;
  const parts = only ? [only] : Object.keys(PARTS);
  const sizes = { modes: `${runs} jobs in each mode`, triggers: `${events} events of each kind` };
  const aim = broken ? ` With ${flags.break}, "${broken.fails}" must fail.` : "";
  say(`Seed ${seed}, ${parts.map((part) => sizes[part]).join(", ")}.${aim}`);
  const results = [];
  for (const [run, report] of parts.map((part) => PARTS[part])) {
    for (const store of stores) {
      results.push(await run({ store, seed, runs, events, cli, broken, signal }));
      say(report(results.at(-1)));
    }
  }
  return { seed, break: flags.break ?? null, stores: results };
});
