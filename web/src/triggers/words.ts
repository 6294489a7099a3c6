import { AlarmClock, FileWarning, type LucideIcon, MessageSquare, Webhook } from "lucide-react";
import type { TriggerKind } from "../../../src/definitions/schemas/trigger.ts";
import type { SignatureScheme } from "../../../src/definitions/schemas/webhook.ts";
import type { Answer } from "../api.ts";
import { describeSchedule } from "./times.ts";

export type Trigger = Answer<"GET /triggers">["triggers"][number];
export type TriggerDetails = Answer<"GET /triggers/{name}">;
export type Settings = Answer<"GET /triggers">["settings"];
export type Firing = NonNullable<Trigger["last"]>;

export const KINDS: Record<TriggerKind, string> = {
  schedule: "On a schedule",
  webhook: "When a service sends a webhook",
  chat: "When someone writes in Slack",
};

export const SENDERS: Record<SignatureScheme, string> = {
  github: "GitHub or Gitea",
  stripe: "Stripe",
  slack: "Slack",
  zendesk: "Zendesk",
  standard: "A service with Standard Webhooks or Svix",
  hmac: "A service that signs with an HMAC",
  token: "A service that sends a token",
};

const ICONS = { schedule: AlarmClock, webhook: Webhook, chat: MessageSquare };

/** The reasons whose notes are written for someone with the files at hand. */
const REASONS: Record<string, string> = {
  when: "It did not meet the trigger's condition.",
  own_post: "It was the team's own post.",
  loop: "It echoed the team's own writes, which would have made a loop.",
  quota: "The trigger's quota for the day was spent.",
};

export const listOptions = <Key extends string>(labels: Record<Key, string>) =>
  Object.entries(labels) as [Key, string][];

export const chooseIcon = ({ kind }: Trigger): LucideIcon => (kind ? ICONS[kind] : FileWarning);

/** What sets it off. */
export function describeCause({ kind, on, timezone, webhook, channel }: Trigger): string {
  if (kind === "schedule") return describeSchedule(on ?? "", timezone);
  if (webhook) return `Each webhook from ${SENDERS[webhook.verify].replace(/^A /, "a ")}`;
  return channel
    ? `Each mention and direct message in Slack, through ${channel}`
    : "It starts no run until its errors are mended";
}

/** Why it started no run. */
export function explainFiring({ outcome, reason, note }: Firing): string | undefined {
  if (outcome === "queued") return "It waits for the run before it to end.";
  const reworded = note
    ?.replace(/, run_\w+,/, "")
    .replace(/^The trigger's vars\./, "The var ")
    .replace(/^The trigger's when/, "The condition")
    .replace("with `when`", "with a condition");
  return REASONS[reason ?? ""] ?? reworded;
}

export function explainCost({ usd, because }: NonNullable<TriggerDetails["most_cost_per_day"]>): string {
  if (!usd) return `That is because ${because}.`;
  if (/^\d/.test(because)) return `The budget of ${because}.`;
  return because === "its quota" ? "Its quota." : "The project's daily cap.";
}
