import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../base/input-limits.ts";
import { nameItem } from "./renames.ts";

/** The share of the old item's fields that the new one has too. */
function measureSimilarity(old: unknown, item: unknown): number {
  if (!(old instanceof Object && item instanceof Object)) return 0;
  const fields = Object.entries(old);
  return fields.filter(([key, value]) => isDeepStrictEqual(value, Reflect.get(item, key))).length / fields.length;
}

/** For each item of `after`, the place that it had in `before`, if any. This is how its comments follow it. */
export function findOldPlaces(before: unknown[], after: unknown[]): (number | undefined)[] {
  const unused = new Set(before.keys());
  const places = after.map((): number | undefined => undefined);
  const pair = (isSame: (old: unknown, item: unknown, isInPlace: boolean) => boolean): void => {
    for (const [index, item] of after.entries()) {
      if (places[index] !== undefined) continue;
      for (const at of unused) {
        if (!isSame(before[at], item, at === index)) continue;
        places[index] = at;
        unused.delete(at);
        break;
      }
    }
  };
  pair((old, item, isInPlace) => isInPlace && isDeepStrictEqual(old, item));
  pair((old, item) => isDeepStrictEqual(old, item));
  pair((old, item) => nameItem(old) !== undefined && nameItem(old) === nameItem(item));
  // What is left has been renamed, if enough of it is as it was.
  pair((old, item, isInPlace) => isInPlace && measureSimilarity(old, item) >= 0.5);
  pair((old, item) => measureSimilarity(old, item) >= 0.5);
  // An item that stands where one has gone is that one, however much of it has changed.
  for (const index of after.keys()) {
    const at = index === 0 ? 0 : (places[index - 1] ?? Number.NaN) + 1;
    if (places[index] === undefined && unused.delete(at)) places[index] = at;
  }
  pair((_old, _item, isInPlace) => isInPlace);
  return places;
}

/** `value`, with its keys in the order that they have in `model`. Those that it lacks come last. */
export function orderKeysLike<Value>(model: unknown, value: Value): Value {
  if (Array.isArray(model) && Array.isArray(value)) {
    return value.map((item, at) => orderKeysLike(model[at], item)) as Value;
  }
  if (!isRecord(model) || !isRecord(value)) return value;
  const keys = Object.keys({ ...model, ...value }).filter((key) => Object.hasOwn(value, key));
  return Object.fromEntries(keys.map((key) => [key, orderKeysLike(model[key], value[key])])) as Value;
}
