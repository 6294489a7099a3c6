import type { UsageKey, UsageTotal } from "../../../src/service/usage.ts";

const FIGURES = ["calls", "input_tokens", "output_tokens", "cost_usd", "estimated", "unpriced", "assumed_usd"] as const;

/** Where a spreadsheet could start a formula: in some locales it also splits cells at a semicolon, quoted or not. */
const FORMULA = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function formatCell(value: string | number | boolean): string {
  if (typeof value === "string") return `"${value.replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
  // A tiny cost would otherwise be written with an exponent.
  return typeof value === "number" ? value.toFixed(9).replace(/\.?0+$/, "") : String(value);
}

/** RFC 4180, after a byte-order mark so that Excel reads it as UTF-8. */
export function formatCsv(rows: UsageTotal[], keys: UsageKey[]): string {
  const lines = rows.map((row) =>
    [...keys.map((key) => row[key] ?? ""), ...FIGURES.map((key) => row[key] ?? false)].map(formatCell),
  );
  return `\ufeff${[[...keys, ...FIGURES], ...lines].map((cells) => `${cells.join()}\r\n`).join("")}`;
}
