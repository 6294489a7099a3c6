import { z } from "zod";
import { READERS } from "../../service/principal.ts";
import { route } from "./route.ts";

const name = z.string();
const count = z.int();
const time = z.string();
const spent = { used_usd: z.number(), assumed_usd: z.number().describe("The part of it that is only assumed.") };

const waiting = z.object({
  name,
  kind: z.enum(["approval", "question", "outcome_unknown", "sign_in"]),
  tool: z.string(),
  is_mine: z.boolean().describe("The reader may decide these."),
  deciders: z.array(z.string()).optional(),
  count,
  since: time,
  pending_id: z.string().describe("The oldest."),
});

const trouble = z.object({
  name,
  status: z.enum(["failed", "stopped", "degraded"]),
  code: z.string().optional(),
  member: z.string().optional(),
  http_status: z.int().optional(),
  count,
  first_started_at: time,
  last_at: time,
  run_id: z.string().describe("The newest."),
  message: z.string().describe("The newest one's reason."),
  needs_attention: z.boolean().describe("It happened in the last day, or no later run of the team has gone well."),
});

const target = z
  .object({ kind: z.enum(["agent", "department"]), name })
  .optional()
  .describe("One that it may call.");

const spending = z.object({
  ...spent,
  max_daily_usd: z.number().nullable(),
  quotas: z.array(z.object({ caller: name, ...spent, max_daily_usd: z.number(), target })),
  other_quotas: count,
});

const triggers = z.object({
  count,
  next: z.array(z.object({ name, on: z.string(), timezone: z.string().nullable(), next_at: time })),
  paused: z.array(z.object({ name, by: z.string() })),
  missed: z.array(z.object({ name, count, last_at: time, is_refused: z.boolean(), note: z.string() })),
});

const file = z.object({
  file: z.string(),
  kind: z.enum(["agent", "department", "trigger"]).optional(),
  name: name.optional(),
  count,
  line: z.int(),
  message: z.string(),
  remedy: z.string(),
});

export const overviewRoute = route("GET /overview", {
  operation: "getOverview",
  summary: "What waits, what has gone wrong in the last week, and today's spending",
  roles: READERS,
  response: z.object({
    has_agent: z.boolean(),
    has_model: z.boolean(),
    last_run_at: time.nullable(),
    waiting: z.array(waiting),
    troubles: z.object({ groups: z.array(trouble), other_runs: count }),
    held: z.array(z.object({ name, count, since: time, run_id: z.string() })).describe("Runs that cannot go on."),
    spending: spending.describe("For the UTC day, with the fullest quotas."),
    triggers,
    sign_ins: z.array(z.object({ agent: name, slot: z.string(), note: z.string().optional() })),
    keys: z.array(z.object({ name, used_by: z.array(name), locked: z.string().optional() })).describe("Those not set."),
    files: z.array(file).describe("Those with errors."),
    undelivered: z.array(z.object({ channel: name, count, last_at: time, error: z.string() })),
  }),
  handle: ({ client }) => client.overview.read(),
});
