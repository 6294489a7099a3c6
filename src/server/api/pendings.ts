import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { decide } from "../../engine/decide.ts";
import type { Role } from "../../journal/access-store.ts";
import type { Decision } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { findDecision } from "../../journal/state.ts";
import { pendingForCaller } from "../../service/caller-view.ts";
import { EVERY_ROLE, READERS, type Route, route } from "./route.ts";
import { present, waitQuery } from "./runs.ts";
import * as schemas from "./schemas.ts";

/** A caller reaches these only for the questions of its own runs: `Caller.decide` refuses and records the rest. */
const DECIDERS: Role[] = ["admin", "approver", "caller"];

function deciding<Body>(
  verb: string,
  summary: string,
  body: z.ZodType<Body>,
  decisionOf: (body: Body) => Decision,
): Route {
  return route({
    method: "post",
    path: `/pendings/{id}/${verb}`,
    operation: `${verb}Pending`,
    summary,
    roles: DECIDERS,
    query: waitQuery,
    body,
    response: schemas.run,
    async handle(call) {
      const { worker, caller, principal } = call;
      const [id, decision] = [call.param("id"), decisionOf(call.body)];
      const decided =
        caller?.decide(id, decision) ?? worker.use(() => decide(worker, id, { ...decision, by: principal.name }));
      return present(call, await decided);
    },
  });
}

const words = z.string().optional().describe("The model is told this.");

const decision = z.looseObject({
  verdict: z.enum(["approved", "denied", "expired", "answered", "done", "failed", "retry", "void"]),
  text: z.string().optional().describe("The answer, or the person's reason."),
  by: z.string().optional().describe("The name on the token that decided."),
});

export const pendingRoutes = [
  route({
    method: "get",
    path: "/pendings",
    operation: "listPendings",
    summary: "List what waits for a person, oldest first",
    roles: EVERY_ROLE,
    query: z.strictObject({
      run: z.string().optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(200),
      after: z.string().optional().describe("The `next` of the page before."),
    }),
    response: z.looseObject({ pending: z.array(schemas.pending), next: z.string().nullable() }),
    async handle({ worker, caller, query: { limit, ...filter } }) {
      if (filter.after !== undefined) await caller?.findPending(filter.after);
      const scope = await caller?.own({});
      const found = await worker.store.pendings({ ...filter, ...scope, limit: limit + 1 });
      const page = found.slice(0, limit);
      return {
        pending: caller ? page.map(pendingForCaller) : page,
        next: found.length > limit ? page.at(-1)?.id : null,
      };
    },
  }),
  route({
    method: "get",
    path: "/pendings/{id}",
    operation: "getPending",
    summary: "Read one pending, with its decision once its run has taken that in",
    roles: READERS,
    response: schemas.pending.and(z.looseObject({ decision: decision.optional() })),
    async handle({ worker: { store }, param }) {
      const pending = await store.pending(param("id"));
      if (!pending) throw new DeptError("not_found", `There is no pending "${param("id")}".`, "List the pendings.");
      const state = fold(await store.read(pending.run_id)).pendings.get(pending.id);
      return { ...pending, decision: state && findDecision(state) };
    },
  }),
  deciding("approve", "Let a gated call be made, once. Never for a caller", z.strictObject({}), () => ({
    verdict: "approved",
  })),
  deciding("deny", "Refuse a gated call, or decline a question", z.strictObject({ reason: words }), ({ reason }) => ({
    verdict: "denied",
    text: reason,
  })),
  deciding("answer", "Answer a question", z.strictObject({ text: z.string() }), ({ text }) => ({
    verdict: "answered",
    text,
  })),
  deciding(
    "resolve",
    "Say what became of a write whose answer was lost. Never for a caller",
    z.strictObject({ outcome: z.enum(["done", "failed", "retry"]), note: words }),
    ({ outcome, note }) => ({ verdict: outcome, text: note }),
  ),
];
