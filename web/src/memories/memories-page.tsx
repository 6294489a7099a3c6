import "./memories.css";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Brain, SearchX, Trash2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { api, formatQuery, path, useApi } from "../api.ts";
import { formatMoment } from "../format.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink, IconButton } from "../ui/buttons.tsx";
import { Select } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Badge, Empty, ErrorNote, Loading } from "../ui/states.tsx";
import { TextFilter } from "../ui/text-filter.tsx";
import { countMemories, EraseCustomer, EraseOne } from "./erase.tsx";
import { type Memory, nameCaller, nameCustomer, readVars } from "./whose.ts";

type Filters = Partial<Record<"agent" | "vars" | "search", string>>;
type Erasing = { memory: Memory; isWholeCustomer?: boolean };

const linkTo = (filters: Filters): string => `/memories?${formatQuery(filters)}`;

/** The memories of one agent, for one caller's customer. */
function Group({ memories, onErase }: { memories: Memory[]; onErase(erasing: Erasing): void }): ReactNode {
  const { isAdmin } = useMe();
  const first = memories[0] as Memory;
  const customer = nameCustomer(first.vars);
  return (
    <article className="card stack tight memories">
      <header className="row">
        <div className="grow">
          <h2>
            {customer ? <Link href={linkTo({ vars: JSON.stringify(first.vars) })}>{customer}</Link> : "No one customer"}
          </h2>
          <p className="small muted">
            Remembered by <Link href={path`/agents/${first.agent}`}>{first.agent}</Link>, in the runs of{" "}
            {nameCaller(first.caller)}
          </p>
        </div>
        {isAdmin && customer && (
          <Button
            label="Erase all"
            aria-label={`Erase all of ${customer}`}
            className="danger"
            onClick={() => onErase({ memory: first, isWholeCustomer: true })}
          />
        )}
      </header>
      <ul className="plain">
        {memories.map((memory) => (
          <li key={memory.id} className="row">
            <div className="grow">
              <p className="verbatim">{memory.text}</p>
              <p className="row small muted">
                {formatMoment(memory.created_at)}
                <Link href={path`/runs/${memory.run_id}`}>See its run</Link>
                {memory.outside && <Badge tone="warning">Written after outside text</Badge>}
              </p>
            </div>
            {isAdmin && (
              <IconButton
                icon={Trash2}
                label={`Erase: ${memory.text}`}
                title="Erase"
                onClick={() => onErase({ memory })}
              />
            )}
          </li>
        ))}
      </ul>
    </article>
  );
}

export default function MemoriesPage(): ReactNode {
  const [address] = useSearchParams();
  const [, navigate] = useLocation();
  const [erasing, setErasing] = useState<Erasing>();
  const { agent, vars, search } = Object.fromEntries(address) as Filters;
  const filters = { agent, vars, search };
  const set = (key: keyof Filters) => (value?: string) =>
    navigate(linkTo({ ...filters, [key]: value }), { replace: true });
  const list = useInfiniteQuery({
    queryKey: [linkTo(filters)],
    queryFn: ({ pageParam: before, signal }) => api("GET /memories", { query: { ...filters, before }, signal }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ next }) => next,
    placeholderData: keepPreviousData,
    // An erased text must not be shown again from a cache.
    gcTime: 0,
  });
  const counts = useApi("GET /memories/counts", {}).data?.counts ?? [];
  const agents = [...Map.groupBy(counts, (one) => one.agent)].map(([slug, own]) => {
    const total = own.reduce((sum, { count }) => sum + count, 0);
    return [slug, `${slug} (${total.toLocaleString("en")})`] as const;
  });
  const memories = list.data?.pages.flatMap((page) => page.memories);
  const groups = Map.groupBy(memories ?? [], (one) => JSON.stringify([one.agent, one.caller, one.vars]));
  const isFiltered = formatQuery(filters) !== "";
  const Erase = erasing?.isWholeCustomer ? EraseCustomer : EraseOne;
  return (
    <Page title="Memories" about="What agents remember from one run to the next, by customer. Newest first.">
      {(isFiltered || groups.size > 0) && (
        <search className="row memory-filters">
          <TextFilter label="Search" placeholder="Words, or a customer's id" value={search} onChange={set("search")} />
          <Select label="Agent" value={agent} onChange={set("agent")} options={[["", "Any"], ...agents]} />
          {vars && (
            <ButtonLink
              icon={X}
              label={`Only ${nameCustomer(readVars(vars) ?? {})}`}
              href={linkTo({ agent, search })}
            />
          )}
        </search>
      )}
      <ErrorNote error={list.error} retry={list.refetch} />
      {list.isPending && <Loading />}
      {[...groups].map(([key, own]) => (
        <Group key={key} memories={own} onErase={setErasing} />
      ))}
      {memories?.length === 0 &&
        (isFiltered ? (
          <Empty icon={SearchX} title="No memory matches" action={<Link href="/memories">Clear the filters</Link>} />
        ) : (
          <Empty icon={Brain} title="Nothing is remembered yet" action={<Link href="/catalog">See the agents</Link>}>
            An agent keeps notes between runs once you turn on Memory in its form.
          </Empty>
        ))}
      {memories && memories.length > 0 && (
        <div className="row">
          {(list.hasNextPage || (list.data?.pages.length ?? 0) > 1) && (
            <Button label="Show more" aria-disabled={!list.hasNextPage} onClick={() => list.fetchNextPage()} />
          )}
          <p className="small muted" role="status">
            {list.hasNextPage ? `The newest ${countMemories(memories.length)}` : countMemories(memories.length)}
          </p>
        </div>
      )}
      {erasing && <Erase memory={erasing.memory} onClose={() => setErasing(undefined)} />}
    </Page>
  );
}
