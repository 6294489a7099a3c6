import type { ReactNode } from "react";
import type { ArmReport } from "../../../src/quality/evaluation/types.ts";
import { usd } from "../format.ts";
import { COLOURED, Swatch, ticksUpTo } from "../ui/figures.tsx";
import { formatInterval, percent } from "./words.ts";

const TOP = 26;
const PLOT = 220;
const BELOW = 44;
const RATES = [0, 0.25, 0.5, 0.75, 1];
/** Points nearer than this share of the axis are moved apart, by so many pixels. */
const NEAR = 0.02;
const DODGE_PX = 20;

const toY = (rate: number): number => TOP + PLOT * (1 - rate);

/** Each arm's pass rate, with its interval, over the cost of one run. Places across are percentages, so it fits any room. */
export function Plot({ arms }: { arms: ArmReport[] }): ReactNode {
  const points = arms.flatMap(({ label, pass_rate: rate, cost_per_run_usd: cost }, rank) =>
    rate && cost !== null ? [{ label, rate, cost, rank }] : [],
  );
  if (points.length === 0) return <p className="muted">There is nothing to plot until a case has a verdict.</p>;
  const ticks = ticksUpTo(1.1 * Math.max(...points.map(({ cost }) => cost)));
  const most = ticks.at(-1) ?? 0;
  // When all is free, the axis has one value, in the middle.
  const toShare = (cost: number): number => (most > 0 ? cost / most : 0.5);
  const toX = (cost: number): string => `${100 * toShare(cost)}%`;
  return (
    <figure className="stack tight">
      <svg
        className="chart plot"
        role="img"
        aria-label="Pass rate against the cost of a run. The table above holds the figures."
        height={TOP + PLOT + BELOW}
      >
        <text x={-40} y={10}>
          Pass rate
        </text>
        {RATES.map((rate) => (
          <g key={rate}>
            <line x2="100%" y1={toY(rate)} y2={toY(rate)} />
            <text x={-12} y={toY(rate) + 4} textAnchor="end">
              {percent(rate)}
            </text>
          </g>
        ))}
        {ticks.map((tick) => (
          <g key={tick}>
            <line x1={toX(tick)} x2={toX(tick)} y1={toY(1)} y2={toY(0)} />
            <text x={toX(tick)} y={toY(0) + 20} textAnchor="middle">
              ${tick.toLocaleString("en", { maximumSignificantDigits: 3 })}
            </text>
          </g>
        ))}
        <text x="50%" y={toY(0) + 40} textAnchor="middle">
          Cost of one run
        </text>
        {points.map((point) => {
          const { label, rate, cost, rank } = point;
          const crowd = points.filter((other) => Math.abs(toShare(other.cost) - toShare(cost)) < NEAR);
          const dodge = (crowd.indexOf(point) - (crowd.length - 1) / 2) * DODGE_PX;
          return (
            <svg key={label} x={toX(cost)} data-series={Math.min(rank, COLOURED)}>
              <title>{`${label}: ${percent(rate.value)} (${formatInterval(rate)}) at ${usd(cost)} a run`}</title>
              <path d={`M${dodge - 5} ${toY(rate.high)}h10m-5 0V${toY(rate.low)}m-5 0h10`} />
              <circle cx={dodge} cy={toY(rate.value)} r={6} />
            </svg>
          );
        })}
      </svg>
      <figcaption className="row small legend">
        {points.map(({ label, rank }) => (
          <span key={label}>
            <Swatch rank={rank} />
            {label}
          </span>
        ))}
        <span className="muted">Higher and further left is better. A bar is the 95% interval.</span>
      </figcaption>
    </figure>
  );
}
