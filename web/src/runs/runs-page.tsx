import "./runs-page.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Activity, SearchX } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { apiQuery, formatQuery, path, useCatalog } from "../api.ts";
import { plural } from "../format.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { countFilters, type Filters, readFilters, toQuery } from "./run-filters.ts";
import { RunSearch } from "./run-search.tsx";
import { RunTable } from "./run-table.tsx";

const PAGE = 25;
const REFRESH_MS = { list: 2000, search: 5000 };

const linkTo = (filters: Filters & { before?: string }): string => `/runs?${formatQuery(filters)}`;

function NewChat({ teams, onClose }: { teams: { slug: string; name: string }[]; onClose(): void }): ReactNode {
  return (
    <Dialog title="Chat with" onClose={onClose}>
      {teams.map(({ slug, name }) => (
        <Link key={slug} className="button" href={path`/chat/${slug}`}>
          <span className="clipped grow">{name}</span> <code className="muted">{slug}</code>
        </Link>
      ))}
      {teams.length === 0 && <Link href="/new/agent">There is no agent yet. Create one.</Link>}
    </Dialog>
  );
}

/** It offers each way to look further. `onLeave` is called as one of its links, which then goes away, is followed. */
function NoRuns({
  filters,
  isLaterPage,
  onLeave,
}: {
  filters: Filters;
  isLaterPage: boolean;
  onLeave(): void;
}): ReactNode {
  const { trials, search, ...narrowing } = filters;
  const isNarrowed = countFilters(narrowing) > 0;
  if (!isNarrowed && !search?.trim() && !isLaterPage) {
    return (
      <Empty icon={Activity} title="Nothing has run yet">
        Chat with an agent or a department. Runs from triggers, the API and the command line are listed here too.
      </Empty>
    );
  }
  const ways = (
    <div className="row ways">
      {isNarrowed && <ButtonLink label="Clear the filters" href={linkTo({ search, trials })} onClick={onLeave} />}
      {!trials && (
        <ButtonLink
          label="Look in tests and evaluations too"
          href={linkTo({ ...filters, trials: "true" })}
          onClick={onLeave}
        />
      )}
    </div>
  );
  return (
    <Empty icon={SearchX} title="No run matches" action={ways}>
      {search?.trim() &&
        "A run must have every word, in its request, answer, vars, ids or tool calls. Try fewer words, or only the start of one."}
    </Empty>
  );
}

export default function RunsPage(): ReactNode {
  const [address] = useSearchParams();
  const [, navigate] = useLocation();
  const [isChoosing, setChoosing] = useState(false);
  const results = useRef<HTMLElement>(null);
  const { isAdmin } = useMe();
  const { departments = [], agents = [] } = useCatalog().data ?? {};
  const filters = readFilters(address);
  const before = address.get("before") ?? undefined;
  const list = useQuery({
    ...apiQuery("GET /runs", { query: { ...toQuery(filters), before, limit: PAGE } }),
    refetchInterval: filters.search ? REFRESH_MS.search : REFRESH_MS.list,
    placeholderData: keepPreviousData,
  });
  const { data, isPlaceholderData: isBusy } = list;
  const showResults = (): void => {
    results.current?.focus({ preventScroll: true });
    results.current?.closest("main")?.scrollTo(0, 0);
  };
  const newChat = isAdmin && <Button label="New chat" className="primary" onClick={() => setChoosing(true)} />;
  return (
    <Page title="Runs" about="Every request to an agent or a department, newest first." actions={newChat}>
      <RunSearch
        filters={filters}
        isBusy={isBusy}
        onChange={(changes) => navigate(linkTo({ ...filters, ...changes }), { replace: true })}
      />
      <p className="unseen" role="status">
        {data &&
          !isBusy &&
          filters.search &&
          `Found ${data.next ? "more than " : ""}${plural(data.runs.length, "run")}.`}
      </p>
      <section ref={results} className="run-results" aria-label="Results" aria-busy={isBusy} tabIndex={-1}>
        <Loaded query={list}>
          {({ runs }) =>
            runs.length > 0 ? (
              <RunTable runs={runs} />
            ) : (
              !isBusy && <NoRuns filters={filters} isLaterPage={before !== undefined} onLeave={showResults} />
            )
          }
        </Loaded>
      </section>
      <nav className="row" aria-label="Pages">
        {before && <ButtonLink label="Newest" href={linkTo(filters)} onClick={showResults} />}
        {data?.next && !isBusy && (
          <ButtonLink label="Older" href={linkTo({ ...filters, before: data.next })} onClick={showResults} />
        )}
      </nav>
      {isChoosing && <NewChat teams={[...departments, ...agents]} onClose={() => setChoosing(false)} />}
    </Page>
  );
}
