import { z } from "zod";
import { isRecord } from "../input-limits.ts";
import { count, headerName, jsonSchema, object, seconds, text } from "./common.ts";

export const USE_A_DEPARTMENT =
  "Agents are composed in a department: use the department builder, or write departments/<slug>.yaml.";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;

const httpAction = object({
  type: z.literal("http"),
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(METHODS))
    .optional()
    .meta({ description: "Default GET.", enum: [...METHODS, ...METHODS.map((method) => method.toLowerCase())] }),
  url: text.describe("May hold {param} and {vars.name} in its path and query."),
  headers: z.record(headerName, z.string()).optional(),
  body_template: z.unknown().optional().describe("The JSON body. Default: the arguments not used elsewhere."),
  auth_ref: text.optional().describe("The ref of one of this agent's credential slots."),
  timeout_secs: seconds.optional().describe("For each attempt. Default 30."),
  max_response_bytes: count
    .max(16 * 1024 * 1024)
    .optional()
    .describe("Default 1 MiB."),
});

const promptAction = object({ type: z.literal("prompt-template"), template: text });

const action = z.discriminatedUnion("type", [httpAction, promptAction], {
  error: ({ code, input }) => {
    if (code !== "invalid_union") return undefined;
    return isRecord(input) && input.type === "compose"
      ? `is "compose", but an agent cannot contain other agents.\n${USE_A_DEPARTMENT}`
      : 'is not a type of action.\nUse "http" or "prompt-template".';
  },
});

const approvalRule = object({
  when: text.max(2000).optional().describe("A CEL condition over args and vars. Default: always."),
  expires_secs: seconds.optional().describe("Default: never."),
  on_expiry: z.enum(["continue", "fail"]).optional().describe("Tell the model (the default), or fail the task."),
});

const amount = z.number().nonnegative();
const amountRule = object({
  arg: text.optional().describe('The argument that is summed. Default "amount".'),
  per_call: amount.optional(),
  per_context: amount.optional(),
  per_day: amount.optional().describe("Over all runs, in a UTC day."),
});

export const gates = {
  approval: z
    .union([z.enum(["human", "none"]), approvalRule], 'is not a kind of approval.\nUse human, none or {when: "..."}.')
    .optional(),
  max_amount: z
    .union([amount, amountRule], "is not a cap.\nUse a number, or {arg, per_call, per_context, per_day}.")
    .optional()
    .describe("A number caps the sum of the argument `amount` over a context."),
  requires: z.array(text).optional().describe("Tools that must have succeeded earlier in the task."),
};

export const tool = object({
  name: text.max(200),
  description: z.string().optional(),
  input_schema: jsonSchema.optional().describe("A JSON Schema for the arguments. Default: none are taken."),
  action,
  annotations: object({
    title: z.string().optional(),
    readOnlyHint: z.boolean().optional().describe("It changes nothing, so it is retried freely."),
    destructiveHint: z.boolean().optional().describe("It needs approval unless `approval` says otherwise."),
    idempotentHint: z.boolean().optional().describe("It is safe to send again under the same Idempotency-Key."),
    openWorldHint: z.boolean().optional(),
  }).optional(),
  ...gates,
});

export type ToolDefinition = z.infer<typeof tool>;
export type HttpAction = z.infer<typeof httpAction>;
export type ApprovalRule = z.infer<typeof approvalRule>;
export type AmountRule = z.infer<typeof amountRule>;
