import type { ReactNode } from "react";
import { Link } from "wouter";
import type { UsageTotal } from "../../../src/service/usage.ts";
import { formatQuery } from "../api.ts";
import { formatCost } from "../format.ts";
import { FigureRow, Figures, Swatch } from "../ui/figures.tsx";
import { Badge } from "../ui/states.tsx";
import type { Choice } from "./choices.tsx";
import { OPERATOR, rowsAt, type Series, sumUsage } from "./figures.ts";
import { type Range, spanBar } from "./range.ts";

const COLUMNS = ["Cost", "Calls", "Tokens in", "Tokens out"];

export function Marks({ sum: { estimated, unpriced } }: { sum: UsageTotal }): ReactNode {
  return (
    <>
      {estimated && <Badge>estimated</Badge>} {unpriced && <Badge tone="warning">unpriced</Badge>}
    </>
  );
}

function Row({ rows, children }: { rows: UsageTotal[]; children: ReactNode }): ReactNode {
  const sum = sumUsage(rows);
  const counts = [sum.calls, sum.input_tokens, sum.output_tokens].map((count) => count.toLocaleString("en"));
  return (
    <FigureRow figures={[formatCost(sum.cost_usd, sum.assumed_usd), ...counts]}>
      {children} <Marks sum={sum} />
    </FigureRow>
  );
}

/**
 * Leads to the runs behind a row, with those of tests and evaluations, which it counts too. Runs cannot be listed by
 * their model, so a model leads to the departments that used it.
 */
function Name({ series, choice, range }: { series: Series; choice: Choice; range: Range }): ReactNode {
  const [row] = series.rows;
  if (!row || series.isMixed) return series.label;
  const { name = choice.filters.name, caller = choice.filters.caller } = row;
  const scope = { name, caller: caller === null ? OPERATOR : caller, ...range };
  // The list of runs would read a day by the reader's own clock.
  const times = {
    since: range.since && `${range.since}T00:00:00Z`,
    until: range.until && `${range.until}T23:59:59.999Z`,
  };
  const href = row.model
    ? `/usage?${formatQuery({ period: "all", ...scope, model: row.model })}`
    : `/runs?${formatQuery({ ...scope, ...times, trials: true })}`;
  return <Link href={href}>{series.label}</Link>;
}

/** It is also the charts' legend. */
export function Totals({ choice, series }: { choice: Choice; series: Series[] }): ReactNode {
  return (
    <Figures columns={COLUMNS} label="Totals" heading={choice.grouping.label}>
      <tbody>
        {series.map((one, rank) => (
          <Row key={one.label} rows={one.rows}>
            <Swatch rank={rank} />
            <Name series={one} choice={choice} range={choice.range} />
          </Row>
        ))}
      </tbody>
      <tfoot>
        <Row rows={series.flatMap(({ rows }) => rows)}>Total</Row>
      </tfoot>
    </Figures>
  );
}

/** A row for each piece of each bar, the newest first. */
export function OverTime(props: { choice: Choice; times: string[]; series: Series[] }): ReactNode {
  const { choice, times, series } = props;
  const heading = `${times[0]?.length === 7 ? "Month" : "Day"} and ${choice.grouping.id}`;
  const pieces = times
    .toReversed()
    .flatMap((time) => series.map((one) => ({ ...one, time, rows: rowsAt(one.rows, time) })))
    .filter(({ rows }) => rows.length > 0);
  return (
    <Figures columns={COLUMNS} label="Over time" heading={heading}>
      <tbody>
        {pieces.map(({ time, ...piece }) => (
          <Row key={`${time} ${piece.label}`} rows={piece.rows}>
            <time className="muted">{time}</time>{" "}
            <Name series={piece} choice={choice} range={spanBar(time, choice.range)} />
          </Row>
        ))}
      </tbody>
    </Figures>
  );
}
