import "./pendings-page.css";
import { useQuery } from "@tanstack/react-query";
import { Inbox, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useParams } from "wouter";
import { apiQuery, hasStatus, useApi } from "../api.ts";
import { StuckRuns } from "../obstacles/stuck-runs.tsx";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, ErrorNote, Loaded, Loading, Note } from "../ui/states.tsx";
import { PendingCard } from "./pending-card.tsx";
import { queryPending } from "./use-decision.ts";
import type { Listed } from "./use-waiting.ts";

const PAGE = 50;
const AGAIN_MS = 2000;

/** What waits, with the reader's own among it however many others are older. */
function useInbox() {
  const all = useApi("GET /pendings", { query: { limit: PAGE } }, AGAIN_MS);
  const hidesOwn = Boolean(all.data?.next) && all.data?.pending.some(({ may_decide }) => !may_decide) === true;
  const query = { limit: PAGE, may_decide: true };
  const own = useQuery({ ...apiQuery("GET /pendings", { query }), enabled: hidesOwn, refetchInterval: AGAIN_MS });
  const listed = [...((hidesOwn && own.data?.pending) || []), ...(all.data?.pending ?? [])];
  // What an earlier visit left in the cache may have been decided long ago.
  const isFresh = all.isFetchedAfterMount && all.data && (!hidesOwn || own.isFetchedAfterMount);
  const open = isFresh ? new Map(listed.map((one) => [one.id, one])) : undefined;
  return { open, hasMore: Boolean(all.data?.next), error: all.error, refetch: all.refetch };
}

function describeCount(open: Listed[], hasMore: boolean): string {
  if (open.length === 0) return "Nothing more waits.";
  const own = open.filter(({ may_decide }) => may_decide).length;
  const all = `${open.length}${hasMore ? "+" : ""} waiting`;
  return own === open.length || own === 0 ? `${all}, oldest first` : `${all}, ${own} for you`;
}

/** A card that no longer waits keeps its place, so that another's Approve never slides under a finger. */
function AllCards(): ReactNode {
  const { open, hasMore, error, refetch } = useInbox();
  const [shown, setShown] = useState<Listed[]>([]);
  const waiting = [...(open?.values() ?? [])];
  const arrived = waiting.filter(({ id }) => !shown.some((one) => one.id === id));
  if (arrived.length > 0) setShown([...shown, ...arrived]);
  const own = shown.filter(({ may_decide }) => may_decide);
  const others = shown.filter(({ may_decide }) => !may_decide);
  const draw = (one: Listed): ReactNode => (
    <PendingCard key={one.id} pending={open?.get(one.id) ?? one} isGone={open && !open.has(one.id)} />
  );
  const clear = (): void => {
    setShown(shown.filter(({ id }) => open?.has(id)));
    document.querySelector("main")?.focus();
  };
  const hasCards = open && shown.length > 0;
  return (
    <Page
      title="Inbox"
      about={<p role="status">{hasCards ? describeCount(waiting, hasMore) : "What your teams ask of people."}</p>}
      actions={hasCards && <Button label="Clear the settled" disabled={shown.length === open.size} onClick={clear} />}
    >
      <div className="stack inbox">
        {!open && shown.length === 0 && (error ? <ErrorNote error={error} retry={refetch} /> : <Loading />)}
        {open && shown.length === 0 && (
          <Empty icon={Inbox} title="Nothing waits for you">
            When an agent needs an approval or an answer, or cannot tell whether a write went through, it asks here.
          </Empty>
        )}
        {own.map(draw)}
        {open && <StuckRuns except={shown.map(({ run_id }) => run_id)} />}
        {own.length > 0 && others.length > 0 && <h2>For others</h2>}
        {others.map(draw)}
        {hasMore && <Note tone="neutral">More are waiting. They come in as these are decided.</Note>}
      </div>
    </Page>
  );
}

/** Where an email or a Slack message leads. */
function OneCard({ id }: { id: string }): ReactNode {
  const query = useQuery({
    ...queryPending(id),
    refetchInterval: ({ state }) => !state.data?.decision && !hasStatus(state.error, 404) && AGAIN_MS,
  });
  return (
    <Page title="Inbox" actions={<ButtonLink label="All that waits" href="/inbox" />}>
      <div className="stack inbox">
        {hasStatus(query.error, 404) ? (
          <Empty icon={SearchX} title="There is no such card" action={<Link href="/runs">Search the runs</Link>}>
            The link may be incomplete, or its run may have been pruned.
          </Empty>
        ) : (
          <Loaded query={query}>{(pending) => <PendingCard pending={pending} decision={pending.decision} />}</Loaded>
        )}
      </div>
    </Page>
  );
}

export default function PendingsPage(): ReactNode {
  const { id } = useParams<{ id?: string }>();
  return id ? <OneCard key={id} id={id} /> : <AllCards />;
}
