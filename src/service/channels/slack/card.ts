import type { Button, KnownBlock } from "@slack/web-api";
import { spellOut } from "../../../base/text.ts";
import type { Pending } from "../../../journal/values.ts";
import type { Item, PendingItem } from "../channel.ts";
import { describeDecision, describeItem, describeOrigin, labelRule } from "../wording.ts";
import {
  bold,
  button,
  code,
  footnote,
  header,
  line,
  linkToDept,
  measure,
  type Part,
  quote,
  ROOM_BYTES,
  richText,
  shorten,
  span,
} from "./blocks.ts";

const MAX_REASON_CHARS = 500;

export const ACTIONS = {
  approve: { label: "Approve", style: "primary" },
  change: { label: "Change" },
  answer: { label: "Answer", style: "primary" },
  deny: { label: "Deny", style: "danger" },
  done: { label: "It happened" },
  failed: { label: "It did not happen" },
  retry: { label: "Send it again", style: "danger" },
} satisfies Record<string, { label: string; style?: Button["style"] }>;

export type Action = keyof typeof ACTIONS;

export interface CardOptions {
  /** Slack has a way to send Dept a click. */
  takesClicks: boolean;
  roomBytes?: number;
}

/** Each character that would not be seen is spelt out. */
const showLines = (text: string): string => text.split("\n").map(spellOut).join("\n");
const showJson = (value: unknown): Part => code(showLines(JSON.stringify(value, null, 2)));
const label = (text: string): Part => line(bold(text));

export function showOrigin(item: Item): Part[] {
  const facts = describeOrigin(item);
  return facts.length > 0 ? [label("The run is for"), quote(facts.join("\n"))] : [];
}

function showRequest(request: Pending["request"]): Part[] {
  if (!request) return [];
  const { method, url, headers, body } = request;
  const head = [`${method} ${url}`, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)];
  return [label("Request"), code(head.map(spellOut).join("\n") + (body ? `\n\n${showLines(body)}` : ""))];
}

/** All that a person needs to decide, uncut. Once an approver has changed the call, it shows what they approved. */
function listDetails({ pending, decision }: PendingItem): Part[] {
  const { kind, step, question, rule, late_answer, arguments: asked } = pending;
  const hasArguments = step ? Object.keys(asked).length > 0 : kind !== "question" && kind !== "sign_in";
  const call = decision?.arguments
    ? [label("Asked for"), showJson(asked), label("Changed to"), showJson(decision.arguments)]
    : [label(step ? "About" : "Arguments"), showJson(asked)];
  return [
    ...(question ? [quote(showLines(question))] : []),
    ...(hasArguments ? call : []),
    ...showRequest(decision?.arguments ? decision.request : pending.request),
    ...(rule ? [line(bold(`${labelRule(decision)}: `), span(spellOut(rule)))] : []),
    ...(late_answer ? [label("Its worker has since reported"), code(showLines(late_answer))] : []),
  ];
}

const isShownWhole = (item: PendingItem, roomBytes = ROOM_BYTES): boolean =>
  !item.isWithheld && measure(listDetails(item)) <= roomBytes;

/** What may be done with it in Slack. A request that cannot be shown whole can only be denied. */
export function listActions(item: PendingItem, roomBytes?: number): Action[] {
  const { kind, input_schema, run_ended, arguments: asked } = item.pending;
  const isWhole = isShownWhole(item, roomBytes);
  if (item.decision) return [];
  if (kind === "outcome_unknown") return isWhole ? ["done", "failed", ...(run_ended ? [] : ["retry" as const])] : [];
  if (!isWhole || kind === "sign_in") return ["deny"];
  if (kind === "question") return ["answer", "deny"];
  return input_schema && Object.keys(asked).length > 0 ? ["approve", "change", "deny"] : ["approve", "deny"];
}

function explainOmission({ isWithheld, decision, pending }: PendingItem): Part {
  const cause = isWithheld ? "A guardrail hides a part of this request" : "This request is too long to show whole here";
  const remedy = `Read and decide it in the web UI, or with \`dept pending ${pending.run_id}\`.`;
  return line(span(decision ? `${cause}.` : `${cause}, so it cannot be approved in Slack. ${remedy}`));
}

function showOutcome({ pending: { sign_in }, decision }: PendingItem): Part[] {
  if (decision) {
    const reason = decision.text ? [quote(shorten(showLines(decision.text), MAX_REASON_CHARS))] : [];
    return [label(describeDecision(decision)), ...reason];
  }
  return sign_in
    ? [line(span(`Sign in from the web UI, or with \`dept connect ${sign_in.agent} ${sign_in.slot}\`.`))]
    : [];
}

function describeTerms({ pending: { id, run_id, by, started_by = [], expires_at }, decision }: PendingItem): string {
  const expiry = expires_at && !decision && `Expires ${expires_at.slice(0, 16).replace("T", " ")} UTC`;
  const starters = started_by.length > 0 && `Started by ${spellOut(started_by.join(", "))}`;
  return [by && `For ${by.join(" or ")}`, starters, expiry, id, run_id].filter(Boolean).join(" · ");
}

export function drawCard(item: PendingItem, { takesClicks, roomBytes }: CardOptions): KnownBlock[] {
  const details = isShownWhole(item, roomBytes) ? listDetails(item) : [explainOmission(item)];
  const buttons = (takesClicks ? listActions(item, roomBytes) : []).map((action) => {
    const look: { label: string; style?: Button["style"] } = ACTIONS[action];
    return button(look.label, action, item.pending.id, look.style);
  });
  return [
    header(describeItem(item)),
    ...richText([...showOrigin(item), ...details, ...showOutcome(item), ...linkToDept(item.link)]),
    ...(buttons.length > 0 ? [{ type: "actions", elements: buttons } as const] : []),
    footnote(describeTerms(item)),
  ];
}
