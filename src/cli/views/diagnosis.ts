import type { Diagnosis } from "../../quality/diagnosis/diagnose.ts";
import { type Finding, formatDuration } from "../../quality/diagnosis/finding.ts";
import { type Spending, USES } from "../../quality/diagnosis/spending.ts";
import { formatCost, oneLine } from "../output.ts";
import { table } from "../table.ts";

export function describeFindings(findings: Finding[]): string {
  const lines = findings.map(({ message, task, remedy }) => `- ${oneLine(message)}  [${task}]\n  ${oneLine(remedy)}`);
  return lines.length > 0 ? ["Diagnosis:", ...lines].join("\n") : "";
}

/** A column in which there is nothing is left out. */
export async function describeSpending({ members, total }: Diagnosis): Promise<string> {
  if (members.length === 0) return "";
  const uses = USES.filter(([key]) => total[key] > 0);
  const toRow = (name: string, spent: Spending): (string | number)[] => [
    name,
    spent.model_calls,
    formatCost(spent.cost_usd, spent.assumed_usd),
    ...uses.map(([key]) => (spent[key] > 0 ? formatDuration(spent[key]) : "-")),
  ];
  const header = ["MEMBER", "MODEL CALLS", "COST", ...uses.map(([, title]) => title.toUpperCase())];
  const rows = [
    ...members.map((one) => toRow(one.member, one)),
    ...(members.length > 1 ? [toRow("(all)", total)] : []),
  ];
  const rest = `${formatDuration(total.elapsed_ms)} in all, of which ${formatDuration(total.other_ms)} was no member's.`;
  return `${await table(header, rows)}\n${rest}`;
}
