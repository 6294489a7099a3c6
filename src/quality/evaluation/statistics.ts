import type { Estimate } from "./types.ts";

// A case is the unit throughout. One that is repeated counts once, with its share of passes. A share varies no more
// than a pass or a fail of the same mean does, so these intervals err on the wide side.

/** The normal quantile for a two-sided 95% interval. */
const Z = 1.959963984540054;

/** Wilson's score interval, which stays sound at few cases and at a rate of 0 or 1. */
export function passRate(passes: number, cases: number): Estimate {
  const value = passes / cases;
  const centre = passes + Z ** 2 / 2;
  const reach = Z * Math.sqrt(Math.max(0, passes * (1 - value)) + Z ** 2 / 4);
  const scale = cases + Z ** 2;
  return {
    value,
    low: passes <= 0 ? 0 : (centre - reach) / scale,
    high: passes >= cases ? 1 : (centre + reach) / scale,
  };
}

/** Cases by which of two arms passed them. */
type PairedCounts = Record<"both" | "first" | "second" | "neither", number>;

/** The first's pass rate less the second's, by Newcombe's method 10 for paired data (Statistics in Medicine 17:2635). */
export function pairedDifference({ both, first, second, neither }: PairedCounts): Estimate {
  const cases = both + first + second + neither;
  const a = passRate(both + first, cases);
  const b = passRate(both + second, cases);
  const margins = (both + first) * (second + neither) * (both + second) * (first + neither);
  const agreement = both * neither - first * second;
  const corrected = agreement > 0 ? Math.max(0, agreement - cases / 2) : agreement;
  const correlation = margins > 0 ? corrected / Math.sqrt(margins) : 0;
  const combined = (x: number, y: number): number => Math.sqrt(Math.max(0, x ** 2 + y ** 2 - 2 * correlation * x * y));
  const value = (first - second) / cases;
  return {
    value,
    low: Math.max(-1, value - combined(a.value - a.low, b.high - b.value)),
    high: Math.min(1, value + combined(a.high - a.value, b.value - b.low)),
  };
}

/** The exact two-sided chance of a split at least this uneven between arms that are as good as each other. */
export function signTest(wins: number, losses: number): number {
  const tosses = wins + losses;
  // In logarithms, since 2 ** -tosses is 0 past a thousand or so.
  let logChance = -tosses * Math.LN2;
  let tail = 0;
  for (let heads = 0; heads <= Math.min(wins, losses); heads++) {
    tail += Math.exp(logChance);
    logChance += Math.log((tosses - heads) / (heads + 1));
  }
  return Math.min(1, 2 * tail);
}

/** By linear interpolation, over values in rising order. */
export function quantile(sorted: ArrayLike<number>, share: number): number {
  const place = (sorted.length - 1) * share;
  const below = sorted[Math.floor(place)] ?? 0;
  const above = sorted[Math.ceil(place)] ?? 0;
  return below + (above - below) * (place % 1);
}
