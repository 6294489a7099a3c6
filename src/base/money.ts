export function usd(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.0001 ? 6 : amount > 0 && amount < 1 ? 4 : 2)}`;
}

/** A cost as people are shown it, with the part that is only assumed. */
export function formatCost(cost: number, assumed = 0): string {
  if (assumed <= 0) return usd(cost);
  return `${usd(cost)} (${usd(assumed) === usd(cost) ? "" : `${usd(assumed)} `}assumed)`;
}

/** Rounds away the drift of summed floats. */
export function roundUsd(amount: number): number {
  return Math.round(amount * 1e9) / 1e9;
}
