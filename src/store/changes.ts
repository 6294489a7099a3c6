import {
  assumedUsd,
  type Decision,
  getKindForStarter,
  type JournalEvent,
  type PendingKind,
} from "../journal/events.ts";
import { LEDGER_IN_USE, splitLedger } from "../journal/mark-store.ts";
import type { NewNotification } from "../journal/notifications.ts";
import { LARGE_EVENT_BYTES, outlineEvent } from "../journal/outline.ts";
import { dailyPool, type EncodedEvent, nameAttempt, type UsageRow, utcDay } from "../journal/store.ts";
import { isNotifiable } from "../journal/traits.ts";
import { encodeCause, encodeTerms } from "./grouping.ts";

interface Amounts {
  message: string;
  input: number;
  output: number;
  usd: number;
}

interface Call extends Amounts, Pick<UsageRow, "day" | "member" | "agent" | "caller" | "model"> {
  /** Its reservation is drawn from this, unless a cap has had it drawn already. */
  pool: string;
}

/** What an event does to a store's indexes, in the commit that stores it. */
export type Change =
  | ({ is: "call" } & Call)
  | ({ is: "charge"; estimated: boolean } & Amounts)
  | {
      is: "pending";
      id: string;
      kind: PendingKind;
      json: string;
      terms: string;
      starter: string | null;
      at: number;
      expires_at: number | null;
    }
  | { is: "cause"; cause: string }
  | { is: "verdict"; id: string; verdict: Decision["verdict"] }
  /** That message has been taken in, or with null all of them. */
  | { is: "taken"; subject: string | null }
  | { is: "notification"; id: number }
  /** A person is to be told, through a channel. */
  | ({ is: "notice" } & NewNotification)
  /** Readers are given no event between the first and this one. */
  | { is: "aside"; id: number }
  /** If it was set aside, it is a suspect again. */
  | { is: "reopened" }
  | { is: "outline"; id: number; json: string }
  /** A definition's hash, a file's id or a ledger, which is then kept for as long as the run is. */
  | { is: "use"; thing: string };

function listIndexChanges(event: JournalEvent): Change[] {
  switch (event.type) {
    case "model.requested": {
      const { message, member, agent, callers = [], model, reserved, reserved_usd: usd, at } = event;
      const who = { day: utcDay(at), member, agent, caller: callers[0] ?? null, model, pool: dailyPool(at) };
      return [{ is: "call", message, input: reserved.input_tokens, output: reserved.output_tokens, usd, ...who }];
    }
    case "model.replied":
    case "model.failed": {
      const { input_tokens: input, output_tokens: output } = event.usage;
      // The stores sum the cost of estimated calls as assumed.
      const estimated = event.cost_usd > 0 ? assumedUsd(event) > 0 : event.usage.estimated === true;
      return [{ is: "charge", message: event.message, input, output, usd: event.cost_usd, estimated }];
    }
    case "pending.opened": {
      const { id, kind, expires_at } = event.pending;
      const attempt = kind === "outcome_unknown" && event.call ? nameAttempt(event.call, event.subject) : undefined;
      const json = JSON.stringify({ ...event.pending, attempt });
      return [
        {
          is: "pending",
          id,
          kind: getKindForStarter(event.pending),
          json,
          ...encodeTerms(event.pending),
          at: event.at,
          expires_at: expires_at ? Date.parse(expires_at) : null,
        },
      ];
    }
    case "pending.closed":
      return [
        { is: "verdict", id: event.pending_id, verdict: event.decision.verdict },
        { is: "taken", subject: event.pending_id },
      ];
    case "task.noted":
    case "task.canceling":
    case "approval.refused":
      return [{ is: "taken", subject: event.mail }];
    case "run.set_aside":
      return [{ is: "aside", id: event.id }];
    case "run.reopened":
      return [{ is: "reopened" }];
    case "run.ended": {
      const cause = encodeCause(event.outcome);
      return [{ is: "taken", subject: null }, ...(cause ? [{ is: "cause", cause } as const] : [])];
    }
    default:
      return [];
  }
}

const FILE_ID = /(?<="id":")file_[0-9a-f]{20}(?=")/g;

/** Files are looked for in the text, so that no kind of event that holds one can be overlooked. */
export function findUses({ event, json }: EncodedEvent): string[] {
  const pinned = event.type === "run.started" || event.type === "run.changed" ? event.definition : undefined;
  const files = json.includes('"file_') ? (json.match(FILE_ID) ?? []) : [];
  const ledgers = event.type === "run.started" && event.ledger ? splitLedger(event.ledger) : [];
  return [...(pinned ? [pinned] : []), ...files, ...ledgers.map((ledger) => LEDGER_IN_USE + ledger)];
}

export function encodeOutline({ event, json }: EncodedEvent): string | undefined {
  const isLarge = json.length * 3 > LARGE_EVENT_BYTES && Buffer.byteLength(json) > LARGE_EVENT_BYTES;
  const outline = isLarge ? outlineEvent(event) : undefined;
  return outline && JSON.stringify(outline);
}

export function listChanges(encoded: EncodedEvent): Change[] {
  const { event } = encoded;
  const changes = listIndexChanges(event);
  if (isNotifiable(event)) changes.push({ is: "notification", id: event.id });
  for (const notification of encoded.notifications ?? []) changes.push({ is: "notice", ...notification });
  for (const thing of findUses(encoded)) changes.push({ is: "use", thing });
  const json = encodeOutline(encoded);
  if (json) changes.push({ is: "outline", id: event.id, json });
  return changes;
}
