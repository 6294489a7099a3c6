import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openTables } from "../../src/store/open.ts";
import { ON_SQLITE } from "../rig/store.ts";
import { openTwo } from "../rig/two-stores.ts";

const CUSTOMERS = 50;

// SQLite leaves old bytes in a page's unused space when it moves rows between pages, even with secure_delete.
test("no erased text stays in SQLite's file, however much its pages have been filled, emptied and compacted", async () => {
  const { one, held, place } = await openTwo();
  const lease = await held("run_a");
  let seed = 5;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const getVars = (customer) => ({ id: `customer${customer}x` });
  async function add(first, index) {
    const customer = first + Math.floor(random() * (CUSTOMERS - first));
    const scope = { agent: "desk", caller: null, peers: [], vars: getVars(customer) };
    const memories = one.memories.open({ scope, lease, team: "desk", since: 0 });
    const text = `${index} é ${`private${customer}x `.repeat(1 + Math.floor(random() ** 3 * 40))}`;
    await memories.saveDraft(text);
    expect(await memories.keep(text, null)).toMatchObject({ text });
  }
  const addMany = (first, length) => Promise.all(Array.from({ length }, (_, index) => add(first, index)));

  await addMany(0, 1500);
  const left = [];
  for (let customer = 0; customer < CUSTOMERS - 1; customer++) {
    if (customer === CUSTOMERS / 2) await openTables(place.dir).then((tables) => tables.compact().then(tables.close));
    expect(await one.memories.erase({ vars: getVars(customer) })).toBeGreaterThan(0);
    const bytes = readFileSync(join(place.dir, ON_SQLITE.store));
    left.push(...[`private${customer}x`, `customer${customer}x`].filter((trace) => bytes.includes(trace)));
    await addMany(customer + 1, 5);
  }
  expect(left).toEqual([]);
});
