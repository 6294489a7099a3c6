import { z } from "zod";
import { RUN_STATUSES, VIAS } from "../../journal/values.ts";
import { ROLES } from "../../service/principal.ts";

// What the API gives. These are the fields that it promises. A handler may give more, as the web UI needs.

/** Those that the OpenAPI document lists by name. */
export const NAMED = new Map<z.core.$ZodType, string>();

function named<Shape extends z.ZodRawShape>(name: string, shape: Shape): z.ZodObject<Shape> {
  const schema = z.object(shape);
  NAMED.set(schema, name);
  return schema;
}

const text = z.string();
const texts = z.array(text);
const values = z.record(text, z.unknown());
const operatorOnly = <Schema extends z.ZodType>(schema: Schema): z.ZodOptional<Schema> =>
  schema.optional().describe("Not given to the role caller.");

export const vars = z.record(text, text);
export const runStatus = z.enum(RUN_STATUSES);

export const fileProblem = named("FileProblem", {
  severity: z.enum(["error", "warning"]),
  file: text,
  line: z.int(),
  path: z.array(z.union([text, z.int()])).optional(),
  message: text,
  remedy: text,
});

export const problem = named("Problem", {
  title: text,
  status: z.int(),
  code: text,
  detail: text.describe("The cause, then the remedy on the next line."),
  problems: z.array(fileProblem).optional(),
});

export const file = named("File", { id: text, name: text, media_type: text, size: z.int(), sha256: text });
const link = named("FileLink", { url: text, name: text, media_type: text });
const reason = named("Reason", { code: text, message: text, member: text.optional(), setting: text.optional() });

export const pending = named("Pending", {
  id: text,
  run_id: text,
  kind: z.enum(["approval", "question", "outcome_unknown", "sign_in"]),
  member: text,
  question: text.optional(),
  expires_at: text.optional(),
  path: operatorOnly(texts),
  tool: operatorOnly(text),
  arguments: operatorOnly(values),
  request: operatorOnly(z.object({ method: text, url: text, headers: vars, body: text.optional() })),
  rule: operatorOnly(text),
  causes: operatorOnly(z.array(z.object({ code: text, text }))),
  late_answer: operatorOnly(text),
  run_ended: operatorOnly(z.boolean()),
  sign_in: operatorOnly(z.object({ agent: text, slot: text })),
  by: texts.optional().describe("The only people or groups who may decide. Not given to the role caller."),
  self: operatorOnly(z.boolean()),
  started_by: operatorOnly(texts),
  input_schema: values
    .optional()
    .describe("Set when an approver may change `arguments`. Not given to the role caller."),
});

export const eligibility = z.object({
  may_decide: z.boolean().describe("Whether whoever asks may decide it."),
  why_not: text.optional(),
  deciders: texts.optional().describe("With `by`: the people who may decide it now. Not given to the role caller."),
});

export const decision = z.object({
  verdict: z.enum(["approved", "denied", "expired", "answered", "done", "failed", "retry", "signed_in", "void"]),
  text: text.optional().describe("The answer, or the person's reason."),
  by: text.optional().describe("Who decided."),
  via: z.enum(VIAS).optional().describe("What the decision came through."),
  at: text.optional().describe("When it was made."),
});

const decisionRecord = named("DecisionRecord", {
  pending_id: text,
  kind: pending.shape.kind,
  member: text,
  tool: text,
  ...decision.shape,
  changed: z.object({ from: values, to: values }).optional().describe("The arguments, if the approver changed them."),
});

export const assumed = z
  .number()
  .describe("The part of cost_usd for which no provider has vouched, as for a cut call.");

export const runSummary = named("RunSummary", {
  run_id: text,
  context_id: text,
  name: text,
  caller: text.nullable(),
  status: runStatus,
  degraded: z.boolean(),
  interrupted: z.boolean(),
  moved: z.literal(true).optional().describe("`dept export --move` gave it up, so it cannot go on in this store."),
  suspect: z
    .literal(true)
    .optional()
    .describe("Its process has died under it twice, so it is driven in a child process."),
  set_aside: z.literal(true).optional().describe("It was ended without being loaded, so its history is not shown."),
  forked_from: z.object({ run_id: text, task: text }).optional(),
  cost_usd: z.number(),
  assumed_usd: assumed,
  started_at: text,
});

