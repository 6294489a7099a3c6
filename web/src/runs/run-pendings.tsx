import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, use, useState } from "react";
import { Link } from "wouter";
import { findDecision } from "../../../src/journal/state.ts";
import { apiQuery, path } from "../api.ts";
import { describeDecision, describeRecord } from "../pendings/decided.tsx";
import { describePending, PendingCard } from "../pendings/pending-card.tsx";
import { useMe } from "../session.ts";
import { ErrorNote } from "../ui/states.tsx";
import { HasMoved, type LiveRun } from "./feed.ts";

const MOST_EARLIER = 10;

/**
 * A run's events say neither who may decide a pending, nor that one was decided while the run could not go on. The list
 * does, and is asked for again whenever another is open.
 */
function useListed(run: string, open: string[]) {
  const { data, error, isPlaceholderData, isFetchedAfterMount } = useQuery({
    ...apiQuery("GET /pendings", { query: { run, limit: 1000 } }, open),
    enabled: open.length > 0,
    placeholderData: keepPreviousData,
    refetchInterval: 3000,
  });
  const isWhole = data !== undefined && !data.next && !isPlaceholderData && isFetchedAfterMount;
  return { listed: new Map(data?.pending.map((one) => [one.id, one])), isWhole, error: data ? null : error };
}

/**
 * All that a run has asked of people. A card that was open in this view stays in its place once it is decided. What
 * was decided before takes a line.
 */
export function RunPendings({ run }: { run: LiveRun }): ReactNode {
  const { name } = useMe();
  const all = [...run.state.pendings.values()].map((one) => ({ pending: one.pending, decision: findDecision(one) }));
  const [earlier] = useState(() => all.flatMap(({ pending, decision }) => (decision ? [{ pending, decision }] : [])));
  const lines = earlier.filter(({ decision }) => decision.verdict !== "void");
  const known = new Set(earlier.map(({ pending }) => pending.id));
  const cards = use(HasMoved) ? [] : all.filter(({ pending }) => !known.has(pending.id));
  const open = cards.flatMap(({ pending, decision }) => (decision ? [] : pending.id));
  const { listed, isWhole, error } = useListed(run.id, open);
  return (
    <>
      <ErrorNote error={error} />
      {lines.length > 0 && (
        <ul className="plain stack tight small muted" aria-label="Earlier decisions">
          {lines.length > MOST_EARLIER && <li>The timeline has {lines.length - MOST_EARLIER} earlier decisions.</li>}
          {lines.slice(-MOST_EARLIER).map(({ pending, decision }) => (
            <li key={pending.id}>
              {describePending(pending)} — {describeDecision(pending.kind, decision, name)}{" "}
              <Link href={path`/inbox/${pending.id}`}>{describeRecord(decision) || "See the card"}</Link>
            </li>
          ))}
        </ul>
      )}
      {cards.map(({ pending, decision }) => (
        <PendingCard
          key={pending.id}
          pending={listed.get(pending.id) ?? pending}
          decision={decision}
          isGone={isWhole && !listed.has(pending.id)}
          status={run.state.status}
          onDecided={run.wake}
        />
      ))}
    </>
  );
}
