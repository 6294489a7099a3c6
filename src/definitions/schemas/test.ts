import { z } from "zod";
import { flag, name, object, text } from "./common.ts";
import { replies, scriptedReply } from "./script.ts";
import { decision, expectation, memories, stubs } from "./trial.ts";

export const TESTS_FOLDER = "tests";
/** A recording holds a whole run. */
export const MAX_TEST_FILE_BYTES = 4 * 1024 * 1024;

const recordedTurn = object({
  sent: z.string().describe("What was new in the request."),
  reply: scriptedReply.describe("What the model answered."),
});

const recordedTask = object({
  instructions: text.describe("The key of its prompt and tools."),
  turns: z.array(recordedTurn).describe("Its requests to the model, in order."),
});

const recording = object({
  run_id: z
    .string()
    .regex(/^run_\w+$/)
    .describe("The run that was recorded."),
  instructions: z.record(text, z.string()).describe("Each prompt with its tools, under a key."),
  tasks: z.record(text, recordedTask).describe("By the id of the task."),
});

const shared = {
  vars: z.record(text, z.string()).optional().describe("As --var takes them."),
  tools: stubs.optional(),
};

const test = object({
  name: text.describe("What the test shows."),
  input: z.unknown().optional().describe("The request: text, or JSON. A test of a trigger has none."),
  outside: text.optional().describe("The request is outside text, and this says from where."),
  payload: z
    .unknown()
    .optional()
    .describe("For a webhook trigger: the body. For a chat trigger: the message, or its text."),
  headers: z.record(text, z.string()).optional().describe("For a webhook trigger: the delivery's headers."),
  ignored: flag.describe("For a trigger: its `when` must be false, so that no run starts."),
  files: z.array(text).optional().describe("Attachments, by their paths from this file."),
  ...shared,
  memories: memories.optional(),
  limits: z.record(text, z.number()).optional().describe("As --limit takes them."),
  model: text.optional().describe("As --model takes it. It sets only the prices."),
  now: z.iso
    .datetime({ offset: true, error: "is not a time with its zone.\nFor example: 2026-03-02T08:00:00+01:00" })
    .meta({ pattern: undefined })
    .optional()
    .describe(
      "What expressions read as `now` and `trigger.at`, such as 2026-03-02T08:00:00Z. Default: when the test starts.",
    ),
  peers: z
    .record(name, z.array(name))
    .optional()
    .describe("For an agent that runs alone: by agent, those granted to it."),
  replies: replies.optional(),
  recording: recording.optional().describe("In place of replies. `dept test --from <run>` writes it."),
  started_by: name.optional().describe("The person who starts the run. Default: the operator."),
  decisions: z.array(decision).optional().describe("What people decide. Each must be asked for, once."),
  rail_blocks: z.array(text).optional().describe("An HTTP rail's service blocks text that holds one of these."),
  expect: expectation.optional().describe("What must hold when the run has ended or waits."),
});

export const testFileSchema = object({
  $schema: z.string().optional(),
  run: name.optional().describe("The agent or department that is tested."),
  trigger: name.optional().describe("In place of run: the trigger that is tested, with the team that it starts."),
  ...shared,
  tests: z.array(test).min(1).describe("The tests. Each also has the vars and tools of its file."),
});

export type TestFile = z.infer<typeof testFileSchema>;
export type Test = z.infer<typeof test>;
export type Recording = z.infer<typeof recording>;
