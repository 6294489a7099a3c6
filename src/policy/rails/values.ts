import { cleanRecord } from "../../base/clean-record.ts";
import { isRecord } from "../../base/input-limits.ts";

// How rails read a JSON value, such as a call's arguments.

/** Each value stands after its key, which tells an order's number from a card's. Keys are read too. */
export function listLabelledTexts(value: unknown, label = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => listLabelledTexts(item, label));
  if (!isRecord(value)) return [`${label}${value}`];
  return Object.entries(value).flatMap(([key, inner]) => [key, ...listLabelledTexts(inner, `${key}: `)]);
}

export function listValues(value: unknown): string[] {
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(listValues) : [String(value)];
}

/** Cleans every key and text. A value keeps its shape, but that a number which is changed becomes text. */
export function cleanValue(root: unknown, cleanText: (text: string) => string): unknown {
  const clean = (value: unknown, key?: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => clean(item, key));
    if (isRecord(value)) return cleanRecord(value, cleanText, clean);
    if (typeof value !== "string" && typeof value !== "number") return value;
    // The rail reads a value after its key, which may say that it is a phone number, or an order's.
    const label = key === undefined ? "" : `${key.replace(/[^a-z_ #]/gi, "")}":"`;
    const text = label + value;
    const cleaned = cleanText(text);
    return cleaned === text ? value : cleaned.slice(cleanText(label).length);
  };
  return clean(root);
}
