import "./triggers.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link, Redirect, useParams, useSearchParams } from "wouter";
import { apiQuery, formatQuery, hasStatus, path } from "../api.ts";
import { RemoveDefinition } from "../editing/remove.tsx";
import { useMe } from "../session.ts";
import { Page, Tabs } from "../ui/page.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { PauseOrResume, RunNow } from "./actions.tsx";
import { TriggerEditor } from "./form.tsx";
import { HISTORY_PAGE, History, type HistoryQuery } from "./history.tsx";
import { TriggerState } from "./marks.tsx";
import { Facts, Obstacles } from "./overview.tsx";

function TriggerView({ name, isEditing }: { name: string; isEditing: boolean }): ReactNode {
  const { isAdmin } = useMe();
  const [address, setAddress] = useSearchParams();
  const [refusal, setRefusal] = useState<Error | null>(null);
  const query = { limit: Number(address.get("limit")) || HISTORY_PAGE, outcome: address.get("outcome") ?? undefined };
  const setQuery = (next: HistoryQuery): void => setAddress(formatQuery(next), { replace: true });
  const { data, error, isFetched, refetch } = useQuery({
    ...apiQuery("GET /triggers/{name}", { name, query }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data ? 3000 : false),
  });
  const trigger = hasStatus(error, 404) ? undefined : data;
  const home = path`/triggers/${name}`;
  const tabs = [
    { href: home, label: "Overview" },
    { href: `${home}/edit`, label: "Edit" },
  ];
  const about = trigger && (
    <div className="row">
      <span role="status">
        <TriggerState trigger={trigger} isBlocked={trigger.obstacles.length + trigger.missing_keys.length > 0} />
      </span>
      {trigger.description}
    </div>
  );
  const actions = trigger && isAdmin && (
    <div className="row">
      {isEditing ? (
        <RemoveDefinition kind="trigger" name={name} />
      ) : (
        <>
          {trigger.kind && <RunNow trigger={trigger} onError={setRefusal} />}
          <PauseOrResume trigger={trigger} onError={setRefusal} />
        </>
      )}
    </div>
  );
  const overview = trigger ? (
    <>
      <ErrorNote error={refusal} />
      <Obstacles trigger={trigger} />
      <Facts trigger={trigger} />
      <History trigger={trigger} query={query} onQuery={setQuery} />
    </>
  ) : error ? (
    <>
      <ErrorNote error={error} retry={refetch} />
      <Link href="/triggers">All triggers</Link>
    </>
  ) : (
    <Loading />
  );
  const editor = isAdmin ? (
    <TriggerEditor name={name} />
  ) : (
    <Note tone="neutral">Only an admin can edit a trigger.</Note>
  );
  return (
    <Page
      title={name}
      about={about ?? (isEditing && isFetched && "A trigger starts no run until it is saved.")}
      actions={actions}
    >
      {trigger && isAdmin && <Tabs label="Trigger" tabs={tabs} />}
      {isEditing ? editor : overview}
    </Page>
  );
}

export default function TriggerPage(): ReactNode {
  const { name, tab } = useParams<{ name: string; tab?: string }>();
  if (tab !== undefined && tab !== "edit") return <Redirect to={path`/triggers/${name}`} replace />;
  return <TriggerView key={name} name={name.normalize()} isEditing={tab === "edit"} />;
}
