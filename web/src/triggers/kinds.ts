import type { TriggerDefinition, TriggerKind } from "../../../src/definitions/schemas/trigger.ts";
import { getOwnZone } from "./times.ts";
import type { Settings } from "./words.ts";

export const findKind = (trigger: TriggerDefinition): TriggerKind =>
  "webhook" in trigger ? "webhook" : "chat" in trigger ? "chat" : "schedule";

/** The keys with which a trigger of this kind begins. A schedule is in the zone of whoever sets it up. */
export function startKind(kind: TriggerKind, slug: string, { chat_channels }: Settings): Partial<TriggerDefinition> {
  if (kind === "schedule") return { schedule: "0 8 * * MON", timezone: getOwnZone() };
  if (kind === "chat") return { chat: { channel: chat_channels[0] ?? "" } };
  const words = slug.toUpperCase().match(/[A-Z]+\d*/g) ?? [];
  return { webhook: { verify: "github", secret_env: [...words, "HOOK_SECRET"].join("_") } };
}

/** Drops the keys that only the other kinds may have. */
export function changeKind(trigger: TriggerDefinition, start: Partial<TriggerDefinition>): TriggerDefinition {
  const { schedule, timezone, catch_up, overlap, webhook, key, chat, ...shared } = trigger;
  return { ...shared, ...start };
}
