import { z } from "zod";
import { markUnpriced, totalsBy, USAGE_KEYS } from "../../service/usage.ts";
import { EVERY_ROLE, route } from "./route.ts";
import * as schemas from "./schemas.ts";

const CALLER_KEYS = ["day", "name", "caller"];

export const usageRoute = route({
  method: "get",
  path: "/usage",
  operation: "getUsage",
  summary: "Calls, tokens and cost. A caller gets its own, by day and team",
  roles: EVERY_ROLE,
  query: z.strictObject({
    since: z.iso.date().optional().describe("A UTC day."),
    by: z
      .string()
      .default(USAGE_KEYS.join())
      .describe("What to group by, with commas between.")
      .transform((keys) => keys.split(","))
      .pipe(z.array(z.enum(USAGE_KEYS))),
  }),
  response: z.looseObject({ usage: z.array(schemas.usageRow), cost_usd: z.number(), assumed_usd: schemas.assumed }),
  async handle({ dept, worker, caller, query: { since, by } }) {
    const rows = await markUnpriced(worker.project, await dept.usage(since));
    if (!caller) return totalsBy(rows, by);
    const own = rows.filter((row) => row.caller === caller.name);
    return totalsBy(
      own,
      by.filter((key) => CALLER_KEYS.includes(key)),
    );
  },
});
