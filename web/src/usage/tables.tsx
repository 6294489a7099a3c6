import type { ReactNode } from "react";
import type { UsageTotal } from "../../../src/service/usage.ts";
import { formatCost } from "../format.ts";
import { FigureRow, Figures, Swatch } from "../ui/figures.tsx";
import { Badge } from "../ui/states.tsx";
import { rowsAt, type Series, sumUsage } from "./figures.ts";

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

/** It is also the charts' legend. */
export function Totals({ heading, series }: { heading: string; series: Series[] }): ReactNode {
  return (
    <Figures columns={COLUMNS} label="Totals" heading={heading}>
      <tbody>
        {series.map(({ label, rows }, rank) => (
          <Row key={label} rows={rows}>
            <Swatch rank={rank} />
            {label}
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
export function OverTime(props: { heading: string; times: string[]; series: Series[] }): ReactNode {
  const { heading, times, series } = props;
  const pieces = times
    .toReversed()
    .flatMap((time) => series.map(({ label, rows }) => ({ time, label, rows: rowsAt(rows, time) })))
    .filter(({ rows }) => rows.length > 0);
  return (
    <Figures columns={COLUMNS} label="Over time" heading={heading}>
      <tbody>
        {pieces.map(({ time, label, rows }) => (
          <Row key={`${time} ${label}`} rows={rows}>
            <time className="muted">{time}</time> {label}
          </Row>
        ))}
      </tbody>
    </Figures>
  );
}
