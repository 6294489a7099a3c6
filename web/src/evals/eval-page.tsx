import "./evals.css";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import type { Report } from "../../../src/quality/evaluation/types.ts";
import { apiQuery, path } from "../api.ts";
import { formatCost, formatMoment, plural, usd } from "../format.ts";
import { Page, Tabs } from "../ui/page.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { Cases } from "./cases.tsx";
import { Marks, Standing } from "./marks.tsx";
import { Results } from "./results.tsx";
import { describeCases } from "./words.ts";

/** One that was cut off may be resumed at any time. */
const AGAIN_MS = { running: 1500, stopped: 5000, interrupted: 5000, completed: false } as const;

function Progress({ report: { id, status, done, total } }: { report: Report }): ReactNode {
  if (status === "completed") return null;
  const count = `${done.toLocaleString("en")} of ${plural(total, "run")} are done`;
  if (status === "running") {
    return (
      <label className="stack tight progress">
        <span className="small muted">{count}. The figures are those so far.</span>
        <progress value={done} max={total} />
      </label>
    );
  }
  return (
    <Note tone="warning">
      {status === "stopped" ? "A budget stopped it" : "No process is working on it"}. {count}, and the figures are for
      those alone. Go on with{" "}
      <code>
        dept eval --resume {id}
        {status === "stopped" && " --budget <usd>"}
      </code>
    </Note>
  );
}

function Evaluation({ report, tab, error }: { report: Report; tab?: string; error: Error | null }): ReactNode {
  const { id, arms, repeats, cost_usd, budget_usd, writes, started_at } = report;
  const facts = [
    `${describeCases(report)}${repeats > 1 ? `, ${repeats} times each` : ""}`,
    `${formatCost(cost_usd, report.assumed_usd)} of ${usd(budget_usd)}`,
    `writes ${writes}`,
    formatMoment(started_at),
  ];
  const about = (
    <div className="row">
      <span role="status">
        <Standing report={report} />
      </span>
      <Marks arms={arms} />
      <span className="small">{facts.join(" · ")}</span>
    </div>
  );
  const tabs = [
    { href: path`/evals/${id}`, label: "Results" },
    { href: path`/evals/${id}/cases`, label: "Cases" },
  ];
  return (
    <Page title={`Evaluation of ${arms[0]?.label}`} about={about}>
      <Tabs label="Views of the evaluation" tabs={tabs} />
      <ErrorNote error={error} />
      <Progress report={report} />
      {tab === "cases" ? <Cases report={report} /> : <Results report={report} />}
    </Page>
  );
}

export default function EvalPage(): ReactNode {
  const { id, tab } = useParams<{ id: string; tab?: string }>();
  const { data, error, refetch } = useQuery({
    ...apiQuery("GET /evals/{id}", { id }),
    refetchInterval: ({ state }) => (state.data ? AGAIN_MS[state.data.status] : false),
  });
  if (data) return <Evaluation report={data} tab={tab} error={error} />;
  if (!error) return <Loading />;
  return (
    <Page title="This evaluation cannot be shown" actions={<Link href="/evals">All evaluations</Link>}>
      <ErrorNote error={error} retry={refetch} />
    </Page>
  );
}
