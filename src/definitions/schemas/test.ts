import { z } from "zod";
import { name, object, text } from "./common.ts";
import { replies, scriptedReply } from "./script.ts";
import { decision, expectation, stubs } from "./trial.ts";

const recordedTask = object({
  instructions: text.describe("The key of its prompt and tools."),
  turns: z.array(object({ sent: z.string().describe("What was new in the request."), reply: scriptedReply })),
});

const recording = object({
  run_id: z.string().regex(/^run_\w+$/),
  instructions: z.record(text, z.string()),
  tasks: z.record(text, recordedTask),
});

const shared = {
  vars: z.record(text, z.string()).optional(),
  tools: stubs.optional(),
};

const test = object({
  name: text,
  input: z.unknown().describe("The request: text, or JSON."),
  files: z.array(text).optional().describe("Attachments, by their paths from this file."),
  ...shared,
  limits: z.record(text, z.number()).optional().describe("As --limit takes them."),
  model: text.optional().describe("As --model takes it. It sets only the prices."),
  peers: z
    .record(name, z.array(name))
    .optional()
    .describe("For an agent that runs alone: by agent, those granted to it."),
  replies: replies.optional(),
  recording: recording.optional().describe("In place of replies. `dept test --from <run>` writes it."),
  decisions: z.array(decision).optional().describe("What people decide. Each must be asked for, once."),
  rail_blocks: z.array(text).optional().describe("An HTTP rail's service blocks text that holds one of these."),
  expect: expectation.optional(),
});

export const testFileSchema = object({
  $schema: z.string().optional(),
  run: name.describe("The agent or department that is tested."),
  ...shared,
  tests: z.array(test).min(1),
});

export type TestFile = z.infer<typeof testFileSchema>;
export type Test = z.infer<typeof test>;
export type Recording = z.infer<typeof recording>;
