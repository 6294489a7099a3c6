import { z } from "zod";
import { ADMINS, READERS, ROLES } from "../../service/principal.ts";
import { MAX_TOKEN_SECS } from "../../service/tokens.ts";
import { getBaseUrl } from "../http/origins.ts";
import { route } from "./route.ts";
import * as schemas from "./schemas.ts";

const name = z.string().normalize();
const limits = {
  requests_per_minute: z.int().positive().nullish().describe("Null means the project's default."),
  max_daily_usd: z.number().nonnegative().nullish().describe("Null means the project's default."),
};
const tokenTerms = {
  vars: schemas.vars.optional().describe("Given to every run that it starts. It cannot override them."),
  expires_in_secs: z.number().positive().max(MAX_TOKEN_SECS).optional(),
  ...limits,
};

const tokenState = z.enum(["valid", "expired", "revoked"]);

const holder = z.object({
  caller: z.string(),
  state: tokenState.describe("Valid if it is an agent or has a valid token. Otherwise as its newest token."),
  tokens: z.array(
    schemas.token.pick({ id: true, created_at: true, expires_at: true }).extend({
      state: tokenState,
      is_for_all: z.boolean().describe("It opens every target that is granted to its name."),
    }),
  ),
  vars: schemas.vars,
  max_daily_usd: z.number(),
  has_own_quota: z.boolean().describe("Otherwise it has the project's default."),
  used_today_usd: z.number(),
  assumed_today_usd: z.number(),
});

export const accessRoutes = [
  route("GET /exposure", {
    operation: "listExposed",
    summary: "List what is exposed",
    roles: READERS,
    response: z.object({
      exposed: z.array(schemas.exposure),
      base_url: z.string().describe("Where callers reach this server."),
    }),
    handle: async ({ c, client }) => ({ exposed: await client.access.listExposures(), base_url: getBaseUrl(c) }),
  }),
  route("PUT /exposure/{name}", {
    operation: "expose",
    summary: "Expose an agent or a department to those who have a grant",
    roles: ADMINS,
    body: z.strictObject({ direct_replies: z.boolean().default(false) }),
    response: schemas.exposure,
    handle: ({ client, params, body }) => client.access.expose({ name: params.name, ...body }),
  }),
  route("DELETE /exposure/{name}", {
    operation: "hide",
    summary: "Stop exposing it. Its grants are kept",
    roles: ADMINS,
    handle: ({ client, params }) => client.access.hide(params.name),
  }),
  route("GET /grants", {
    operation: "listGrants",
    summary: "List grants",
    roles: READERS,
    query: z.strictObject({ target: name.optional(), caller: name.optional() }),
    response: z.object({ grants: z.array(schemas.grant) }),
    handle: async ({ client, query }) => ({ grants: await client.access.listGrants(query) }),
  }),
  route("GET /grants/{target}", {
    operation: "listGrantHolders",
    summary: "List who has a grant for one target, with the state of their tokens, their quotas and today's spending",
    roles: READERS,
    response: z.object({ callers: z.array(holder), default_daily_usd: z.number() }),
    handle: ({ client, params }) => client.access.listHolders(params.target),
  }),
  route("POST /grants/{target}", {
    operation: "addGrant",
    summary: "Let a local agent, or someone outside, call one target",
    roles: ADMINS,
    body: z.union(
      [z.strictObject({ agent: name, ...limits }), z.strictObject({ external: name, ...tokenTerms })],
      "Give either agent or external, with only the keys that go with it.",
    ),
    response: schemas.grant,
    status: 201,
    handle: ({ client, params, body }) => client.access.addGrant(params.target, body),
  }),
  route("DELETE /grants/{target}/{caller}", {
    operation: "revokeGrant",
    summary: "Revoke a grant, and the tokens that were made with it",
    roles: ADMINS,
    handle: ({ client, params }) => client.access.revokeGrant(params),
  }),
  route("GET /tokens", {
    operation: "listTokens",
    summary: "List tokens, without their secrets",
    roles: ADMINS,
    response: z.object({ tokens: z.array(schemas.token) }),
    handle: async ({ client }) => ({ tokens: await client.access.listTokens() }),
  }),
  route("POST /tokens", {
    operation: "createToken",
    summary: "Make a token",
    roles: ADMINS,
    body: z.strictObject({ name, role: z.enum(ROLES), ...tokenTerms }),
    response: schemas.token,
    status: 201,
    handle: ({ client, body }) => client.access.createToken(body),
  }),
  route("DELETE /tokens/{id}", {
    operation: "revokeToken",
    summary: "Revoke a token",
    roles: ADMINS,
    handle: ({ client, params }) => client.access.revokeToken(params.id),
  }),
  route("GET /callers", {
    operation: "listCallers",
    summary: "List everyone who has a token or a grant, with their limits",
    roles: ADMINS,
    response: z.object({ callers: z.array(schemas.identity) }),
    handle: async ({ client }) => ({ callers: await client.access.listCallers() }),
  }),
  route("PATCH /callers/{name}", {
    operation: "setLimits",
    summary: "Set a caller's rate limit or quota",
    roles: ADMINS,
    body: z.strictObject(limits),
    response: schemas.identity,
    handle: ({ client, params, body }) => client.access.setLimits(params.name, body),
  }),
];
