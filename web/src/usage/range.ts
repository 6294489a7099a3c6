const DAY_MS = 86_400_000;
/** A longer range has a bar for each month. */
const MAX_DAILY_BARS = 92;

/** UTC days, both included. One that is left out sets no bound. */
export interface Range {
  since?: string;
  until?: string;
}

const toDay = (at: number): string => new Date(at).toISOString().slice(0, 10);

export const daysAgo = (days: number): string => toDay(Date.now() - days * DAY_MS);

/** `month` is as YYYY-MM. */
export function spanMonth(month: string): Required<Range> {
  const first = new Date(month);
  return { since: `${month}-01`, until: toDay(Date.UTC(first.getUTCFullYear(), first.getUTCMonth() + 1, 0)) };
}

const lastDays = (days: number) => (): Range => ({ since: daysAgo(days - 1) });
const thisMonth = (): Required<Range> => spanMonth(daysAgo(0).slice(0, 7));
const lastMonth = (): Range => spanMonth(toDay(Date.parse(thisMonth().since) - DAY_MS).slice(0, 7));

/** By the value in the address. */
export const PERIODS = [
  { id: "today", label: "Today", getRange: lastDays(1) },
  { id: "7d", label: "Last 7 days", getRange: lastDays(7) },
  { id: "30d", label: "Last 30 days", getRange: lastDays(30) },
  { id: "90d", label: "Last 90 days", getRange: lastDays(90) },
  { id: "month", label: "This month", getRange: (): Range => ({ since: thisMonth().since }) },
  { id: "last-month", label: "Last month", getRange: lastMonth },
  { id: "all", label: "All time", getRange: (): Range => ({}) },
] as const;

export const OWN_DATES = "dates";

/** Dates in the address come before a period's name. */
export function readPeriod(params: URLSearchParams): { id: string; range: Range } {
  const range = { since: params.get("since") || undefined, until: params.get("until") || undefined };
  if (range.since || range.until || params.get("period") === OWN_DATES) return { id: OWN_DATES, range };
  const { id, getRange } = PERIODS.find(({ id }) => id === params.get("period")) ?? PERIODS[2];
  return { id, range: getRange() };
}

/** The bars of a chart: each day of the range, or each month that lies between its rows. `days` are those of the rows. */
export function listBars({ since, until }: Range, days: string[]): string[] {
  const known = days.toSorted();
  const latest = [daysAgo(0), ...known.slice(-1)].sort().at(-1) as string;
  const last = Date.parse(until && until < latest ? until : latest);
  const isDaily = since !== undefined && last - Date.parse(since) < MAX_DAILY_BARS * DAY_MS;
  const bars = new Set<string>();
  for (let at = Date.parse(isDaily ? since : (known[0] ?? latest)); at <= last; at += DAY_MS) {
    bars.add(toDay(at).slice(0, isDaily ? 10 : 7));
  }
  return [...bars];
}

/** The part of the range that one bar stands for. */
export function spanBar(bar: string, { since = "", until = "9" }: Range): Range {
  const whole = bar.length > 7 ? { since: bar, until: bar } : spanMonth(bar);
  return { since: whole.since < since ? since : whole.since, until: whole.until > until ? until : whole.until };
}
