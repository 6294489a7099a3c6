import { z } from "zod";
import { flag, name, object, text, timezone, usd } from "./common.ts";
import { expression, mapping } from "./orchestration.ts";
import { webhookSchema } from "./webhook.ts";

export const TRIGGER_KINDS = ["schedule", "webhook", "chat"] as const;
export type TriggerKind = (typeof TRIGGER_KINDS)[number];

const chat = object({
  channel: name.describe("The name of a Slack channel in `channels` of dept.yaml."),
  guests: flag.describe(
    "Guests and people of other workspaces may start it too. Default: only if they are in `people`.",
  ),
});

export const triggerSchema = object({
  $schema: z.string().optional(),
  description: text.optional().describe("What it is for."),
  run: name.describe("The agent or department that it starts."),
  schedule: text.max(200).optional().describe("Cron: five fields, or six with seconds first."),
  timezone: timezone.optional().describe("The schedule's zone. Default: that of dept.yaml, else the machine's."),
  catch_up: z
    .enum(["latest", "all", "none"])
    .optional()
    .describe("Which of the occurrences that came while no server ran are made up for. Default latest."),
  overlap: z
    .enum(["skip", "queue", "allow"])
    .optional()
    .describe("What becomes of an occurrence that comes before the last run has ended. Default skip."),
  webhook: webhookSchema.optional().describe("Each signed request to POST /hooks/<slug> starts a run."),
  chat: chat.optional().describe("Each mention and direct message starts a run, and a thread is a context."),
  when: expression.optional().describe("A CEL condition. No run starts when it is false."),
  prompt: text.optional().describe("Fixed text for the team. Nothing in it is filled in."),
  input: mapping
    .optional()
    .describe("What the team is given: a CEL expression, or a map of them. Default: the body or the message."),
  context: expression.optional().describe("The CEL of a conversation's name. Default: a new one, or a chat's thread."),
  vars: z.record(text, expression).optional().describe("The CEL of each of the run's vars."),
  key: expression.optional().describe("For a webhook: the CEL of a delivery's identity. One key starts one run."),
  max_daily_usd: usd.optional().describe("Its quota for a UTC day. Default: that of `callers` in dept.yaml, else 20."),
});

export type TriggerDefinition = z.infer<typeof triggerSchema>;

export const listKinds = (trigger: TriggerDefinition): TriggerKind[] => TRIGGER_KINDS.filter((kind) => trigger[kind]);

const CALLER_PREFIX = "trigger:";

/** No token can have such a name. */
export const nameTriggerCaller = (slug: string): string => CALLER_PREFIX + slug;

export const findTriggerSlug = (caller?: string | null): string | undefined =>
  caller?.startsWith(CALLER_PREFIX) ? caller.slice(CALLER_PREFIX.length) : undefined;

/** What sets it off, in a few words. */
export function describeSource(slug: string, { schedule, webhook, chat }: TriggerDefinition): string {
  return schedule ?? (webhook ? `POST /hooks/${slug} (${webhook.verify})` : `messages in ${chat?.channel}`);
}
