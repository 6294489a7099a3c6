import "./usage.css";
import { ChartColumn, Download } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import type { UsageKey, UsageTotal } from "../../../src/service/usage.ts";
import { useApi } from "../api.ts";
import { formatCost, plural, usd } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Select } from "../ui/fields.tsx";
import { COLOURED } from "../ui/figures.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { formatCsv } from "./csv.ts";
import {
  countTokens,
  daysAgo,
  GROUPINGS,
  type Grouping,
  groupIntoSeries,
  listPeriods,
  PERIODS,
  sumUsage,
} from "./figures.ts";
import { Marks, OverTime, Totals } from "./tables.tsx";

function download(name: string, csv: string): void {
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Report({ rows, grouping, since }: { rows: UsageTotal[]; grouping: Grouping; since?: string }): ReactNode {
  if (rows.length === 0) {
    return (
      <Empty icon={ChartColumn} title={since ? "No model was called in this period" : "No model has been called yet"}>
        Try an agent or a department, and its calls, tokens and cost show here.
      </Empty>
    );
  }
  const total = sumUsage(rows);
  const times = listPeriods(rows, since);
  const all = groupIntoSeries(rows, grouping);
  const rest = all.slice(COLOURED);
  const others = { label: plural(rest.length, "other"), rows: rest.flatMap((one) => one.rows) };
  const series = rest.length > 1 ? [...all.slice(0, COLOURED), others] : all;
  const tokens = (count: number): string => plural(count, "token");
  return (
    <>
      <div className="columns">
        <Chart
          title="Cost"
          total={
            <>
              {formatCost(total.cost_usd, total.assumed_usd)} <Marks sum={total} />
            </>
          }
          times={times}
          series={series}
          measure={(sum) => sum.cost_usd}
          format={usd}
          unit="$"
        />
        <Chart
          title="Tokens"
          total={countTokens(total).toLocaleString("en")}
          times={times}
          series={series}
          measure={countTokens}
          format={tokens}
        />
      </div>
      <Totals heading={grouping.label} series={all} />
      {(total.estimated || total.unpriced) && (
        <div className="stack tight small muted">
          {total.estimated && (
            <p>
              Estimated: some call is still under way, lost its reply, or came with no count from its provider. Its cost
              is assumed, and your bill is likely to be lower.
            </p>
          )}
          {total.unpriced && (
            <p>Unpriced: some call went to a remote or coding agent that told no cost, so the cost is too low.</p>
          )}
        </div>
      )}
      <details>
        <summary>The charts as a table</summary>
        <OverTime heading={`${since ? "Day" : "Month"} and ${grouping.id}`} times={times} series={series} />
      </details>
    </>
  );
}

export default function UsagePage(): ReactNode {
  const [params, setParams] = useSearchParams();
  const period = PERIODS.find(({ id }) => id === params.get("period")) ?? PERIODS[1];
  const grouping = GROUPINGS.find(({ id }) => id === params.get("by")) ?? GROUPINGS[0];
  const since = period.days && daysAgo(period.days - 1);
  const keys: UsageKey[] = ["day", ...grouping.keys];
  const query = useApi("GET /usage", { query: { by: keys.join(), since: since || undefined } }, 30_000);
  const rows = query.data?.usage ?? [];
  const choose = (changes: Record<string, string | undefined>): void =>
    setParams({ period: period.id, by: grouping.id, ...changes });
  const exportCsv = (): void => download(`usage-by-${grouping.id}-${daysAgo(0)}.csv`, formatCsv(rows, keys));
  const exporting = <Button icon={Download} label="Export CSV" disabled={rows.length === 0} onClick={exportCsv} />;
  return (
    <Page title="Usage" about="Every model call, by UTC day." actions={exporting}>
      <div className="row">
        <Select
          label="Period"
          options={PERIODS.map(({ id, label }) => [id, label])}
          value={period.id}
          onChange={(id) => choose({ period: id })}
        />
        <Select
          label="Group by"
          options={GROUPINGS.map(({ id, label }) => [id, label])}
          value={grouping.id}
          onChange={(id) => choose({ by: id })}
        />
      </div>
      <Loaded query={query}>{({ usage }) => <Report rows={usage} grouping={grouping} since={since} />}</Loaded>
    </Page>
  );
}
