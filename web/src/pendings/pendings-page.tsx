import "./pendings-page.css";
import { Inbox } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useApi } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Note } from "../ui/states.tsx";
import { PendingCard } from "./pending-card.tsx";
import type { Waiting } from "./use-waiting.ts";

/** A card that no longer waits keeps its place, so that another's Approve never slides under a finger. */
function Cards({ pending, next }: Waiting): ReactNode {
  const [shown, setShown] = useState(pending);
  const arrived = pending.filter(({ id }) => !shown.some((one) => one.id === id));
  if (arrived.length > 0) setShown([...shown, ...arrived]);
  const open = new Map(pending.map((one) => [one.id, one]));
  if (shown.length === 0) {
    return (
      <Empty icon={Inbox} title="Nothing waits for you">
        When an agent needs an approval or an answer, or cannot tell whether a write went through, it asks here.
      </Empty>
    );
  }
  return (
    <div className="stack inbox">
      <div className="row">
        <p className="grow muted" role="status">
          {open.size === 0 ? "Nothing more waits." : `${open.size}${next ? "+" : ""} waiting, oldest first`}
        </p>
        <Button label="Clear the settled" disabled={shown.length === open.size} onClick={() => setShown(pending)} />
      </div>
      {shown.map((one) => (
        <PendingCard key={one.id} pending={open.get(one.id) ?? one} hasRunLink isGone={!open.has(one.id)} />
      ))}
      {next && <Note tone="neutral">More are waiting. They come in as these are decided.</Note>}
    </div>
  );
}

export default function PendingsPage(): ReactNode {
  const waiting = useApi("GET /pendings", { query: { limit: 50 } }, 2000);
  // What an earlier visit left in the cache may have been decided long ago.
  const query = waiting.isFetchedAfterMount ? waiting : ({ ...waiting, data: undefined } as typeof waiting);
  return (
    <Page title="Inbox" about="Approvals, questions, sign-ins and unknown outcomes, from every run.">
      <Loaded query={query}>{(data) => <Cards {...data} />}</Loaded>
    </Page>
  );
}
