import { z } from "zod";
import { MAX_KEY_LENGTH } from "../../authoring/keys/pasted.ts";
import { ADMINS, READERS } from "../../service/principal.ts";
import { route } from "./route.ts";

export const pastedKey = z
  .string()
  .max(MAX_KEY_LENGTH)
  .describe("The key. Spaces and quotes around it, and `NAME=` or `Bearer` before it, are taken off.");

const key = z.object({
  name: z.string().describe("A variable, or <agent>/<slot> for a key of one slot alone."),
  kind: z.enum(["model", "agent", "trigger", "channel", "unused"]),
  used_by: z.array(z.object({ kind: z.string(), name: z.string() })),
  hosts: z.array(z.string()).describe("A stored value serves these alone."),
  source: z.enum(["environment", "dotenv", "store"]).nullable().describe("Of the value in use. Null if there is none."),
  stored: z.enum(["in_use", "overridden", "not_used", "unreadable"]).nullable(),
  form: z.enum(["login", "header"]).optional().describe("It is user:password, or a whole Authorization header."),
  locked: z.string().optional().describe("Why it cannot be stored."),
});

const check = z.object({
  level: z.enum(["ok", "warning", "fault", "unchecked"]),
  verdict: z.string(),
  text: z.string(),
  remedy: z.string().optional(),
});

const model = z.object({
  model: z.string(),
  used_by: z.array(z.string()),
  scripted: z.boolean(),
  checks: z.partialRecord(z.enum(["key", "call", "tool_calls", "window", "price", "usage"]), check),
});

export const keyRoutes = [
  route("GET /keys", {
    operation: "listKeys",
    summary: "Say which keys the files name, what uses each, and where it is set. No value is ever given",
    roles: READERS,
    response: z.object({ keys: z.array(key) }),
    handle: async ({ client }) => ({ keys: await client.keys.list() }),
  }),
  route("PUT /keys/{name}", {
    operation: "storeKey",
    summary: "Store a key, encrypted. Every server takes it up, and the runs that waited for it go on",
    roles: ADMINS,
    body: z.strictObject({ value: pastedKey }),
    response: key.extend({ warning: z.string().optional().describe("Why other processes may not read it.") }),
    handle: ({ client, params, body }) => client.keys.store(params.name, body.value),
  }),
  route("DELETE /keys/{name}", {
    operation: "removeKey",
    summary: "Erase a stored key. `key` is how it stands afterwards, or null if it is no longer listed",
    roles: ADMINS,
    response: z.object({ key: key.nullable() }),
    handle: async ({ client, params }) => ({ key: await client.keys.remove(params.name) }),
  }),
  route("GET /models", {
    operation: "listModelsInUse",
    summary: "List the models in use, with the most that a check of each can cost. Nothing is sent to them",
    roles: READERS,
    response: z.object({
      models: z.array(
        model.extend({ max_cost_usd: z.number().nullable().describe("Null if it would not be called.") }),
      ),
      max_cost_usd: z.number(),
      problems: z.array(z.string()),
    }),
    handle: ({ client }) => client.models.list(),
  }),
  route("POST /models/check", {
    operation: "checkModels",
    summary: "Make one small call to each model in use, as `dept doctor` does. 409 if that can cost more than agreed",
    roles: ADMINS,
    body: z.strictObject({
      model: z.string().max(500).optional().describe("Only this one of them."),
      max_cost_usd: z.number().nonnegative().describe("What GET /models gave."),
    }),
    response: z.object({
      ok: z.boolean(),
      cost_usd: z.number(),
      models: z.array(model),
      problems: z.array(z.string()),
    }),
    handle: ({ client, body }) => client.models.check(body.model, body.max_cost_usd),
  }),
];
