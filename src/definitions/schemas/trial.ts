import { z } from "zod";
import { flag, jsonSchema, name, object, text, usd, wholeNumber } from "./common.ts";

// What tests and evaluations share: how tools and people are stood in for, and what is expected of a run.

const values = z.record(z.string(), z.unknown());

const response = object({
  status: z.int().min(200).max(599).optional().describe("Its status. Default 200."),
  headers: z.record(text, z.string()).optional().describe("Such as Link, for the next page."),
  body: z.unknown().optional().describe("Text, or any JSON."),
});

const stub = object({
  when: values.optional().describe("Used only for a call whose arguments hold these."),
  member: name.optional().describe("Used only for this member's calls."),
  call: text.optional().describe("Used only for the call with this key. Recordings write it."),
  result: z.unknown().optional().describe("What the tool gives: text, or any JSON."),
  response: z
    .union(
      [response, z.array(response).min(1)],
      "is not a response.\nWrite {status, headers, body}, or a list of those.",
    )
    .optional()
    .describe(
      "For an HTTP action: what the service answers, or each page in turn. succeeds_when, paging and select then run.",
    ),
  note: text.optional().describe("What Dept tells the model after the result. Recordings write it."),
  cut: text.optional().describe("Why the result is not whole, which degrades the task. Recordings write it."),
  more: flag.describe("The service has a next page that was not read. Recordings write it."),
  error: text.optional().describe("The call fails with this."),
  lost: z.literal(true).optional().describe("No answer comes, so the outcome of a write is unknown."),
});

export const stubs = z
  .record(
    text,
    z.union([z.string(), stub, z.array(stub)], "is not a stub.\nWrite text, {result}, {error}, or a list of those."),
  )
  .describe("By tool, what it gives in place of being called. In a list, the first that fits is used.");

/** In characters. */
export const MAX_MEMORY_LENGTH = 500;

const memoryText = text.max(MAX_MEMORY_LENGTH);
const memory = z.union(
  [
    memoryText,
    object({
      text: memoryText.describe("What it says."),
      outside: flag.describe("It holds outside text, so a task that reads it is tainted."),
    }),
  ],
  `is not a memory.\nWrite up to ${MAX_MEMORY_LENGTH} characters of text, or {text, outside: true}.`,
);

export const memories = z
  .record(name, z.array(memory).max(1000))
  .describe("By agent, what it remembers at the start, oldest first. Their ids are mem_1, mem_2 and so on.");

export const decision = object({
  approve: text.optional().describe("The tool, or the step, that is approved."),
  deny: text.optional().describe("The tool, or the step, that is denied."),
  answer: text.optional().describe("The answer to a question."),
  resolve: text.optional().describe("The tool whose outcome is unknown."),
  as: z.enum(["done", "failed", "retry"]).optional().describe("For resolve: what became of the write. Default done."),
  reason: text.optional().describe("For deny and resolve: what the model is told."),
  by: name.optional().describe("The person who decides, who must be one that may. Default: the operator."),
  arguments: values.optional().describe("For approve: these replace the call's own of the same names."),
  refused: flag.describe("The decision must be refused, for its person or its arguments, and the wait go on."),
  member: name.optional().describe("Only when this member asks."),
  when: values.optional().describe("Only when the arguments hold these."),
}).refine(
  ({ approve, deny, answer, resolve }) => [approve, deny, answer, resolve].filter(Boolean).length === 1,
  "is not one decision.\nGive it exactly one of approve, deny, answer and resolve.",
);

const texts = z.union([text, z.array(text)]);

const expectedCall = object({
  tool: text.describe("The name of the tool."),
  member: name.optional().describe("Only this member's calls count."),
  arguments: values.optional().describe("The call's arguments hold these. Others may be anything."),
  times: wholeNumber.optional().describe("Exactly how often. Default: at least once."),
});

export const expectation = object({
  status: z
    .enum(["completed", "failed", "stopped", "canceled", "waiting"])
    .optional()
    .describe("How the run ended. Default completed."),
  degraded: flag.describe("Whether some of its work did not complete. Default false."),
  reason: text.optional().describe("The code of the run's reason, such as max_hops."),
  output: z.unknown().optional().describe("The exact output. Space around a text does not count."),
  contains: texts.optional().describe("The output holds each of these. Letter case counts."),
  not_contains: texts.optional().describe("It holds none of these."),
  matches: text.max(2000).optional().describe("A regular expression that is found in the output, within a second."),
  schema: jsonSchema.optional().describe("A JSON Schema that the output meets."),
  cel: text.max(2000).optional().describe("A CEL condition over output, input, status, route and cost_usd."),
  route: z
    .array(z.union([name, z.array(name)]))
    .optional()
    .describe("Every task's member, in the order that they started. Those in an inner list may come in any order."),
  called: z.array(name).optional().describe("Each of these members got a task."),
  not_called: z.array(name).optional().describe("None of these did."),
  calls: z.array(expectedCall).optional().describe("Tool calls that passed their gates."),
  max_cost_usd: usd
    .optional()
    .describe("The most that the run cost: each reply's usage, at the price of its member's model."),
  max_model_calls: wholeNumber.optional().describe("The most model calls that it made."),
});

export type Stub = z.infer<typeof stub>;
export type Stubs = z.infer<typeof stubs>;
export type ScriptedDecision = z.infer<typeof decision>;
export type Expectation = z.infer<typeof expectation>;
export type StartingMemories = z.infer<typeof memories>;
