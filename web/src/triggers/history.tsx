import type { ReactNode } from "react";
import { Link } from "wouter";
import { path } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { Select } from "../ui/fields.tsx";
import { renderCode } from "../ui/states.tsx";
import { OUTCOME_OPTIONS, Outcome } from "./marks.tsx";
import { formatInZone, getOwnZone, nameZone } from "./times.ts";
import { explainFiring, type Firing, type TriggerDetails } from "./words.ts";

export const HISTORY_PAGE = 20;
const MOST_SHOWN = 1000;

export interface HistoryQuery {
  limit: number;
  outcome?: string;
}

function Event({ firing, zone }: { firing: Firing; zone: string }): ReactNode {
  const { at, source, run, run_id } = firing;
  const time = formatInZone(at, zone);
  return (
    <li>
      <time dateTime={at}>{time}</time>
      <span>
        <Outcome firing={firing} />
      </span>
      <p className="verbatim">
        {source === "manual" && <span className="muted">By hand. </span>}
        {run ? (
          <Link href={path`/runs/${run_id ?? ""}`} aria-label={`See the run of ${time}`}>
            See the run
          </Link>
        ) : (
          renderCode(explainFiring(firing) ?? "Its run has since been pruned.")
        )}
      </p>
    </li>
  );
}

interface HistoryProps {
  trigger: TriggerDetails;
  query: HistoryQuery;
  onQuery(query: HistoryQuery): void;
}

export function History({ trigger: { history, timezone, last }, query, onQuery }: HistoryProps): ReactNode {
  const { limit, outcome } = query;
  const zone = timezone ?? getOwnZone();
  const hasMore = history.length >= limit && limit < MOST_SHOWN;
  return (
    <section className="card stack">
      <div className="row">
        <div className="grow">
          <h2>History</h2>
          {last && <p className="small muted">Newest first, in {nameZone(zone)}.</p>}
        </div>
        {last && (
          <Select
            isBare
            label="Outcome"
            value={outcome}
            options={[["", "Any outcome"], ...OUTCOME_OPTIONS]}
            onChange={(chosen) => onQuery({ limit: HISTORY_PAGE, outcome: chosen })}
          />
        )}
      </div>
      {history.length > 0 ? (
        <ol className="plain firings" aria-label="History">
          {history.map((firing, at) => (
            <Event key={at} firing={firing} zone={zone} />
          ))}
        </ol>
      ) : (
        <p className="muted">{last ? "Nothing had this outcome." : "Nothing has set it off yet."}</p>
      )}
      {(hasMore || limit > HISTORY_PAGE) && (
        <div>
          <Button
            label="Show more"
            aria-disabled={!hasMore}
            onClick={() => hasMore && onQuery({ outcome, limit: Math.min(limit * 3, MOST_SHOWN) })}
          />
        </div>
      )}
    </section>
  );
}
