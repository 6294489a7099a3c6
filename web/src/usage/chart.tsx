import type { ReactNode } from "react";
import type { UsageTotal } from "../../../src/service/usage.ts";
import { ticksUpTo } from "../ui/figures.tsx";
import { rowsAt, type Series, sumUsage } from "./figures.ts";

const TOP = 8;
const PLOT = 170;
const BELOW = 24;
const MAX_LABELS = 4;

interface ChartProps {
  title: string;
  total: ReactNode;
  times: string[];
  series: Series[];
  measure(sum: UsageTotal): number;
  /** For a bar's own figure. */
  format(value: number): string;
  unit?: string;
}

function formatPeriod(time: string): string {
  const parts = time.length > 7 ? ({ day: "numeric" } as const) : ({ year: "numeric" } as const);
  return new Date(time).toLocaleDateString("en", { month: "short", timeZone: "UTC", ...parts });
}

/** Stacked bars, the first series at the bottom. Widths are percentages, so it fits any room with no measuring. */
export function Chart({ title, total, times, series, measure, format, unit = "" }: ChartProps): ReactNode {
  const stacks = times.map((time) => series.map(({ rows }) => measure(sumUsage(rowsAt(rows, time)))));
  const add = (values: number[]): number => values.reduce((sum, value) => sum + value, 0);
  const ticks = ticksUpTo(Math.max(...stacks.map(add)));
  const toY = (value: number): number => TOP + PLOT * (1 - value / (ticks.at(-1) || 1));
  const slot = 100 / times.length;
  const width = Math.min(slot * 0.76, 12);
  const every = Math.ceil(times.length / MAX_LABELS);
  const bars = (time: string, index: number): ReactNode =>
    stacks[index]?.map((value, rank, stack) => {
      const top = toY(add(stack.slice(0, rank + 1)));
      return (
        value > 0 && (
          <rect
            key={rank}
            data-series={rank}
            x={`${(index + 0.5) * slot - width / 2}%`}
            y={top}
            width={`${width}%`}
            height={toY(0) - toY(value)}
          >
            <title>{`${formatPeriod(time)}, ${series[rank]?.label}: ${format(value)}`}</title>
          </rect>
        )
      );
    });
  return (
    <section className="card stack tight usage-chart">
      <h2 className="small muted">{title}</h2>
      <p className="row total">{total}</p>
      <svg
        className="chart"
        role="img"
        aria-label={`${title} over time. The tables below hold the figures.`}
        height={TOP + PLOT + BELOW}
      >
        {ticks.map((tick) => (
          <g key={tick}>
            <line x2="100%" y1={toY(tick)} y2={toY(tick)} />
            <text x={-8} y={toY(tick) + 4} textAnchor="end">
              {unit + tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })}
            </text>
          </g>
        ))}
        {times.map((time, index) => (
          <g key={time}>
            {bars(time, index)}
            {(times.length - 1 - index) % every === 0 && (
              <text x={`${(index + 0.5) * slot}%`} y={TOP + PLOT + 18} textAnchor="middle">
                {formatPeriod(time)}
              </text>
            )}
          </g>
        ))}
      </svg>
    </section>
  );
}
