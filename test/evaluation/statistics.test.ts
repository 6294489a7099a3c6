import { expect, test } from "vitest";
import { pairedDifference, passRate, quantile, signTest } from "../../src/quality/evaluation/statistics.ts";

/** The tables give four decimals. */
const published = (low, high) => ({ low: expect.closeTo(low, 3.7), high: expect.closeTo(high, 3.7) });

// R. G. Newcombe (1998), "Two-sided confidence intervals for the single proportion: comparison of seven methods",
// Statistics in Medicine 17:857-872, method 3.
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [29, 29, 0.883, 1],
])("%i passes in %i cases have the published interval", (passes, cases, low, high) => {
  expect(passRate(passes, cases)).toMatchObject(published(low, high));
});

// R. G. Newcombe (1998), "Improved confidence intervals for the difference between binomial proportions based on
// paired data", Statistics in Medicine 17:2635-2650, table III, method 10.
test.each([
  [36, 12, 2, 0, 0.0569, 0.3404],
  [20, 12, 2, 16, 0.0562, 0.3292],
  [18, 12, 2, 18, 0.0562, 0.329],
  [36, 14, 0, 0, 0.1528, 0.4167],
  [35, 14, 0, 1, 0.1461, 0.4175],
  [18, 14, 0, 18, 0.1441, 0.3963],
  [2, 97, 1, 0, 0.8721, 0.9854],
  [1, 97, 1, 1, 0.8736, 0.985],
  [0, 29, 1, 0, 0.6666, 0.9882],
  [0, 30, 0, 0, 0.8395, 1],
  [54, 0, 0, 0, -0.0664, 0.0664],
  [53, 0, 0, 1, -0.0729, 0.0729],
])("the pairs %i, %i, %i, %i have the published interval", (both, first, second, neither, low, high) => {
  expect(pairedDifference({ both, first, second, neither })).toMatchObject(published(low, high));
  expect(pairedDifference({ both, first: second, second: first, neither })).toMatchObject(published(-high, -low));
});

test("the sign test is the exact binomial one, at any size", () => {
  expect(signTest(0, 0)).toBe(1);
  expect(signTest(5, 0)).toBeCloseTo(2 / 32, 12);
  expect(signTest(1, 7)).toBeCloseTo((2 * (1 + 8)) / 256, 12);
  // 5,098 heads in 10,000 tosses are 1.95 standard deviations out, with the correction for continuity.
  expect(signTest(5098, 4902)).toBeCloseTo(0.0512, 4);
});

test("a quantile lies between its neighbours", () => {
  expect([quantile([1, 2, 3, 10], 0.5), quantile([7], 0.95)]).toEqual([2.5, 7]);
});
