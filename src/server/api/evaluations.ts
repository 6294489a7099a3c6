import { z } from "zod";
import { READERS } from "../../service/principal.ts";
import { route } from "./route.ts";

const estimate = z.object({ value: z.number(), low: z.number(), high: z.number() }).nullable();

const report = z.object({
  id: z.string(),
  status: z.enum(["running", "completed", "stopped", "interrupted"]),
  done: z.int(),
  total: z.int(),
  cost_usd: z.number(),
  assumed_usd: z.number(),
  arms: z.array(z.object({ label: z.string(), pass_rate: estimate.describe("With its 95% interval.") })),
  comparisons: z.array(
    z.object({
      against: z.int().describe("The place in `arms` of the one that the first is compared with."),
      difference: estimate,
      verdict: z.enum(["better", "worse", "no_clear_difference"]),
    }),
  ),
  notes: z.array(z.string()).describe("How far the figures can be trusted."),
});

const verdict = z.enum(["passed", "failed", "unjudged", "not_run"]);

const oneCase = z.object({
  case: z.int(),
  line: z.int(),
  input: z.string(),
  attempts: z.array(z.object({ arm: z.int(), repeat: z.int(), verdict, run_id: z.string().optional() })),
});

/** Only `dept eval` makes one. */
export const evaluationRoutes = [
  route("GET /evals", {
    operation: "listEvaluations",
    summary: "List the evaluations, newest first",
    roles: READERS,
    response: z.object({ evaluations: z.array(report) }),
    handle: async ({ client }) => ({ evaluations: await client.quality.listEvaluations() }),
  }),
  route("GET /evals/{id}", {
    operation: "getEvaluation",
    summary: "An evaluation's figures as they stand, also while it is at work",
    roles: READERS,
    response: report,
    handle: ({ client, params }) => client.quality.readEvaluation(params.id),
  }),
  route("GET /evals/{id}/cases", {
    operation: "listEvaluationCases",
    summary: "An evaluation's cases, in the dataset's order, with how each arm did",
    roles: READERS,
    query: z.strictObject({
      only: z.enum([...verdict.options, "differing"]).optional(),
      arm: z.coerce.number().int().min(0).optional().describe("Only the attempts of the one at this place in `arms`."),
      limit: z.coerce.number().int().min(1).max(200).default(50),
      after: z.coerce.number().int().min(0).optional().describe("The `next` of the page before."),
    }),
    response: z.object({ cases: z.array(oneCase), next: z.int().nullable() }),
    handle: ({ client, params, query }) => client.quality.readCases(params.id, query),
  }),
];
