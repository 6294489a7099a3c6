import { isRecord } from "../../base/input-limits.ts";
import type { HttpAction } from "../../definitions/schemas/tool.ts";
import { asText } from "../placeholders.ts";

export type ListStyle = NonNullable<HttpAction["lists"]>;
export type Field = [name: string, value: unknown];

/** Nested values get names with brackets, such as `metadata[order]`. What `isWhole` accepts is not taken apart. */
export function flatten(
  name: string,
  value: unknown,
  lists: ListStyle,
  isWhole?: (value: unknown) => boolean,
): Field[] {
  const isLeaf = (one: unknown): boolean => typeof one !== "object" || one === null || isWhole?.(one) === true;
  if (isLeaf(value)) return value === undefined ? [] : [[name, value]];
  if (isRecord(value) || lists === "indexed" || !(value as unknown[]).every(isLeaf)) {
    return Object.entries(value as object).flatMap(([key, inner]) => flatten(`${name}[${key}]`, inner, lists, isWhole));
  }
  const items = (value as unknown[]).filter((item) => item != null);
  const isJoined = lists === "comma" && items.length > 0 && !items.some(isRecord);
  return isJoined ? [[name, items.map(asText).join(",")]] : items.map((item) => [name, item]);
}

/** Whether a server could take one parameter for the other, or for a part of it. */
export function overlaps(name: string, other: string): boolean {
  return name === other || name.startsWith(`${other}[`) || other.startsWith(`${name}[`);
}
