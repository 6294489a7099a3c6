import type { ChannelSettings } from "../../definitions/schemas/channels.ts";
import type { Project } from "../../engine/project.ts";
import type { Destination, Missed } from "../../journal/notifications.ts";
import type { Decision, EndStatus, Pending } from "../../journal/values.ts";

// Messages are data, which each channel renders. They hold no secret and nothing that a rail hides. Any text in them
// may come from a model or a stranger, so a channel must show it as text.

/** Whom and what a run is for. A value that a rail would hide is null. */
export interface Origin {
  vars: Record<string, string | null>;
  /** As it was named. Absent when Dept made the name up. */
  context?: string | null;
}

export interface AboutRun {
  run: { id: string; team: string; caller?: string };
  /** Absent from what goes to a thread. */
  origin?: Origin;
  /** Its page in the web UI, when dept.yaml has `server.public_url`. Opening it changes nothing. */
  link?: string;
}

export interface PendingItem extends AboutRun {
  kind: "pending";
  pending: Pending;
  /** A rail hides a part of it, so its arguments and request are left out. It must be decided where they can be seen. */
  isWithheld?: boolean;
  /** Set once it has been decided anywhere, has expired or is void. */
  decision?: Decision;
}

export interface EndItem extends AboutRun {
  kind: "failed" | "stopped" | "degraded";
  /** The reason, or each gap. */
  causes: string[];
}

export interface BudgetItem {
  kind: "budget";
  level: "nearly_spent" | "spent";
  /** Whose quota it is. Absent for `max_daily_usd`. */
  caller?: string;
  /** In UTC. */
  day: string;
  limitUsd: number;
  usedUsd: number;
  link?: string;
}

/** What a rule in `notify` can tell of. */
export type Item = PendingItem | EndItem | BudgetItem | (Missed & { link?: string });

/** A burst. Every pending is among its items, and `omitted` counts the others for which there was no room. */
export interface Digest {
  kind: "digest";
  items: Item[];
  omitted: number;
  link?: string;
}

/** For the thread that started a run, in words that any caller may read. */
export interface Reply extends AboutRun {
  kind: "reply";
  /** `waiting` is for an approval, an unknown outcome or a sign-in. A question comes as a pending. */
  status: EndStatus | "waiting";
  /** The answer, or what there was of it. It may be long, and is empty when there is none. */
  text: string;
  /** Dept's own sentences: why it failed or waits, what is missing, and which files it made. */
  notes: string[];
}

export type Message = Item | Digest | Reply | { kind: "test"; link?: string };

/** What a channel needs to find a message again. It is kept in the store as JSON. */
export type Receipt = Record<string, string>;

export interface SendOptions {
  /** The same at every try of this message. */
  id: string;
  /** Aborts when the process stops, or the try has taken too long. */
  signal: AbortSignal;
}

/** Each call is one try. The queue retries whatever it throws, unless that is a final `ChannelError`. */
export interface Channel {
  /** The most items in a digest. */
  maxItems: number;
  /** Gives a receipt if the message can be updated. */
  send(destination: Destination, message: Message, options: SendOptions): Promise<Receipt | undefined>;
  /** Replaces a message that holds a pending, when that is decided. */
  update?(receipt: Receipt, message: Message, options: SendOptions): Promise<void>;
}

export interface ChannelContext<Settings extends ChannelSettings = ChannelSettings> {
  name: string;
  settings: Settings;
  project: Project;
}

export class ChannelError extends Error {
  /** No later try can work, as when there is no such address. A bad key is not final, since it can be replaced. */
  readonly isFinal: boolean;
  /** How long the service asked to be left. */
  readonly waitMs?: number;

  constructor(message: string, { isFinal = false, waitMs }: { isFinal?: boolean; waitMs?: number } = {}) {
    super(message);
    this.isFinal = isFinal;
    this.waitMs = waitMs;
  }
}

export function readVariable({ project, name }: ChannelContext, variable: string): string {
  const value = project.catalog.env[variable]?.trim();
  if (!value) throw new ChannelError(`${variable} is not set, and the channel ${name} needs it. Add it to .env.`);
  return value;
}
