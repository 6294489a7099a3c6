import "./runs.css";
import { Activity, SearchX } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import type { RunSummary } from "../../../src/service/operations/runs.ts";
import { formatQuery, path, useApi, useCatalog } from "../api.ts";
import { formatCost, formatMoment } from "../format.ts";
import { useWaiting } from "../pendings/use-waiting.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { type Edited, Select, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { getStanding, LOOKS, OutcomeUnknown, Status } from "./status.tsx";

const PAGE = 25;
const TYPING_MS = 300;
const FILTERS = ["name", "status", "caller", "context"] as const;
const STATUSES = ["working", "waiting", "completed", "degraded", "stopped", "failed", "canceled"] as const;

type Filters = Partial<Record<(typeof FILTERS)[number] | "before" | "degraded" | "limit", string>>;

function Table({ runs }: { runs: RunSummary[] }): ReactNode {
  const unknown = useWaiting().data?.pending.filter(({ kind }) => kind === "outcome_unknown") ?? [];
  return (
    <table className="run-list">
      <thead>
        <tr>
          <th>Team and run</th>
          <th>Status</th>
          <th className="wide-only">Caller</th>
          <th className="wide-only">Started</th>
          <th className="number">Cost</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.run_id}>
            <td>
              <Link className="cover-link" href={path`/runs/${run.run_id}`}>
                <strong>{run.name}</strong> <code className="muted">{run.run_id}</code>
              </Link>
            </td>
            <td>
              <Status standing={getStanding(run)} />{" "}
              {unknown.some(({ run_id }) => run_id === run.run_id) && <OutcomeUnknown />}
            </td>
            <td className="wide-only muted">{run.caller ?? "Operator"}</td>
            <td className="wide-only muted">{formatMoment(run.started_at)}</td>
            <td className="number">{formatCost(run.cost_usd, run.assumed_usd)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A filter that is typed. It takes hold at a pause. */
function TextFilter({ label, value, onChange }: Edited<string>): ReactNode {
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      onChange(typed.trim());
      setTyped(undefined);
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, onChange]);
  return <TextField label={label} placeholder="Any" value={typed ?? value} onChange={(text = "") => setTyped(text)} />;
}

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

export default function RunsPage(): ReactNode {
  const [search] = useSearchParams();
  const [, navigate] = useLocation();
  const [isChoosing, setChoosing] = useState(false);
  const { isAdmin } = useMe();
  const { departments = [], agents = [] } = useCatalog().data ?? {};
  const teams = [...departments, ...agents];
  const filters: Filters = Object.fromEntries(FILTERS.map((key) => [key, search.get(key) ?? undefined]));
  const before = search.get("before") ?? undefined;
  const isFiltered = formatQuery(filters) !== "";
  const linkTo = (changes: Filters): string => `/runs?${formatQuery({ ...filters, ...changes })}`;
  const set = (key: keyof Filters) => (value?: string) => navigate(linkTo({ [key]: value }), { replace: true });
  const degraded = filters.status === "degraded" && { status: "completed", degraded: "true" };
  const list = useApi("GET /runs", { query: { ...filters, ...degraded, before, limit: PAGE } }, 2000);
  const newChat = isAdmin && <Button label="New chat" className="primary" onClick={() => setChoosing(true)} />;
  const empty =
    isFiltered || before ? (
      <Empty icon={SearchX} title="No run matches" action={<Link href="/runs">Clear the filters</Link>} />
    ) : (
      <Empty icon={Activity} title="Nothing has run yet">
        Chat with an agent or a department. Runs from the command line and the API are listed here too.
      </Empty>
    );
  return (
    <Page title="Runs" about="Every request to an agent or a department, newest first." actions={newChat}>
      <search className="fields">
        <Select
          label="Team"
          value={filters.name}
          onChange={set("name")}
          options={[["", "Any"], ...teams.map(({ slug }) => slug)]}
        />
        <Select
          label="Status"
          value={filters.status}
          onChange={set("status")}
          options={[["", "Any"], ...STATUSES.map((status) => [status, LOOKS[status].label] as const)]}
        />
        <TextFilter label="Caller" value={filters.caller} onChange={set("caller")} />
        <TextFilter label="Context" value={filters.context} onChange={set("context")} />
      </search>
      <Loaded query={list}>{({ runs }) => (runs.length > 0 ? <Table runs={runs} /> : empty)}</Loaded>
      <nav className="row" aria-label="Pages">
        {before && <ButtonLink label="Newest" href={linkTo({})} />}
        {list.data?.next && <ButtonLink label="Older" href={linkTo({ before: list.data.next })} />}
      </nav>
      {isChoosing && <NewChat teams={teams} onClose={() => setChoosing(false)} />}
    </Page>
  );
}
