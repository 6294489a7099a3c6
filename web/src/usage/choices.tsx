import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import { useApi } from "../api.ts";
import { Select, TextField } from "../ui/fields.tsx";
import { FILTERS, type Filters, GROUPINGS, type Grouping, labelValue, OPERATOR } from "./figures.ts";
import { daysAgo, OWN_DATES, PERIODS, type Range, readPeriod } from "./range.ts";

export interface Choice {
  period: string;
  range: Range;
  grouping: Grouping;
  filters: Filters;
}

type Changes = Record<string, string | undefined>;

/** All of it is in the address, so that Back and a shared link give the same view. */
export function useChoice(): [Choice, (changes: Changes, options?: { replace: boolean }) => void] {
  const [params, setParams] = useSearchParams();
  const { id: period, range } = readPeriod(params);
  const grouping = GROUPINGS.find(({ id }) => id === params.get("by")) ?? GROUPINGS[0];
  const filters = Object.fromEntries(FILTERS.map(({ key }) => [key, params.get(key) || undefined]));
  const choose = (changes: Changes, options?: { replace: boolean }): void => {
    const all = { period, ...(period === OWN_DATES && range), by: grouping.id, ...filters, ...changes };
    setParams(
      Object.entries(all).filter((entry): entry is [string, string] => Boolean(entry[1])),
      options,
    );
  };
  return [{ period, range, grouping, filters }, choose];
}

export function Choices(): ReactNode {
  const [{ period, range, grouping, filters }, choose] = useChoice();
  const known = useApi("GET /usage", { query: { by: FILTERS.map(({ key }) => key).join(), ...range } });
  const choosePeriod = (id?: string): void => {
    const dates = id === OWN_DATES ? { since: range.since, until: range.until ?? daysAgo(0) } : {};
    choose({ period: id, since: undefined, until: undefined, ...dates });
  };
  // A date is typed in several steps, and Back should not go through them.
  const chooseDate = (key: keyof Range) => (day?: string) => choose({ [key]: day }, { replace: true });
  return (
    <div className="usage-choices">
      <Select
        label="Period"
        options={[...PERIODS.map(({ id, label }) => [id, label] as const), [OWN_DATES, "Choose dates"]]}
        value={period}
        onChange={choosePeriod}
      />
      {period === OWN_DATES && (
        <>
          <TextField label="From" type="date" max="9999-12-31" value={range.since} onChange={chooseDate("since")} />
          <TextField label="To" type="date" max="9999-12-31" value={range.until} onChange={chooseDate("until")} />
        </>
      )}
      <Select
        label="Group by"
        options={GROUPINGS.map(({ id, label }) => [id, label])}
        value={grouping.id}
        onChange={(id) => choose({ by: id })}
      />
      {FILTERS.map(({ key, label }) => {
        const values = [...new Set(known.data?.usage.map((row) => row[key] ?? OPERATOR))].sort();
        const options = values.map((value) => [value, labelValue(key, value)] as const);
        return (
          <Select
            key={key}
            label={label}
            options={[["", "All"], ...options]}
            value={filters[key]}
            onChange={(value) => choose({ [key]: value })}
          />
        );
      })}
    </div>
  );
}
