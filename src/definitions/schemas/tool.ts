import { z } from "zod";
import { isRecord } from "../../base/input-limits.ts";
import { count, flag, headerName, jsonSchema, object, onFailure, seconds, slotRef, text } from "./common.ts";
import { form, shorthand } from "./form.ts";

export const USE_A_DEPARTMENT =
  "Agents are composed in a department: use the department builder, or write departments/<slug>.yaml.";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;

const httpAction = object({
  type: z.literal("http").describe("Makes one request."),
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(METHODS))
    .optional()
    .meta({
      description: "In either letter case. Default GET.",
      enum: [...METHODS, ...METHODS.map((method) => method.toLowerCase())],
    }),
  url: text.describe("May hold {param} and {vars.name} in its path and query, and never in its host or port."),
  headers: z
    .record(headerName, z.string())
    .optional()
    .describe("Content-Type: application/x-www-form-urlencoded makes the body a form. Otherwise it is JSON.")
    .meta(form("Headers", { item: "a header" })),
  body_template: z
    .unknown()
    .optional()
    .describe(
      "The body: a map or a list. Default: the arguments not used elsewhere, which for GET and HEAD go in the query.",
    )
    .meta(form("Body")),
  auth_ref: slotRef,
  timeout_secs: seconds.optional().describe("For each attempt, its response included. Default 30."),
  no_effect: z
    .array(z.int().min(300).max(599))
    .max(100)
    .optional()
    .describe(
      "The statuses by which this service says that it did nothing. Any other 5xx, or a 302, leaves a write in doubt.",
    )
    .meta(form("Statuses that mean no effect")),
  max_response_bytes: count
    .max(16 * 1024 * 1024)
    .optional()
    .describe(
      "The rest of a longer response is lost, and the task is degraded. It is counted after decompression. Default 16 MiB.",
    ),
});

const promptAction = object({
  type: z.literal("prompt-template").describe("Sends nothing, and gives the model the filled-in text."),
  template: text.describe("May hold {param} and {vars.name}."),
});

const ACTION_LABELS = {
  http: "Sends an HTTP request",
  "prompt-template": "Fills in a template",
  "": "Calls a function",
};

const action = z.discriminatedUnion("type", [httpAction, promptAction], {
  error: ({ code, input }) => {
    if (code !== "invalid_union") return undefined;
    return isRecord(input) && input.type === "compose"
      ? `is "compose", but an agent cannot contain other agents.\n${USE_A_DEPARTMENT}`
      : 'is not a type of action.\nUse "http" or "prompt-template".';
  },
});

const approvalRule = object({
  when: text
    .max(2000)
    .optional()
    .describe("A CEL condition over args, vars and total. Default: always.")
    .meta(form("Condition", { isCode: true, placeholder: "total > 50" })),
  expires_secs: seconds
    .optional()
    .describe("The call is not made if nobody decides in this time. Default: never.")
    .meta(form("Seconds until it expires")),
  on_expiry: onFailure.describe("Tell the model, or fail the task. Default continue."),
});

const amount = z.number().nonnegative();
const amountRule = object({
  arg: text.optional().describe('The argument that is summed. Default "amount".').meta(form("Capped argument")),
  per_call: amount.optional().describe("The most in one call.").meta(form("Cap for a call")),
  per_context: amount.optional().describe("The most in all, over a context.").meta(form("Cap for a context")),
  per_day: amount.optional().describe("The most in all, over all runs in a UTC day.").meta(form("Cap for a day")),
});

const requirement = object({
  tool: text.describe("The tool that must have succeeded.").meta(form("Required tool", { options: "tools" })),
  match: z
    .array(text)
    .max(64)
    .optional()
    .describe("The arguments that must be equal in both calls. Default: all that have the same name."),
});

const required = z.union([text, requirement], "is not a requirement.\nWrite a tool's name, or {tool, match}.");

export const gates = {
  approval: z
    .union([z.enum(["human", "none"]), approvalRule], 'is not a kind of approval.\nUse human, none or {when: "..."}.')
    .optional()
    .describe("Whether a call waits for a person. Default: a destructive one, or a write after outside text.")
    .meta(form("Needs a person's approval", { widget: "approval" })),
  max_amount: z
    .union([amount, amountRule], "is not a cap.\nUse a number, or {arg, per_call, per_context, per_day}.")
    .optional()
    .describe("A number caps the sum of the argument `amount` over a context.")
    .meta(form("Caps", { shorthand: "per_context" })),
  requires: z
    .array(required.meta(shorthand("tool")))
    .optional()
    .describe("Tools that must have succeeded earlier in the task, with equal arguments of the same name.")
    .meta(form("Only after these have succeeded", { item: "a requirement" })),
  repeatable: flag.describe("The same write may be sent more than once in a context."),
  skip_rails: z
    .array(text)
    .max(64)
    .optional()
    .describe("Arguments that output rails do not read.")
    .meta(form("Skip the guardrails for", { options: "arguments" })),
};

export const tool = object({
  name: text.max(200).describe("What the model, the rules and the record call it.").meta(form("Tool name")),
  description: z.string().optional().describe("Tells the model what it is for."),
  input_schema: jsonSchema
    .optional()
    .describe("A JSON Schema (2020-12) for the arguments. Default: none are taken.")
    .meta(form("Arguments", { widget: "json-schema", item: "an argument" })),
  action: action
    .optional()
    .describe("What a call does. Leave it out only when your own program gives Dept a function for the tool.")
    .meta(form("What it does", { labels: ACTION_LABELS })),
  annotations: object({
    title: z.string().optional().describe("A name for people."),
    readOnlyHint: flag.describe("It only reads, so it is retried freely.").meta(form("It changes nothing")),
    destructiveHint: flag
      .describe("It needs approval unless `approval` says otherwise.")
      .meta(form("It is destructive")),
    idempotentHint: flag
      .describe("It is safe to send again under the same Idempotency-Key.")
      .meta(form("It is safe to send twice")),
    openWorldHint: flag
      .describe("With false, what it gives is not outside text. Default: true for an HTTP read.")
      .meta(form("Anyone may have written its result")),
  })
    .optional()
    .describe("What kind of call it is.")
    .meta(form("Safety", { widget: "annotations" })),
  ...gates,
});

export type ToolDefinition = z.infer<typeof tool>;
export type HttpAction = z.infer<typeof httpAction>;
export type ApprovalRule = z.infer<typeof approvalRule>;
export type AmountRule = z.infer<typeof amountRule>;
export type Requirement = z.infer<typeof requirement>;
