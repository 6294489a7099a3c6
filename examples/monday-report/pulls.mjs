// The closed pull requests of a made-up repository. They fill four pages of 100, and this week's are on the first two.

const DAY = 86_400_000;
const MERGED = new Map([
  [349, { title: "Add gift wrapping", body: "Adds a box to tick at the checkout. It costs $3." }],
  [300, { title: "Fix the rounding of VAT", body: "VAT was rounded for each line, so totals could be a cent off." }],
  [230, { title: "Cache the catalogue", body: "The catalogue's page took 2 s, and now takes 0.3 s." }],
]);

function makePull(number, time, fields) {
  const at = new Date(time).toISOString().replace(/\.\d+/, "");
  return { number, state: "closed", body: null, created_at: at, updated_at: at, merged_at: at, ...fields };
}

export function makePulls() {
  // A week begins on Monday at 08:00, so only a moment ago is sure to be in this one.
  const recently = Date.now() - 1000;
  return Array.from({ length: 350 }, (_, index) => {
    const number = index + 1;
    if (number <= 200) return makePull(number, recently - (220 - number) * DAY, { title: "An older change" });
    return makePull(number, recently, MERGED.get(number) ?? { title: "Bump a dependency", merged_at: null });
  });
}
