/** Prices are whole cents. */
export function total(prices) {
  const sum = prices.reduce((sofar, price) => sofar + price, 0);
  return sum;
}
