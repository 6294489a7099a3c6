import { isRecord } from "../../base/input-limits.ts";

/** The keys that name an item of a list. */
export const NAMING_KEYS = ["alias", "id", "name", "ref"] as const;

/** From an editor: the item whose `key` was `from` has been renamed, or removed if `to` is null. */
export interface Renaming {
  key: (typeof NAMING_KEYS)[number];
  from: string;
  to: string | null;
}

export function nameItem(item: unknown): string | undefined {
  const name = isRecord(item) ? NAMING_KEYS.map((key) => item[key]).find(Boolean) : undefined;
  return typeof name === "string" ? name : undefined;
}

/** A list is never emptied, since it would lose its layout. */
export function applyRenaming<Value>(value: Value, renaming: Renaming): Value {
  const { key, from, to } = renaming;
  if (isRecord(value)) {
    const entries = Object.entries(value).map(([name, inner]) => [name, applyRenaming(inner, renaming)]);
    return Object.fromEntries(entries);
  }
  if (!Array.isArray(value)) return value;
  const items = value.map((item) => applyRenaming(item, renaming));
  const at = items.findIndex((item) => isRecord(item) && item[key] === from);
  if (at < 0 || (to === null && items.length === 1)) return items as Value;
  return (to === null ? items.toSpliced(at, 1) : items.with(at, { ...items[at], [key]: to })) as Value;
}
