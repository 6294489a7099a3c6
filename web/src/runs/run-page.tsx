import "./runs.css";
import { MessagesSquare } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import { path } from "../api.ts";
import { usd } from "../format.ts";
import { ObstacleNotes } from "../obstacles/obstacle-notes.tsx";
import { Requester } from "../pendings/origin.tsx";
import { ButtonLink } from "../ui/buttons.tsx";
import { Page, Tabs } from "../ui/page.tsx";
import { ErrorNote, Loaded, Loading, Note } from "../ui/states.tsx";
import { Scroller, Vars } from "./content.tsx";
import { RunControls } from "./controls.tsx";
import { Details } from "./details.tsx";
import { DiagnosisTab, Findings, useDiagnosis } from "./diagnosis.tsx";
import { Request, Response } from "./exchange.tsx";
import { HasMoved, isLoaded, type LiveRun, useFeed, useTeam } from "./feed.ts";
import { formatRunCost, RunBadges, TrialNote } from "./status.tsx";
import { TeamView } from "./team-view.tsx";
import { Timeline } from "./timeline.tsx";

function Viewer({ run, team, tab }: { run: LiveRun; team: ReturnType<typeof useTeam>; tab?: string }): ReactNode {
  const { id, state } = run;
  const { name, context_id, caller } = state.start;
  const { moved } = run.obstacles ?? {};
  const diagnosis = useDiagnosis(run, tab === "diagnosis" || state.status !== "working");
  const findings = diagnosis?.findings ?? [];
  const budget = team.data?.limits.max_budget_usd;
  const about = (
    <div className="row">
      <RunBadges run={run} />
      <span className="small">
        {formatRunCost(state)}
        {budget !== undefined && ` of ${usd(budget)}`}
      </span>
      {budget !== undefined && (
        <span className="budget" style={{ backgroundSize: `${(100 * state.spent.usd) / (budget || 1)}%` }} />
      )}
      <code className="wide-only">{id}</code>
    </div>
  );
  const actions = (
    <div className="row">
      {caller === undefined && !state.start.trial && (
        <ButtonLink icon={MessagesSquare} label="Open the chat" href={path`/chat/${name}/${context_id}`} />
      )}
      <RunControls run={run} />
    </div>
  );
  const tabs = [
    { href: path`/runs/${id}`, label: "Team" },
    { href: path`/runs/${id}/timeline`, label: "Timeline" },
    { href: path`/runs/${id}/diagnosis`, label: "Diagnosis" },
    { href: path`/runs/${id}/details`, label: "Details" },
  ];
  const page = (
    <Page title={name} fill about={about} actions={actions}>
      <Tabs label="Views of the run" tabs={tabs} />
      <ErrorNote error={run.error} retry={() => location.reload()} />
      <TrialNote state={state} />
      <ObstacleNotes found={run.obstacles} />
      {state.isAbridged && (
        <Note tone="warning">This run was ended without being loaded, so its history is not shown.</Note>
      )}
      {moved && <Note tone="warning">This run has moved to another store, and can go on only there.</Note>}
      {tab === "timeline" ? (
        <Timeline run={run} budget={budget} />
      ) : tab === "diagnosis" && diagnosis ? (
        <DiagnosisTab run={run} diagnosis={diagnosis} />
      ) : tab === "details" ? (
        <Details state={state} limits={team.data?.limits ?? {}} />
      ) : (
        <div className="run-layout">
          <Scroller label="Request and answer" className="exchange">
            <h2 className="caption">
              Request from <Requester caller={caller} startedBy={state.start.started_by} />
            </h2>
            <Vars vars={state.start.vars} />
            <Request state={state} />
            <h2 className="caption">{state.outcome ? "Answer" : "So far"}</h2>
            <Response run={run} />
            {findings.length > 0 && <h2 className="caption">Diagnosis</h2>}
            <Findings run={run} findings={findings} />
          </Scroller>
          <Loaded query={team}>{(shape) => <TeamView run={run} shape={shape} />}</Loaded>
        </div>
      )}
    </Page>
  );
  return <HasMoved value={moved === true}>{page}</HasMoved>;
}

function Run({ id, tab }: { id: string; tab?: string }): ReactNode {
  const run = useFeed(id);
  const team = useTeam(run);
  if (isLoaded(run)) return <Viewer run={run} team={team} tab={tab} />;
  if (!run.error) return <Loading />;
  return (
    <Page title="This run cannot be shown" actions={<Link href="/runs">All runs</Link>}>
      <ErrorNote error={run.error} />
    </Page>
  );
}

export default function RunPage(): ReactNode {
  const { id, tab } = useParams<{ id: string; tab?: string }>();
  return <Run key={id} id={id} tab={tab} />;
}
