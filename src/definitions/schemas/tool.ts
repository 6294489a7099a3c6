import { z } from "zod";
import { isRecord } from "../../base/input-limits.ts";
import { count, flag, headerName, jsonSchema, object, onFailure, seconds, slotRefs, text } from "./common.ts";
import { form, shorthand } from "./form.ts";
import { deciderKeys } from "./people.ts";

export const USE_A_DEPARTMENT =
  "Agents are composed in a department: use the department builder, or write departments/<slug>.yaml.";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;

export const DEFAULT_MAX_PAGES = 20;
export const DEFAULT_MAX_ITEMS = 10_000;

const cel = text.max(2000);
const code = (title: string, placeholder: string): z.GlobalMeta => form(title, { isCode: true, placeholder });

const pagingRule = object({
  by: z
    .enum(["link", "page", "offset"])
    .optional()
    .describe(
      "Follows the Link header, or counts pages or items in `param` until a page is empty. Give this or `next`.",
    )
    .meta(form("Next page by")),
  next: cel
    .optional()
    .describe("CEL for the next page's cursor or, with no `param`, its URL. The list ends when that is empty or null.")
    .meta(code("Next page's cursor", "response.body.next_cursor")),
  param: text
    .max(200)
    .optional()
    .describe(
      "What takes the cursor or the count: in the query, or in the body of a read that has one. Default: page or offset.",
    )
    .meta(form("Parameter")),
  items: cel
    .optional()
    .describe("CEL for a page's list. Default: the body, or its only list.")
    .meta(code("A page's items", "response.body.data")),
  until: cel
    .optional()
    .describe("A CEL condition. The page for which it holds is the last that is wanted.")
    .meta(code("Stop after the page where", "response.body.exists(p, p.updated_at < args.since)")),
  max_pages: count.max(1000).optional().describe("A list of more pages is cut, and the task is degraded. Default 20."),
  max_items: count
    .max(100_000)
    .optional()
    .describe("A list of more items is cut, and the task is degraded. Default 10,000."),
});

const httpAction = object({
  type: z.literal("http").describe("Makes a request."),
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(METHODS))
    .optional()
    .meta({
      description: "In either letter case. Default GET.",
      enum: [...METHODS, ...METHODS.map((method) => method.toLowerCase())],
    }),
  url: text.describe(
    "May hold {param}, {vars.name} and {call.key} in its path and query, and never in its host or port.",
  ),
  headers: z
    .record(headerName, z.string())
    .optional()
    .describe("Content-Type chooses how the body is written: JSON (the default), a form, multipart/form-data or text.")
    .meta(form("Headers", { item: "a header" })),
  body_template: z
    .unknown()
    .optional()
    .describe(
      "The body: a map or a list, or one string for a text type. Default: the arguments not used elsewhere, which for GET and HEAD go in the query.",
    )
    .meta(form("Body")),
  omit_arguments: z
    .array(text)
    .optional()
    .describe("Arguments that are not sent, such as one that only `select` or `succeeds_when` reads.")
    .meta(form("Arguments that are not sent", { item: "an argument" })),
  lists: z
    .enum(["repeat", "indexed", "comma"])
    .optional()
    .describe("A list goes as a=1&a=2, a[0]=1&a[1]=2 or a=1,2. Default: indexed in a URL-encoded form, else repeat.")
    .meta(form("Lists are sent as")),
  auth_ref: slotRefs,
  timeout_secs: seconds.optional().describe("For each attempt, its response included. Default 30."),
  paging: z
    .union([z.literal("none"), pagingRule], "is not a way of paging.\nWrite {by: link}, {next, param} or none.")
    .optional()
    .describe(
      "For a read: how to get the pages of a list, which are joined. With none, the first page is all that is wanted.",
    )
    .meta(form("Paging", { labels: { none: "Only the first page", object: "Read every page", "": "Not set" } })),
  select: cel
    .optional()
    .describe("CEL for the part of a successful response that is kept. With paging it runs on each page.")
    .meta(code("Keep only", 'response.body.map(p, {"title": p.title})')),
  succeeds_when: cel
    .optional()
    .describe("A CEL condition that a 2xx must meet. Default: no `ok: false`, `success: false` or GraphQL failure.")
    .meta(code("Succeeds when", 'response.body.status != "failed"')),
  no_effect: z
    .array(z.int().min(200).max(599))
    .max(100)
    .optional()
    .describe(
      "The statuses at which a failure means that nothing was done. Any other 5xx, or a 302, leaves a write in doubt.",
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
  ...deciderKeys,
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
    .union(
      [z.enum(["human", "none"]), approvalRule],
      'is not a kind of approval.\nUse human, none, {when: "..."} or {by: [...]}.',
    )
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
  confirm: object({
    tool: text.describe("One of this agent's tools that only reads.").meta(form("Read with", { options: "tools" })),
    input: z
      .record(text, z.union([cel, z.number(), z.boolean()], "is not an expression.\nWrite CEL, as text."))
      .optional()
      .describe("Its arguments, each as CEL over args, vars and call.key.")
      .meta(form("Its arguments", { item: "an argument" })),
    done_when: cel
      .describe("A CEL condition over result, args, vars and call.key that proves that this very write was done.")
      .meta(code("Done when", "result.data.exists(r, r.metadata.key == call.key)")),
  })
    .optional()
    .describe("For a write: a read that is tried when its outcome is unknown, before a person is asked.")
    .meta(form("Look up a lost outcome")),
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
export type PagingRule = z.infer<typeof pagingRule>;
