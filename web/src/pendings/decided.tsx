import type { ReactNode } from "react";
import type { Decision, PendingKind } from "../../../src/journal/events.ts";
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

export function describeDecision(kind: PendingKind, { verdict, by, text, arguments: changed }: Decision): string {
  if (verdict === "expired") return "Its time ran out before anyone decided.";
  if (verdict === "void") return "Nobody decided this: its task has ended or changed.";
  const deed = kind !== "approval" && verdict === "denied" ? "Declined" : DEEDS[verdict];
  if (changed) return `${deed} by ${by}, with the arguments changed to ${JSON.stringify(changed)}.`;
  return `${deed} by ${by ?? "the operator"}${text ? `: ${text}` : "."}`;
}

/** Who decided what. */
export function Decided({ kind, decision }: { kind: PendingKind; decision: Decision }): ReactNode {
  return <Note tone={TONES[decision.verdict] ?? "neutral"}>{describeDecision(kind, decision)}</Note>;
}
