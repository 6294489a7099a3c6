/** Rounds away the drift of summed floats. */
export function tidy(amount: number): number {
  return Math.round(amount * 1e9) / 1e9;
}
