import "./evals.css";
import { FlaskConical } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Report } from "../../../src/quality/evaluation/types.ts";
import { path, useApi } from "../api.ts";
import { formatCost, formatMoment } from "../format.ts";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Marks, Standing, VERDICTS } from "./marks.tsx";
import { describeCases, formatInterval, percent } from "./words.ts";

function Card({ report }: { report: Report }): ReactNode {
  const { id, arms, comparisons, cost_usd, started_at, done, total } = report;
  const rate = arms[0]?.pass_rate;
  return (
    <li className="card stack tight">
      <div className="row">
        <h2 className="grow">
          <Link className="cover-link" href={path`/evals/${id}`}>
            {arms[0]?.label}
          </Link>
        </h2>
        <Standing report={report} />
      </div>
      <p className="row">
        {rate && <strong className="rate">{percent(rate.value)}</strong>}
        <span className="muted">{rate ? `pass (${formatInterval(rate)})` : "No case has a verdict."}</span>
        <Marks arms={arms} />
      </p>
      {comparisons.map(({ against, verdict }) => (
        <p key={against}>
          <strong>{VERDICTS[verdict]}</strong> against {arms[against]?.label}
          {done < total && ", so far"}
        </p>
      ))}
      <p className="small muted">
        {describeCases(report)} · {formatCost(cost_usd, report.assumed_usd)} · {formatMoment(started_at)}
      </p>
    </li>
  );
}

export default function EvalsPage(): ReactNode {
  const list = useApi("GET /evals", {}, 5000);
  return (
    <Page title="Evaluations" about="How often a team gets a set of cases right, and at what cost. Newest first.">
      <Loaded query={list}>
        {({ evaluations }) =>
          evaluations.length > 0 ? (
            <ul className="evals cards plain" aria-label="Evaluations">
              {evaluations.map((report) => (
                <Card key={report.id} report={report} />
              ))}
            </ul>
          ) : (
            <Empty icon={FlaskConical} title="Nothing has been evaluated yet">
              Run <code>dept eval &lt;name&gt; cases.csv</code> in this project. Add <code>--against merged</code> to
              see whether the team beats a single agent.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