export const listedRun = named("ListedRun", {
  ...runSummary.shape,
  request: text.describe("Its start, as one line of at most 200 characters."),
  vars: vars.describe("The first eight, with long values cut. A caller is shown those that it sent."),
  started_by: z.array(text).optional().describe("The people who asked for it."),
  trial: text.optional().describe('What it is a part of: "test", "doctor", or an evaluation\'s id.'),
  queued: z.literal(true).optional().describe("No work on it has begun."),
});

const task = z.object({ task: text, parent: text.nullable(), member: text, status: runStatus });
const action = z.object({ task: text, tool: text, arguments: values, write: z.boolean(), outcome: text });

export const run = named("Run", {
  ...runSummary.shape,
  output: z.unknown().describe("Text, or the value that output_schema asked for. Null while there is none."),
  gaps: z
    .array(z.object({ code: text, message: text, task: text.nullable(), member: text.nullable() }))
    .describe("Why it is degraded."),
  partial: z.boolean(),
  files: z.array(z.union([file, link])),
  reason: reason.nullable(),
  usage: z.object({ input_tokens: z.int(), output_tokens: z.int(), estimated: z.boolean() }),
  scripted: z.boolean(),
  pending: z.array(pending),
  decisions: operatorOnly(z.array(decisionRecord)),
  last_event_id: z.int(),
  members: operatorOnly(z.record(text, z.object({ calls: z.int(), cost_usd: z.number(), assumed_usd: assumed }))),
  tasks: operatorOnly(z.array(task)),
  steps: operatorOnly(z.array(z.object({ step: text, status: text }))),
  actions: operatorOnly(z.array(action)),
  kept_workspaces: z
    .array(z.object({ member: text, machine: text.nullable(), cause: text }))
    .optional()
    .describe("Workspaces that only one machine has, so that the run can go on only there. Callers are not shown it."),
});

export const listing = named("Listing", {
  slug: text,
  name: text,
  description: text.optional(),
  file: operatorOnly(text),
});

export const team = named("Team", {
  name: text,
  kind: z.enum(["agent", "department", "trigger"]),
  file: text,
  version: text.nullable(),
  text: text.describe("The file as it is, or as it would be saved."),
  prompts: vars.describe("By alias, the whole prompt of each member that can call others."),
  definition: values.nullable().describe("The file's keys. Null when it cannot be read."),
  problems: z.array(fileProblem),
  report: z.object({ name: text }).nullable().describe("The pre-flight report. Null when the files have errors."),
  before: text.optional().describe("From a check: the file as it is now."),
  refusal: text.nullable().optional().describe("From a check: why a save would get 403."),
  mentions: z
    .array(
      z.object({ file: z.string(), aliases: z.array(z.string()), is_mended: z.boolean(), note: z.string().optional() }),
    )
    .optional()
    .describe(
      "The other files that name an alias which was renamed or removed. A save mends those where that is safe.",
    ),
});

export const usageRow = named("Usage", {
  calls: z.int(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: z.number(),
  assumed_usd: assumed,
  estimated: z.boolean(),
  unpriced: z.literal(true).optional().describe("The cost of some of its calls is not known, as with a remote agent."),
});

export const exposure = named("Exposure", { name: text, direct_replies: z.boolean() });
export const grant = named("Grant", {
  target: text,
  caller: text,
  token: text.optional().describe("For someone outside. It is shown only when the grant is made."),
  token_id: text.optional(),
  max_daily_usd: z.number().optional().describe("When the grant is made: the caller's quota, over all that it calls."),
  earlier_daily_usd: z.number().optional().describe("Its quota until then, if the name was known."),
});

export const identity = named("Identity", {
  name: text,
  role: z.enum(ROLES),
  vars,
  requests_per_minute: z.int().nullable(),
  max_daily_usd: z.number().nullable(),
});

export const token = named("Token", {
  id: text,
  name: text,
  target: text.nullable(),
  created_at: text,
  expires_at: text.nullable(),
  revoked: z.boolean(),
  token: text.optional().describe("Shown only when it is made."),
});
