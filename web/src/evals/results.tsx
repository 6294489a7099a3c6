import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ArmReport, Comparison, Confusion, Report } from "../../../src/quality/evaluation/types.ts";
import { path } from "../api.ts";
import { formatDuration, usd } from "../format.ts";
import { FigureRow, Figures, Swatch } from "../ui/figures.tsx";
import { Note } from "../ui/states.tsx";
import { Marks, VERDICTS } from "./marks.tsx";
import { Plot } from "./plot.tsx";
import { formatInterval, percent } from "./words.ts";

const COLUMNS = [
  "Pass rate",
  "95% interval",
  "Passed",
  "Failed",
  "No verdict",
  "Cost a run",
  "Median time",
  "95th percentile",
];

/** Every verdict is drawn alike, so that "no clear difference" is no less of a result than a win. */
function Verdict({ report, comparison }: { report: Report; comparison: Comparison }): ReactNode {
  const { id, arms, done, total } = report;
  const { against, verdict, summary, wins, losses, cost_ratio: cost, latency_ratio: time } = comparison;
  const ratios = Object.entries({ cost, time }).flatMap(([name, ratio]) =>
    ratio === null ? [] : `${ratio.toLocaleString("en", { maximumSignificantDigits: 2 })} times the ${name}`,
  );
  return (
    <section className="card stack tight">
      <p className="row small muted">
        {arms[0]?.label} against {arms[against]?.label}
        <Marks arms={arms.filter((_arm, at) => at === 0 || at === against)} />
      </p>
      <h2 className="rate">
        {VERDICTS[verdict]}
        {done < total && ", so far"}
      </h2>
      <p>{summary}</p>
      <p className="small muted">
        {ratios.length > 0 && `${arms[0]?.label} takes ${ratios.join(" and ")}. `}
        {wins + losses > 0 && <Link href={path`/evals/${id}/cases?only=differing`}>See where they differ</Link>}
      </p>
    </section>
  );
}

function Row({ id, arm, rank }: { id: string; arm: ArmReport; rank: number }): ReactNode {
  const { label, pass_rate: rate, passed, failed, unjudged, not_run, cost_per_run_usd: cost, latency_ms: time } = arm;
  const cells = [
    rate && <strong key="rate">{percent(rate.value)}</strong>,
    rate && formatInterval(rate),
    passed.toLocaleString("en"),
    failed === 0 ? (
      "0"
    ) : (
      <Link
        key="failed"
        href={path`/evals/${id}/cases?arm=${rank}&only=failed`}
        aria-label={`${failed} failed by ${label}`}
      >
        {failed.toLocaleString("en")}
      </Link>
    ),
    (unjudged + not_run).toLocaleString("en"),
    cost === null ? null : usd(cost),
    time && formatDuration(time.median),
    time && formatDuration(time.p95),
  ];
  return (
    <FigureRow figures={cells}>
      <Swatch rank={rank} />
      {label} <Marks arms={[arm]} />
    </FigureRow>
  );
}

function Routing({ label, confusion }: { label: string; confusion: Confusion }): ReactNode {
  const { expected, actual, counts } = confusion;
  return (
    <section className="card stack tight confusion">
      <h2>Routing in {label}</h2>
      <p className="small muted">
        A row is the member that the cases expect, and a column the one that got the work. Two that are mixed up need a
        plainer <code>use_when</code> or <code>not_for</code>.
      </p>
      <Figures label={`Routing in ${label}`} heading="Expected" columns={actual}>
        <tbody>
          {expected.map((wanted, row) => (
            <tr key={wanted}>
              <th scope="row">{wanted}</th>
              {actual.map((got, column) => {
                const count = counts[row]?.[column] ?? 0;
                const tone = got === wanted ? "good" : "bad";
                return (
                  <td key={got} className="number" data-tone={count > 0 ? tone : undefined}>
                    {count.toLocaleString("en")}
                    {count > 0 && got !== wanted && <span className="unseen"> misrouted</span>}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </Figures>
    </section>
  );
}

export function Results({ report }: { report: Report }): ReactNode {
  const { arms, comparisons, notes, judge_model, judge_cost_usd } = report;
  return (
    <>
      {comparisons.length > 0 && (
        <div className="columns verdicts">
          {comparisons.map((comparison) => (
            <Verdict key={comparison.against} report={report} comparison={comparison} />
          ))}
        </div>
      )}
      {notes.length > 0 && <Note tone="neutral">{notes.join("\n")}</Note>}
      <section className="card stack arms">
        <h2>Cost against quality</h2>
        <Figures label="Figures" heading="Who ran" columns={COLUMNS}>
          <tbody>
            {arms.map((arm, rank) => (
              <Row key={arm.label} id={report.id} arm={arm} rank={rank} />
            ))}
          </tbody>
        </Figures>
        <Plot arms={arms} />
        {judge_model && (
          <p className="small muted">
            The judge is {judge_model}. Its {usd(judge_cost_usd)} is not in the cost of a run.
          </p>
        )}
      </section>
      {arms.map(({ label, confusion }) => confusion && <Routing key={label} label={label} confusion={confusion} />)}
    </>
  );
}
