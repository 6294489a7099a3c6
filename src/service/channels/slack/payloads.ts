import { z } from "zod";

// The parts of Slack's payloads that Dept reads. Any other payload is acknowledged and ignored.

const id = z.string().regex(/^[A-Z\d]{2,40}$/);
const ts = z.string().regex(/^\d{1,12}\.\d{1,9}$/);
const user = z.object({ id });

/** Whoever has the bot's token can publish a Home tab, but a modal opens only on a click that Dept was sent. */
const modal = z.object({
  type: z.literal("modal"),
  id: z.string(),
  callback_id: z.string(),
  private_metadata: z.string(),
});

/** Edits, deletions, joins and the like have other subtypes, and any app's message has a `bot_id`. */
const message = z.object({
  type: z.enum(["app_mention", "message"]),
  subtype: z.enum(["file_share", "thread_broadcast"]).optional(),
  bot_id: z.null().optional(),
  user: id,
  channel: id,
  channel_type: z.string().optional(),
  text: z.string().default(""),
  ts,
  thread_ts: ts.optional(),
  files: z.array(z.unknown()).optional(),
});

const click = z.object({
  type: z.literal("block_actions"),
  user,
  trigger_id: z.string(),
  actions: z.tuple([z.object({ action_id: z.string(), value: z.string().regex(/^p_\w{1,64}$/) })]),
  container: z.object({ channel_id: id.optional(), message_ts: ts.optional() }),
  message: z
    .object({ thread_ts: ts.optional(), blocks: z.unknown().optional(), attachments: z.unknown().optional() })
    .optional(),
  view: modal.optional(),
});

const inputs = z.record(z.string(), z.record(z.string(), z.object({ value: z.string().nullish() })));

const submission = z.object({
  type: z.literal("view_submission"),
  user,
  view: modal.extend({ state: z.object({ values: inputs }) }),
});

export const payloadSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("event_callback"), event: message }),
  click,
  submission,
]);

export type ChatMessage = z.infer<typeof message>;
export type Click = z.infer<typeof click>;
export type Submission = z.infer<typeof submission>;
