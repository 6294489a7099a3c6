import type { ReactNode } from "react";
import { Link } from "wouter";
import { spellOut } from "../../../src/base/text.ts";
import type { RunSummary } from "../../../src/service/operations/runs.ts";
import { path } from "../api.ts";
import { formatCost, formatMoment } from "../format.ts";
import { useWaiting } from "../pendings/use-waiting.ts";
import { describeOwner } from "./owner.ts";
import { getStanding, OutcomeUnknown, Status } from "./status.tsx";

/** Joiners are part of emoji and of some scripts. What else cannot be seen could make a request read as another. */
const showAsText = (text: string): string => text.replace(/[^\u200c\u200d]+/g, spellOut);

function Row({ run, hasUnknownOutcome }: { run: RunSummary; hasUnknownOutcome: boolean }): ReactNode {
  const owner = describeOwner(run);
  const vars = showAsText(
    Object.entries(run.vars)
      .map(([name, value]) => `${name}: ${value}`)
      .join(", "),
  );
  const started = formatMoment(run.started_at);
  return (
    <tr>
      <td className="run-request">
        <Link className="cover-link" href={path`/runs/${run.run_id}`}>
          <bdi>{showAsText(run.request)}</bdi>{" "}
          <span className="small muted clipped">
            {run.name} <code className="wide-only">{run.run_id}</code>
            <span className="narrow-only">· {started}</span>
          </span>
        </Link>
        <div className="small muted clipped narrow-only">{[owner, vars].filter(Boolean).join(" · ")}</div>
      </td>
      <td className="wide-only run-owner">
        <div className="clipped">{owner}</div>
        <div className="small muted clipped">{vars}</div>
      </td>
      <td className="run-standing">
        <Status standing={getStanding({ ...run, interrupted: run.interrupted && !run.queued })} />{" "}
        {hasUnknownOutcome && <OutcomeUnknown />}
      </td>
      <td className="wide-only muted run-started">{started}</td>
      <td className="wide-only number">{formatCost(run.cost_usd, run.assumed_usd)}</td>
    </tr>
  );
}

export function RunTable({ runs }: { runs: RunSummary[] }): ReactNode {
  const unknown = useWaiting().data?.pending.filter(({ kind }) => kind === "outcome_unknown") ?? [];
  return (
    <table className="run-list">
      <thead>
        <tr>
          <th>Request</th>
          <th className="wide-only">From</th>
          <th className="run-standing">Status</th>
          <th className="wide-only">Started</th>
          <th className="wide-only number">Cost</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <Row key={run.run_id} run={run} hasUnknownOutcome={unknown.some(({ run_id }) => run_id === run.run_id)} />
        ))}
      </tbody>
    </table>
  );
}
