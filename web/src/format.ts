export { formatCost, usd } from "../../src/base/money.ts";
export { plural } from "../../src/base/text.ts";
export { formatDuration } from "../../src/quality/diagnosis/finding.ts";

const WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu;
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatMoment = (at: string | number): string => MOMENT.format(new Date(at));

export function slugify(name: string): string {
  const words = name.normalize().toLowerCase().match(WORD) ?? [];
  return words.join("-").slice(0, 64);
}
