export { formatCost, usd } from "../../src/base/money.ts";

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function slugOf(name: string): string {
  return (
    name
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? []
  )
    .join("-")
    .slice(0, 64);
}
