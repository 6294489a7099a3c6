import "./usage.css";
import { ChartColumn, Download } from "lucide-react";
import type { ReactNode } from "react";
import type { UsageKey, UsageTotal } from "../../../src/service/usage.ts";
import { useApi } from "../api.ts";
import { formatCost, plural, usd } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { COLOURED } from "../ui/figures.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Chart } from "./chart.tsx";
import { type Choice, Choices, useChoice } from "./choices.tsx";
import { formatCsv } from "./csv.ts";
import { countTokens, groupIntoSeries, sumUsage } from "./figures.ts";
import { daysAgo, listBars } from "./range.ts";
import { Marks, OverTime, Totals } from "./tables.tsx";

function download(name: string, csv: string): void {
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Report({ rows, choice }: { rows: UsageTotal[]; choice: Choice }): ReactNode {
  const { range, grouping, filters } = choice;
  if (rows.length === 0 && Object.values(filters).some(Boolean)) {
    return <Empty icon={ChartColumn} title="No call in this period fits these filters" />;
  }
  if (rows.length === 0) {
    return (
      <Empty
        icon={ChartColumn}
        title={range.since || range.until ? "No model was called in this period" : "No model has been called yet"}
      >
        Try an agent or a department, and its calls, tokens and cost show here.
      </Empty>
    );
  }
  const total = sumUsage(rows);
  const times = listBars(
    range,
    rows.flatMap(({ day }) => day ?? []),
  );
  const all = groupIntoSeries(rows, grouping);
  const rest = all.slice(COLOURED);
  const others = { label: plural(rest.length, "other"), rows: rest.flatMap((one) => one.rows), isMixed: true };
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
      <Totals choice={choice} series={all} />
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
        <OverTime choice={choice} times={times} series={series} />
      </details>
    </>
  );
}

export default function UsagePage(): ReactNode {
  const [choice] = useChoice();
  const { range, grouping, filters } = choice;
  const keys: UsageKey[] = ["day", ...grouping.keys];
  const query = useApi("GET /usage", { query: { by: keys.join(), ...range, ...filters } }, 30_000);
  const rows = query.data?.usage ?? [];
  const file = `usage-by-${grouping.id}-${range.since ?? rows[0]?.day}-to-${range.until ?? daysAgo(0)}.csv`;
  const exportCsv = (): void => download(file, formatCsv(rows, keys));
  const exporting = <Button icon={Download} label="Export CSV" disabled={rows.length === 0} onClick={exportCsv} />;
  return (
    <Page title="Usage" about="Every model call, by UTC day." actions={exporting}>
      <Choices />
      <Loaded query={query}>{({ usage }) => <Report rows={usage} choice={choice} />}</Loaded>
    </Page>
  );
}
