import { z } from "zod";
import { object, text } from "./common.ts";

const tokens = z.int().nonnegative();

export const scriptedReply = object({
  text: z.string().optional(),
  calls: z
    .array(
      object({
        tool: text,
        arguments: z
          .union([z.record(z.string(), z.unknown()), z.string()])
          .optional()
          .describe("Text is sent as it is."),
      }),
    )
    .optional(),
  when: text.optional().describe("Used only when the task's last message or results hold this text."),
  error: text.optional().describe("The model fails with this."),
  finish: z.enum(["length", "filtered"]).optional().describe("The reply is cut off in this way."),
  usage: object({
    input_tokens: tokens,
    output_tokens: tokens,
    cache_read_tokens: tokens.optional(),
    cache_write_tokens: tokens.optional(),
  })
    .optional()
    .describe("Default: an estimate from the text."),
});

export const replies = z
  .record(
    text,
    z.array(
      z.union(
        [z.string(), scriptedReply, z.array(scriptedReply)],
        "is not a reply.\nUse text, or {text, calls, when}.",
      ),
    ),
  )
  .describe("For each member, its replies by turn. A list in a turn's place offers choices, picked by `when`.");

export const scriptSchema = object({
  $schema: z.string().optional(),
  delay_ms: z.number().min(0).max(10_000).optional().describe("The pause before each word."),
  replies,
});

export type Script = z.infer<typeof scriptSchema>;
export type ScriptedReply = z.infer<typeof scriptedReply>;
