import { type ReactNode, use, useState } from "react";
import { findDecision } from "../../../src/journal/state.ts";
import { describeDecision } from "../pendings/decided.tsx";
import { describePending, PendingCard } from "../pendings/pending-card.tsx";
import { HasMoved, type LiveRun } from "./feed.ts";

const MOST_EARLIER = 10;

/**
 * All that a run has asked of people. A card that was open in this view stays in its place once it is decided. What
 * was decided before takes a line.
 */
export function RunPendings({ run }: { run: LiveRun }): ReactNode {
  const all = [...run.state.pendings.values()].map((one) => ({ pending: one.pending, decision: findDecision(one) }));
  const [earlier] = useState(() => all.flatMap(({ pending, decision }) => (decision ? [{ pending, decision }] : [])));
  const lines = earlier.filter(({ decision }) => decision.verdict !== "void");
  const known = new Set(earlier.map(({ pending }) => pending.id));
  const cards = use(HasMoved) ? [] : all.filter(({ pending }) => !known.has(pending.id));
  return (
    <>
      {lines.length > 0 && (
        <ul className="plain small muted" aria-label="Earlier decisions">
          {lines.length > MOST_EARLIER && <li>The timeline has {lines.length - MOST_EARLIER} earlier decisions.</li>}
          {lines.slice(-MOST_EARLIER).map(({ pending, decision }) => (
            <li key={pending.id}>
              {describePending(pending)} — {describeDecision(pending.kind, decision)}
            </li>
          ))}
        </ul>
      )}
      {cards.map((card) => (
        <PendingCard key={card.pending.id} {...card} status={run.state.status} onDecided={run.wake} />
      ))}
    </>
  );
}
