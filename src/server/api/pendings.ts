import { z } from "zod";
import type { Decision } from "../../journal/events.ts";
import { DECIDERS, EVERY_ROLE, READERS } from "../../service/principal.ts";
import { type Call, route } from "./route.ts";
import { showRun, waitQuery } from "./runs.ts";
import * as schemas from "./schemas.ts";

const decisionRoute = { roles: DECIDERS, query: waitQuery, response: schemas.run } as const;

async function decide(call: Call<{ wait?: boolean }, unknown, "{id}">, decision: Decision) {
  return showRun(call, await call.client.pendings.decide(call.params.id, decision));
}

const words = z.string().optional().describe("The model is told this.");

const values = z.record(z.string(), z.unknown());
const changes = values.describe("These replace the call's own of the same names. A null removes one.");
const origin = z
  .object({
    team: z.string(),
    caller: z.string().nullable(),
    vars: schemas.vars,
    request: z.string(),
    is_cut: z.boolean(),
  })
  .describe("The start of the request that led to it. Not given to the role caller.");
const listed = schemas.pending.and(
  schemas.eligibility.extend({ origin: origin.optional(), opened_at: z.string().optional() }),
);
const decision = schemas.decision.extend({ arguments: values.optional().describe("All of them, if any was changed.") });

export const pendingRoutes = [
  route("GET /pendings", {
    operation: "listPendings",
    summary: "List what waits for a person, oldest first",
    roles: EVERY_ROLE,
    query: z.strictObject({
      run: z.string().optional(),
      may_decide: z.stringbool().optional().describe("Only those that whoever asks may decide, or may not."),
      limit: z.coerce.number().int().min(1).max(1000).default(200),
      after: z.string().optional().describe("The `next` of the page before."),
    }),
    response: z.object({ pending: z.array(listed), next: z.string().nullable() }),
    handle: ({ client, query }) => client.pendings.list(query),
  }),
  route("GET /pendings/{id}", {
    operation: "getPending",
    summary: "Read one pending, with its decision once there is one",
    roles: READERS,
    response: listed.and(z.object({ decision: decision.optional() })),
    handle: ({ client, params }) => client.pendings.get(params.id),
  }),
  route("POST /pendings/{id}/preview", {
    operation: "previewChange",
    summary: "Check changed arguments, and give what their approval would send. It decides nothing",
    roles: ["admin", "approver"],
    isRepeatable: true,
    body: z.strictObject({ arguments: changes }),
    response: z.object({ arguments: values, request: schemas.pending.shape.request }),
    handle: ({ client, params, body }) => client.pendings.preview(params.id, body.arguments),
  }),
  route("POST /pendings/{id}/approve", {
    ...decisionRoute,
    operation: "approvePending",
    summary: "Let a gated call be made, once. Never for a caller",
    body: z.strictObject({ arguments: changes.optional() }),
    handle: (call) => decide(call, { verdict: "approved", arguments: call.body.arguments }),
  }),
  route("POST /pendings/{id}/deny", {
    ...decisionRoute,
    operation: "denyPending",
    summary: "Refuse a gated call, or decline a question or a sign-in",
    body: z.strictObject({ reason: words }),
    handle: (call) => decide(call, { verdict: "denied", text: call.body.reason }),
  }),
  route("POST /pendings/{id}/answer", {
    ...decisionRoute,
    operation: "answerPending",
    summary: "Answer a question",
    body: z.strictObject({ text: z.string() }),
    handle: (call) => decide(call, { verdict: "answered", text: call.body.text }),
  }),
  route("POST /pendings/{id}/resolve", {
    ...decisionRoute,
    operation: "resolvePending",
    summary: "Say what became of a write whose answer was lost. Never for a caller",
    body: z.strictObject({ outcome: z.enum(["done", "failed", "retry"]), note: words }),
    handle: (call) => decide(call, { verdict: call.body.outcome, text: call.body.note }),
  }),
];
