import { z } from "zod";
import { TRIGGER_KINDS } from "../../definitions/schemas/trigger.ts";
import { SIGNATURE_SCHEMES } from "../../definitions/schemas/webhook.ts";
import { ADMINS, READERS } from "../../service/principal.ts";
import { FIRING_OUTCOMES } from "../../service/triggers/listing.ts";
import { getBaseUrl } from "../http/origins.ts";
import { route } from "./route.ts";
import { showRun, waitQuery } from "./runs.ts";
import * as schemas from "./schemas.ts";

const firing = z.object({
  at: z.string().describe("When it came. For an occurrence, when it was due."),
  source: z.enum([...TRIGGER_KINDS, "manual"]),
  outcome: z.enum(FIRING_OUTCOMES),
  reason: z.string().nullable().describe("Why it started no run, as a code."),
  note: z.string().nullable().describe("The same in words."),
  run_id: z.string().nullable(),
  run: z.object({ status: schemas.runStatus, degraded: z.boolean() }).nullable().describe("Null once it is pruned."),
});

const trigger = z.object({
  name: z.string(),
  file: z.string(),
  description: z.string().nullable(),
  state: z.enum(["active", "paused", "broken"]).describe("A broken one's file has errors."),
  paused_by: z.string().nullable(),
  kind: z.enum(TRIGGER_KINDS).nullable(),
  run: z.string().nullable(),
  on: z.string().nullable().describe("What sets it off."),
  webhook: z
    .object({
      verify: z.enum(SIGNATURE_SCHEMES),
      secrets: z.array(z.object({ name: z.string(), set: z.boolean() })),
      ready: z.boolean().describe("It has a secret of the right form. Otherwise it refuses every delivery."),
    })
    .nullable(),
  channel: z.string().nullable().describe("For a chat."),
  timezone: z.string().nullable(),
  next_at: z.string().nullable(),
  next: z.array(z.string()).describe("A schedule's next three times."),
  last_at: z.string().nullable(),
  last: firing.nullable(),
  max_daily_usd: z.number(),
  used_today_usd: z.number(),
});

const defineSwitch = (verb: "pause" | "resume", summary: string) =>
  route(`POST /triggers/{name}/${verb}`, {
    operation: `${verb}Trigger`,
    summary,
    roles: ADMINS,
    response: trigger,
    handle: ({ client, params }) => client.triggers[verb](params.name),
  });

export const triggerRoutes = [
  route("GET /triggers", {
    operation: "listTriggers",
    summary: "List the triggers, with their next and last times",
    roles: READERS,
    response: z.object({
      triggers: z.array(trigger),
      blocked: z.array(z.string()).describe("The names of those that can start no run now."),
      settings: z
        .object({ timezone: z.string(), max_daily_usd: z.number(), chat_channels: z.array(z.string()) })
        .describe("The defaults of a trigger's file, and the channels that it can name."),
    }),
    handle: async ({ client }) => ({
      triggers: await client.triggers.list(),
      blocked: await client.triggers.listBlocked(),
      settings: await client.triggers.readSettings(),
    }),
  }),
  route("GET /triggers/{name}", {
    operation: "getTrigger",
    summary: "A trigger, and what became of its events, newest first",
    roles: READERS,
    query: z.strictObject({
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: z.iso.datetime({ offset: true }).transform(Date.parse).optional().describe("Only earlier events."),
      outcome: z.enum(FIRING_OUTCOMES).optional(),
    }),
    response: trigger.extend({
      most_cost_per_day: z.object({ usd: z.number().nullable(), because: z.string() }).nullable(),
      problems: z.array(schemas.fileProblem),
      obstacles: z.array(z.string()).describe("What keeps its team from starting, apart from `missing_keys`."),
      missing_keys: z.array(z.string()),
      history: z.array(firing),
      base_url: z.string().describe("A webhook's address is /hooks/<name> under it."),
    }),
    handle: async ({ c, client, params, query }) => ({
      ...(await client.triggers.get(params.name, query)),
      base_url: getBaseUrl(c),
    }),
  }),
  route("POST /triggers/{name}/fire", {
    operation: "fireTrigger",
    summary: "Start its run now, even while it is paused",
    roles: ADMINS,
    query: waitQuery,
    headers: { "Idempotency-Key": "The same key gives the same run, and starts no second one." },
    body: z.strictObject({
      payload: z.unknown().optional().describe("For a webhook, the body. For a chat, the message or its text."),
      headers: z.record(z.string(), z.string()).optional().describe("For a webhook."),
    }),
    response: schemas.run,
    status: 201,
    async handle(call) {
      const key = call.c.req.header("idempotency-key") || undefined;
      return showRun(call, await call.client.triggers.fire(call.params.name, { ...call.body, key }));
    },
  }),
  defineSwitch("pause", "Start no run until it is resumed"),
  defineSwitch("resume", "Start runs again, from now"),
] as const;
