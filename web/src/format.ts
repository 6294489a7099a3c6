export { formatCost, usd } from "../../src/base/money.ts";
export { plural } from "../../src/base/text.ts";
export { formatDuration } from "../../src/quality/diagnosis/finding.ts";

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatMoment = (at: string | number): string => MOMENT.format(new Date(at));

export function slugify(name: string): string {
  return (
    name
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? []
  )
    .join("-")
    .slice(0, 64);
}
