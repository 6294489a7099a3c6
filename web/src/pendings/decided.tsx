import type { ReactNode } from "react";
import type { Decision, PendingKind, Via } from "../../../src/journal/events.ts";
import { formatMoment } from "../format.ts";
import { useMe } from "../session.ts";
import { Note, type Tone } from "../ui/states.tsx";

type Verdict = Decision["verdict"];

const DEEDS: Record<Exclude<Verdict, "expired" | "void">, string> = {
  approved: "Approved",
  denied: "Denied",
  answered: "Answered",
  done: "Settled as done",
  failed: "Settled as failed",
  retry: "Sent again",
  signed_in: "Signed in",
};
const TONES: Partial<Record<Verdict, Tone>> = {
  approved: "good",
  answered: "good",
  done: "good",
  signed_in: "good",
  expired: "warning",
};
const WAYS: Record<Via, string> = {
  cli: "at the command line",
  library: "through a program",
  api: "through the API",
  web: "in the web UI",
  a2a: "over A2A",
  mcp: "over MCP",
  chat: "in a chat",
  slack: "in Slack",
  test: "in a test",
};

/** `reader` is the name of whoever is signed in. */
export function describeDecision(kind: PendingKind | undefined, decision: Decision, reader?: string): string {
  const { verdict, by = "operator", text, arguments: changed } = decision;
  if (verdict === "expired") return "Its time ran out before anyone decided.";
  if (verdict === "void") return "Nobody decided this: its task has ended or changed.";
  const deed = kind && kind !== "approval" && verdict === "denied" ? "Declined" : DEEDS[verdict];
  const who =
    by === reader ? "you" : by.replace(/^operator:(.+)/, "the operator ($1)").replace(/^operator$/, "the operator");
  return `${deed}${changed ? " with changes" : ""} by ${who}${text ? `: ${text}` : "."}`;
}

/** When and through what. A decision of format 1 says neither. */
export function describeRecord({ at, via }: Decision): string {
  return [at && formatMoment(at), via && WAYS[via]].filter(Boolean).join(", ");
}

interface DecidedProps {
  kind: PendingKind;
  decision: Decision;
  /** The reader has just tried to decide it again. */
  isLate: boolean;
}

/** Who decided what, as the server has it on record. */
export function Decided({ kind, decision, isLate }: DecidedProps): ReactNode {
  const { name } = useMe();
  const lateness = decision.by === name ? "You had already decided this. " : "Your decision came too late. ";
  return (
    <Note tone={isLate ? "warning" : (TONES[decision.verdict] ?? "neutral")}>
      <span>
        {isLate && lateness}
        {describeDecision(kind, decision, name)}
      </span>{" "}
      <span className="small muted record">{describeRecord(decision)}</span>
    </Note>
  );
}
