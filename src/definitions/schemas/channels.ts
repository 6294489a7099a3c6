import { z } from "zod";
import { envName, name, object, text } from "./common.ts";

/** One bare address. It has nothing that could start another address, a comment or a header. */
const EMAIL_ADDRESS = /^[^\s\p{C}@<>()[\]\\,;:"]+@[^\s\p{C}@<>()[\]\\,;:"]+$/u;

export const isEmailAddress = (address: string): boolean => EMAIL_ADDRESS.test(address);

/** Reads `dept@example.com` or `Dept <dept@example.com>`. */
export function parseSender(from: string): { name: string; address: string } | undefined {
  const [, shown = "", address = from] = /^"?([^<>\p{C}]*?)"?\s*<(.*)>$/u.exec(from) ?? [];
  return isEmailAddress(address) ? { name: shown, address } : undefined;
}

const groupSecs = (byDefault: number) =>
  z
    .number()
    .min(0)
    .max(900)
    .optional()
    .describe(
      `What comes within this time of a message to the same address waits, and goes in one digest. Default ${byDefault}.`,
    );

export const DEFAULT_GROUP_SECS = { slack: 10, email: 60 };

const slack = object({
  type: z.literal("slack").describe("A Slack app."),
  bot_token_env: envName.describe("The variable that holds the bot's token, which starts with xoxb-."),
  app_token_env: envName
    .optional()
    .describe("The variable that holds the app-level token, which starts with xapp-. It turns on Socket Mode."),
  signing_secret_env: envName
    .optional()
    .describe("The variable that holds the signing secret, for an app that Slack reaches by HTTP."),
  api_url: z
    .url({ protocol: /^https?$/, error: "is not an http or https URL.\nFor example: https://slack.com/api/" })
    .optional()
    .describe("Where Slack's API is. Default https://slack.com/api/."),
  group_secs: groupSecs(DEFAULT_GROUP_SECS.slack),
});

const email = object({
  type: z.literal("email").describe("A mail server."),
  url_env: envName.describe("The variable that holds its URL, such as smtp://user:password@smtp.example.com:587."),
  from: text
    .refine(parseSender, "is not an email address.\nFor example: dept@example.com, or Dept <dept@example.com>")
    .describe("The sender's address, with or without a name."),
  group_secs: groupSecs(DEFAULT_GROUP_SECS.email),
});

export const NOTIFY_EVENTS = ["pending", "failed", "stopped", "degraded", "missed", "budget"] as const;

const rule = object({
  on: z.array(z.enum(NOTIFY_EVENTS)).min(1).describe("What to tell of."),
  channel: name.describe("One of `channels`."),
  to: z
    .union([text, z.array(text).min(1).max(50)], {
      error: 'must be an address, or a list of them.\nPut a Slack channel in quotes, as in "#approvals".',
    })
    .optional()
    .describe("A Slack channel or user, or an email address, or a list. Default: the people in a pending's `by`."),
  teams: z.array(name).min(1).optional().describe("Only for the runs and triggers of these teams. Default: all."),
});

export const channelsSchema = z.record(name, z.discriminatedUnion("type", [slack, email]));
export const notifySchema = z.array(rule).max(64);

export type SlackSettings = z.infer<typeof slack>;
export type EmailSettings = z.infer<typeof email>;
export type ChannelSettings = SlackSettings | EmailSettings;
export type NotifyRule = z.infer<typeof rule>;
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];

/** The variables that a channel names, by key. Each holds a secret. */
export function listChannelVariables(channel: ChannelSettings): [key: string, variable: string][] {
  return Object.entries(channel).flatMap(([key, value]) =>
    key.endsWith("_env") && value ? [[key, String(value)]] : [],
  );
}
