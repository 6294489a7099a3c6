import { z } from "zod";
import { refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import type { JsonSchema } from "../../definitions/schemas/common.ts";
import { parseAs } from "../http/body.ts";

/** Under the 60 s after which the official clients give a call up, which would cancel its run. */
const DEFAULT_WAIT_SECS = 50;
const MAX_WAIT_SECS = 3600;

const text = (description: string) => z.string().optional().describe(description);

// One flat object with nothing required, since many hosts refuse a schema that is a choice of several.
const schema = z.strictObject({
  message: text("The request, with all that the team needs to know. It starts a new run."),
  input: z.unknown().optional(),
  context_id: text("From an earlier result, to make this request a follow-up in the same conversation."),
  run_id: text("Comes back to a run that was waiting or still at work, and starts nothing. Send no request with it."),
  answer: text("With run_id: the user's answer to the run's question. It cannot approve anything."),
  pending_id: text("With answer: the question that it answers."),
  cancel: z.boolean().optional().describe("With run_id: ends that run for good."),
  wait_secs: z
    .number()
    .min(0)
    .max(MAX_WAIT_SECS)
    .default(DEFAULT_WAIT_SECS)
    .describe("After this long the call returns a run_id to come back with, and the work goes on."),
});

export type McpArguments = z.infer<typeof schema>;

/** A workflow's schema as it must read one level down. */
function nested({ $schema: _dialect, $id: _id, ...inner }: JsonSchema): JsonSchema {
  const moved = (key: string, value: unknown): unknown =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, "#/properties/input") : value;
  return { description: "The request. It starts a new run.", ...JSON.parse(JSON.stringify(inner, moved)) };
}

const { message, input: _input, ...others } = z.toJSONSchema(schema, { io: "input" }).properties ?? {};

export function buildInputSchema(workflowInput: JsonSchema | undefined): JsonSchema {
  const request = workflowInput ? { input: nested(workflowInput) } : { message };
  return { type: "object", properties: { ...request, ...others }, additionalProperties: false };
}

/** Models often fill an optional field with null or "", which counts as leaving it out. */
export function parseArguments(given: unknown): McpArguments {
  const filled = Object.entries(isRecord(given) ? given : {}).filter(([, value]) => value !== null && value !== "");
  const args = parseAs(schema, Object.fromEntries(filled), "The call");
  const requests = [args.message, args.input].filter((request) => request !== undefined);
  if (args.run_id !== undefined) {
    const remedy = "To answer its question, use answer. For a follow-up, use context_id in place of run_id.";
    if (requests.length > 0) refuse("A call with run_id takes no new request, so nothing was done.", remedy);
  } else if (args.answer !== undefined || args.cancel) {
    refuse("An answer or a cancel needs its run.", "Add the run_id that the earlier result gave.");
  } else if (requests.length !== 1) {
    refuse("The call needs one request, or a run_id.", "See the tool's input schema.");
  }
  return args;
}
