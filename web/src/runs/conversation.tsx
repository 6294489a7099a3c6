import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { createPortal } from "react-dom";
import { Link } from "wouter";
import type { RunSummary } from "../../../src/service/operations/runs.ts";
import { apiQuery, path } from "../api.ts";
import { ObstacleNotes } from "../obstacles/obstacle-notes.tsx";
import { Button } from "../ui/buttons.tsx";
import { ErrorNote, Loaded, Loading } from "../ui/states.tsx";
import { Scroller } from "./content.tsx";
import { RunControls } from "./controls.tsx";
import { Request, Response } from "./exchange.tsx";
import { HasMoved, isLoaded, type LiveRun, useFeed, useTeam } from "./feed.ts";
import { formatRunCost, RunBadges, TrialNote } from "./status.tsx";
import { TeamView } from "./team-view.tsx";

type Start = LiveRun["state"]["start"];

const PAGE = 20;
/** The most that the API gives at once. */
const MOST = 200;

function Watched({ run }: { run: LiveRun }): ReactNode {
  return <Loaded query={useTeam(run)}>{(shape) => <TeamView run={run} shape={shape} />}</Loaded>;
}

interface TurnProps {
  summary: RunSummary;
  /** Where to draw its team too, from the same feed. */
  beside?: HTMLElement | null;
  onLoaded?(start: Start): void;
}

/** One request and its answer. */
function Turn({ summary, beside, onLoaded }: TurnProps): ReactNode {
  const run = useFeed(summary.run_id);
  const start = run.state?.start;
  useEffect(() => start && onLoaded?.(start), [start, onLoaded]);
  if (!isLoaded(run)) return run.error ? <ErrorNote error={run.error} /> : <Loading />;
  const { state } = run;
  return (
    <article className="turn stack">
      <TrialNote state={state} />
      <Request state={state} />
      <Response run={run} />
      <ObstacleNotes found={run.obstacles} />
      <ErrorNote error={run.error} />
      <footer className="row small">
        <RunBadges run={run} />
        <span className="muted">{formatRunCost(state)}</span>
        <Link href={path`/runs/${run.id}`}>See the run</Link>
        <span className="grow" />
        <RunControls run={run} />
      </footer>
      {beside && createPortal(<Watched run={run} />, beside)}
    </article>
  );
}

interface ConversationProps {
  name: string;
  context?: string;
  /** These two are shown until there is a run. */
  opening: ReactNode;
  wiring: ReactNode;
  /** It is given the vars that the conversation has, or nothing while they are being loaded. */
  composer(vars: Start["vars"] | undefined): ReactNode;
}

/** A context's runs, oldest first, beside the team of the one that is at work. */
export function Conversation({ name, context, opening, wiring, composer }: ConversationProps): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const [beside, setBeside] = useState<HTMLElement | null>(null);
  const [latest, setLatest] = useState<Start>();
  const list = useQuery({
    ...apiQuery("GET /runs", { query: { name, context, limit } }),
    enabled: context !== undefined,
    placeholderData: keepPreviousData,
    refetchInterval: 3000,
  });
  const runs = (list.data?.runs ?? []).filter(({ context_id }) => context_id === context).toReversed();
  const isUnknown = context !== undefined && runs.length === 0 && (list.isPending || list.isPlaceholderData);
  // Working runs take turns, and each would hold a connection, so only the first two are followed.
  const [watched = runs.at(-1), ...queued] = runs.filter(({ status }) => status === "working");
  const newest = queued[0] ?? runs.at(-1);
  const hasBegun = runs.length > 0 || isUnknown;
  const vars = !hasBegun ? {} : latest?.context_id === context ? latest?.vars : undefined;
  return (
    <div className="run-layout chat">
      <div className="stack talk">
        <Scroller key={context} label="Conversation" startsAtEnd latest={runs.at(-1)?.run_id}>
          {runs.length > 0 && list.data?.next && limit < MOST && (
            <Button label="Show earlier" onClick={() => setLimit(limit + PAGE)} />
          )}
          {runs.map((summary) =>
            queued.indexOf(summary) > 0 ? (
              <Link key={summary.run_id} href={path`/runs/${summary.run_id}`}>
                A further request waits for its turn
              </Link>
            ) : (
              <HasMoved key={summary.run_id} value={summary.moved === true}>
                <Turn
                  summary={summary}
                  beside={summary === watched ? beside : null}
                  onLoaded={summary === newest ? setLatest : undefined}
                />
              </HasMoved>
            ),
          )}
          {runs.length === 0 &&
            (list.error ? <ErrorNote error={list.error} retry={list.refetch} /> : isUnknown ? <Loading /> : opening)}
        </Scroller>
        {composer(vars)}
      </div>
      {watched ? <div ref={setBeside} className="beside" /> : wiring}
    </div>
  );
}
