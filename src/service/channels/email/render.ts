import { plural, truncate } from "../../../base/text.ts";
import type { Pending } from "../../../journal/values.ts";
import type { Digest, Item, Message, PendingItem } from "../channel.ts";
import { describeDecision, describeItem, describeOrigin, labelRule } from "../wording.ts";

// An email is plain text. All that a model or a service wrote is quoted line by line, so it cannot pass for Dept's words.

const MAX_QUOTE_LENGTH = 10_000;
const UNSEEN = /[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Each character that would not be seen, or would reorder the others, is spelt out. */
const spellOut = (text: string): string => text.replaceAll(UNSEEN, (one) => `\\u{${one.codePointAt(0)?.toString(16)}}`);
const toLine = (text: string): string => spellOut(text).replaceAll(/\s+/g, " ");

function quote(label: string, text: string | undefined): string[] {
  if (!text) return [];
  const shown = truncate(text, MAX_QUOTE_LENGTH);
  const rest = shown.length < text.length ? `\n${plural(text.length - shown.length, "more character")} not shown.` : "";
  return [`${label}:\n${spellOut(shown).replaceAll(/^/gm, "> ")}${rest}`];
}

function formatRequest({ method, url, headers, body }: NonNullable<Pending["request"]>): string {
  const head = [`${method} ${url}`, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)].join("\n");
  return body ? `${head}\n\n${body}` : head;
}

function getCommand({ id, kind, sign_in }: Pending): string {
  if (kind === "question") return `dept answer ${id} <text>`;
  if (kind === "outcome_unknown") return `dept resolve ${id}, with --done or --failed`;
  return `${sign_in ? `dept connect ${sign_in.agent} ${sign_in.slot}` : `dept approve ${id}`}, or dept deny ${id}`;
}

const quoteOrigin = (item: Item): string[] => quote("The run is for", describeOrigin(item).join("\n"));

function renderPending(item: PendingItem): string[] {
  const { pending, decision, link } = item;
  const { id, by, expires_at, question, request, rule, late_answer } = pending;
  const open = [
    link && `Decide in the web UI: ${link}`,
    `${link ? "Or at" : "Decide at"} the command line: ${getCommand(pending)}`,
    by && `Who may decide: ${by.join(", ")}`,
    expires_at && `It expires at ${expires_at}.`,
  ];
  const lines = decision ? [`${id} no longer waits: ${describeDecision(decision)}.`, link] : open;
  const hasArguments = !question && Object.keys(pending.arguments).length > 0;
  return [
    lines.flatMap((line) => (line ? toLine(line) : [])).join("\n"),
    ...quoteOrigin(item),
    ...quote("The question", question),
    ...quote("The arguments", hasArguments ? JSON.stringify(pending.arguments, null, 2) : undefined),
    ...quote("The request", request && formatRequest(request)),
    ...quote(labelRule(decision), rule),
    ...quote("An answer that came late", late_answer),
    ...quote(
      "It was approved with these arguments",
      decision?.arguments && JSON.stringify(decision.arguments, null, 2),
    ),
  ];
}

/** Its paragraphs. */
function renderItem(item: Item): string[] {
  const title = toLine(describeItem(item));
  if (item.kind === "pending") return [title, ...renderPending(item)];
  if (item.kind === "missed") return [title, `It was due at ${item.at}.`, ...quote("Why", item.cause)];
  if (item.kind === "budget") {
    const effect =
      item.level === "spent" ? "Work that needs more than is left is stopped" : "When it is spent, work is stopped";
    const setting = item.caller === undefined ? "max_daily_usd" : "the quota";
    const until = `This is for ${item.day}. ${effect} until midnight UTC, or until ${setting} is raised.`;
    return [title, until, item.link ?? "See it with: dept usage"];
  }
  const where = item.link ? `${item.run.id}: ${item.link}` : `See it with: dept show ${item.run.id}`;
  return [title, where, ...quoteOrigin(item), ...quote("Why", item.causes.join("\n"))];
}

function renderDigest({ items, omitted, link }: Digest): { subject: string; paragraphs: string[] } {
  const waiting = items.filter((item) => item.kind === "pending" && !item.decision).length;
  const subject = plural(items.length + omitted, "notification") + (waiting > 0 ? `, ${waiting} to decide` : "");
  const rest = omitted > 0 ? [`And ${omitted} more like these. ${link ?? "List them with: dept notifications"}`] : [];
  const sections = [...items.map(renderItem), ...(omitted > 0 ? [rest] : [])];
  return { subject, paragraphs: sections.flatMap((section, index) => (index > 0 ? ["* * *", ...section] : section)) };
}

function render(message: Message): { subject: string; paragraphs: string[] } {
  if (message.kind === "digest") return renderDigest(message);
  if (message.kind === "test") {
    const links = message.link ?? "Set server.public_url in dept.yaml, and emails will link to the web UI.";
    return { subject: "A test message", paragraphs: ["This channel works.", links] };
  }
  if (message.kind === "reply") {
    return { subject: message.run.team, paragraphs: [...message.notes, ...quote("The answer", message.text)] };
  }
  const decided = message.kind === "pending" && message.decision ? ` (${describeDecision(message.decision)})` : "";
  return { subject: describeItem(message) + decided, paragraphs: renderItem(message) };
}

export function renderEmail(message: Message): { subject: string; text: string } {
  const { subject, paragraphs } = render(message);
  return { subject: `[Dept] ${truncate(toLine(subject), 200)}`, text: `${paragraphs.join("\n\n")}\n` };
}
