import { shuffled } from "./chance.mjs";
import { MODES } from "./modes.mjs";

export const OUTPUT_TOKENS = 1000;
/** Of the one model that has a price, so that a full reply costs $0.10. The other is free. */
export const USD_PER_TOKEN = 1e-4;
export const MAX_PAID = 100;
const CREDIT = 10;

const looks = (count) => Array.from({ length: count }, () => [{ tool: "look" }]);
const [send, upsert, refund] = [{ tool: "send" }, { tool: "upsert" }, { tool: "refund", amount: 40 }];
const pay = { tool: "pay", amount: 0.6 * MAX_PAID };

/** What "second" calls, by turn. The shares add up to 20, which has no factor in common with the number of modes. */
const KINDS = [
  { share: 7, turns: [[send]] },
  { share: 3, turns: [[upsert]] },
  { share: 2, turns: [[refund]] },
  { share: 2, turns: [[send, upsert, refund]] },
  { share: 2, turns: [[pay, pay]] },
  { share: 2, turns: [[{ tool: "credit", amount: CREDIT }]] },
  { share: 1, turns: looks(4), budget: 0.35, allowedUsd: 0.3 },
  { share: 1, turns: looks(8), budget: 5, allowedUsd: 0.4 },
];

/**
 * A job is what one run is to do, and a deed is one of its calls. The day's caps are set below what the jobs ask for,
 * so that the later ones meet them.
 */
export function planJobs(runsPerMode, chance) {
  const modes = Object.keys(MODES);
  const slots = KINDS.flatMap((kind) => Array(kind.share).fill(kind));
  const kinds = shuffled(slots, chance, "kinds");
  const jobs = Array.from({ length: runsPerMode * modes.length }, (_, index) => {
    const { turns, budget, allowedUsd = 0 } = kinds[index % kinds.length];
    const name = `job-${index}`;
    const named = turns.map((calls, turn) =>
      calls.map(({ tool, amount }, place) => ({ tool, args: { deed: `${name}/${turn}.${place}`, amount } })),
    );
    return { name, mode: modes[index % modes.length], turns: named, budget, allowedUsd };
  });
  const credits = callsOf(jobs, "credit").length;
  const allowedUsd = jobs.reduce((sum, job) => sum + job.allowedUsd, 0);
  return { jobs, dailyCredit: CREDIT * Math.ceil(credits * 0.6), dailyUsd: Math.ceil(allowedUsd * 10) / 10 };
}

export const callsOf = (jobs, tool) => jobs.flatMap(({ turns }) => turns.flat().filter((call) => call.tool === tool));
export const jobOf = (deed) => deed.split("/")[0];
