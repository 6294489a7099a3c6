export type Group<Item> = [Item, ...Item[]];

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, getKey: (item: Item) => Key): Map<Key, Group<Item>> {
  const groups = new Map<Key, Group<Item>>();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** In the order of their first items. */
export function listGroups<Item>(items: Iterable<Item>, getKey: (item: Item) => unknown): Group<Item>[] {
  return [...groupBy(items, getKey).values()];
}

export function sum<Item>(items: readonly Item[], measure: (item: Item) => number): number {
  return items.reduce((total, item) => total + measure(item), 0);
}

/** The first of the largest. There must be at least one item. */
export function findLargest<Item>(items: readonly Item[], measure: (item: Item) => number): Item {
  return items.reduce((most, item) => (measure(item) > measure(most) ? item : most));
}
