import type { ReactNode } from "react";
import type { UsageTotal } from "../../../src/service/usage.ts";
import { ticksUpTo } from "../ui/figures.tsx";
import { rowsAt, type Series, sumOf } from "./figures.ts";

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

function nameOf(time: string): string {
  const parts = time.length > 7 ? ({ day: "numeric" } as const) : ({ year: "numeric" } as const);
  return new Date(time).toLocaleDateString("en", { month: "short", timeZone: "UTC", ...parts });
}

/** Stacked bars, the first series at the bottom. Widths are percentages, so it fits any room with no measuring. */
export function Chart({ title, total, times, series, measure, format, unit = "" }: ChartProps): ReactNode {
  const stacks = times.map((time) => series.map(({ rows }) => measure(sumOf(rowsAt(rows, time)))));
  const add = (values: number[]): number => values.reduce((sum, value) => sum + value, 0);
  const ticks = ticksUpTo(Math.max(...stacks.map(add)));
  const yOf = (value: number): number => TOP + PLOT * (1 - value / (ticks.at(-1) || 1));
  const slot = 100 / times.length;
  const width = Math.min(slot * 0.76, 12);
  const every = Math.ceil(times.length / MAX_LABELS);
  const bars = (time: string, index: number): ReactNode =>
    stacks[index]?.map((value, rank, stack) => {
      const top = yOf(add(stack.slice(0, rank + 1)));
      return (
        value > 0 && (
          <rect
            key={rank}
            data-series={rank}
            x={`${(index + 0.5) * slot - width / 2}%`}
            y={top}
            width={`${width}%`}
            height={yOf(0) - yOf(value)}
          >
            <title>{`${nameOf(time)}, ${series[rank]?.label}: ${format(value)}`}</title>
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
            <line x2="100%" y1={yOf(tick)} y2={yOf(tick)} />
            <text x={-8} y={yOf(tick) + 4} textAnchor="end">
              {unit + tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })}
            </text>
          </g>
        ))}
        {times.map((time, index) => (
          <g key={time}>
            {bars(time, index)}
            {(times.length - 1 - index) % every === 0 && (
              <text x={`${(index + 0.5) * slot}%`} y={TOP + PLOT + 18} textAnchor="middle">
                {nameOf(time)}
              </text>
            )}
          </g>
        ))}
      </svg>
    </section>
  );
}
