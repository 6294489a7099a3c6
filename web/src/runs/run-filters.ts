// What the Runs view keeps in its address, and the query that the API is sent for it.

export const FILTERS = ["name", "status", "caller", "since", "until", "trials", "context"] as const;
const DAY = /^\d{4}-\d\d-\d\d$/;

export type Filters = Partial<Record<"search" | (typeof FILTERS)[number], string>>;

export function readFilters(address: URLSearchParams): Filters {
  return Object.fromEntries(["search", ...FILTERS].map((key) => [key, address.get(key) || undefined]));
}

export const countFilters = (filters: Filters): number => FILTERS.filter((key) => filters[key]).length;

/** A day is the viewer's own, as the times in the list are. */
function toTime(bound: string | undefined, clock: string): string | undefined {
  return bound && DAY.test(bound) ? (new Date(`${bound}T${clock}`).toJSON() ?? bound) : bound;
}

/** For a date field. A link may give an exact time. */
export function toDay(bound: string | undefined): string | undefined {
  if (bound === undefined || DAY.test(bound)) return bound;
  const time = new Date(bound);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 10);
}

export function toQuery({ search, status, since, until, ...rest }: Filters): Filters & { degraded?: boolean } {
  return {
    ...rest,
    ...(status === "degraded" ? { status: "completed", degraded: true } : { status }),
    search: search?.trim(),
    since: toTime(since, "00:00"),
    until: toTime(until, "23:59:59.999"),
  };
}
