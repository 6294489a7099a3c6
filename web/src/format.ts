export function usd(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.0001 ? 6 : amount > 0 && amount < 1 ? 4 : 2)}`;
}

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
