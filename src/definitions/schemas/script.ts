import { z } from "zod";
import { object, text, wholeNumber } from "./common.ts";

const scriptedCall = object({
  tool: text.describe("The name of the tool."),
  arguments: z
    .union([z.record(z.string(), z.unknown()), z.string()])
    .optional()
    .describe("The call's arguments. Text is sent as it is, so it can be broken JSON."),
});

export const scriptedReply = object({
  text: z.string().optional().describe("What the model says."),
  json: z.unknown().optional().describe("A value that it says as JSON, after any `text`: for an `output_schema`."),
  calls: z.array(scriptedCall).optional().describe("The tools that it calls."),
  when: text
    .optional()
    .describe("Used only when the task's last message or results hold this text, in any letter case."),
  error: text.optional().describe("The model fails with this."),
  malformed: text.optional().describe("It tries a call that cannot be read, for this reason."),
  finish: z.enum(["length", "filtered"]).optional().describe("The reply is cut off in this way."),
  usage: object({
    input_tokens: wholeNumber.describe("Tokens that it was sent."),
    output_tokens: wholeNumber.describe("Tokens that it wrote."),
    cache_read_tokens: wholeNumber.optional().describe("Tokens read from a cache."),
    cache_write_tokens: wholeNumber.optional().describe("Tokens written to a cache."),
  })
    .optional()
    .describe("What the reply is charged for. Default: an estimate from the text."),
});

const turn = z.union(
  [z.string(), scriptedReply, z.array(scriptedReply)],
  "is not a reply.\nUse text, or {text, calls, when}.",
);

export const replies = z
  .record(text, z.array(turn))
  .describe("For each member, its replies by turn. A list in a turn's place offers choices, picked by `when`.");

export const scriptSchema = object({
  $schema: z.string().optional(),
  delay_ms: z.number().min(0).max(10_000).optional().describe("The pause before each word, in milliseconds."),
  requests: z
    .array(text)
    .min(1)
    .optional()
    .describe(
      "The replies are played only for a request that holds one of these texts, and once for each in a conversation. Any other request is told that they are scripted.",
    ),
  replies,
});

export type Script = z.infer<typeof scriptSchema>;
export type ScriptedReply = z.infer<typeof scriptedReply>;
