import { z } from "zod";
import { object, text } from "./common.ts";

const reply = object({
  text: z.string().optional(),
  calls: z.array(object({ tool: text, arguments: z.record(z.string(), z.unknown()).optional() })).optional(),
  when: text.optional().describe("Used only when the task's last message or results hold this text."),
});

export const scriptSchema = object({
  $schema: z.string().optional(),
  delay_ms: z.number().min(0).max(10_000).optional().describe("The pause before each word."),
  replies: z
    .record(
      text,
      z.array(z.union([z.string(), reply, z.array(reply)], "is not a reply.\nUse text, or {text, calls, when}.")),
    )
    .describe("For each member, its replies by turn. A list in a turn's place offers choices, picked by `when`."),
});

export type Script = z.infer<typeof scriptSchema>;
export type ScriptedReply = z.infer<typeof reply>;
