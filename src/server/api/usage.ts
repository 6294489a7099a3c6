import { z } from "zod";
import { ADMINS, EVERY_ROLE } from "../../service/principal.ts";
import { USAGE_KEYS } from "../../service/usage.ts";
import { route } from "./route.ts";
import * as schemas from "./schemas.ts";

export const usageRoute = route("GET /usage", {
  operation: "getUsage",
  summary: "Calls, tokens and cost. A caller gets its own, by day and team",
  roles: EVERY_ROLE,
  query: z.strictObject({
    since: z.iso.date().optional().describe("The first UTC day."),
    until: z.iso.date().optional().describe("The last UTC day."),
    name: z.string().normalize().optional().describe("Only this agent's or department's runs."),
    caller: z.string().normalize().optional().describe("`operator` gives the runs that no caller started."),
    model: z.string().optional(),
    by: z
      .string()
      .default(USAGE_KEYS.join())
      .describe("What to group by, with commas between.")
      .transform((keys) => keys.split(","))
      .pipe(z.array(z.enum(USAGE_KEYS))),
  }),
  response: z.object({ usage: z.array(schemas.usageRow), cost_usd: z.number(), assumed_usd: schemas.assumed }),
  handle: ({ client, query: { by, ...filter } }) => client.usage.sum(by, filter),
});

export const dailyCapRoute = route("PUT /daily-cap", {
  operation: "setDailyCap",
  summary: "Write max_daily_usd into dept.yaml. Only the server's own admin token can raise it",
  roles: ADMINS,
  body: z.strictObject({ max_daily_usd: z.number().min(0).max(1e9) }),
  response: z.object({ max_daily_usd: z.number().nullable() }),
  handle: ({ client, body }) => client.usage.setDailyCap(body.max_daily_usd),
});
