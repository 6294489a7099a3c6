import { isRecord } from "../../base/input-limits.ts";

/** The placeholder for a write's idempotency key. */
export const CALL_KEY = "call.key";

const NAME = String.raw`call\.key|(?:vars\.)?[\p{L}_][\p{L}\p{M}\p{N}_-]*`;
const PLACEHOLDER = new RegExp(String.raw`\{(${NAME})\}`, "gu");
const SOLE_PLACEHOLDER = new RegExp(String.raw`^\{(${NAME})\}$`, "u");

/** The names in every string of a template, which may be any JSON value. */
export function listPlaceholders(template: unknown): string[] {
  if (typeof template === "string") return [...template.matchAll(PLACEHOLDER)].map((match) => match[1] as string);
  return Array.isArray(template) || isRecord(template) ? Object.values(template).flatMap(listPlaceholders) : [];
}

/** The name, when the whole text is one placeholder. */
export function solePlaceholder(template: string): string | undefined {
  return SOLE_PLACEHOLDER.exec(template)?.[1];
}

/** One pass, so a value that looks like a placeholder stays text. */
export function fill(template: string, valueFor: (name: string) => string): string {
  return template.replace(PLACEHOLDER, (_, name: string) => valueFor(name));
}

export function parseVarName(placeholder: string): string | undefined {
  return placeholder.startsWith("vars.") ? placeholder.slice("vars.".length) : undefined;
}

export function isHeaderValue(text: string): boolean {
  return !/[^\t\x20-\x7e]/.test(text);
}

export function isFormType(contentType: string): boolean {
  return /x-www-form-urlencoded/i.test(contentType);
}

/** How a body of this type is written. Dept can put a value into "text" and "xml", and knows no syntax for "opaque". */
export function getBodyKind(
  contentType = "application/json",
): "json" | "form" | "multipart" | "xml" | "text" | "opaque" {
  const type = contentType.replace(/;.*/s, "").trim().toLowerCase();
  if (isFormType(type)) return "form";
  if (/ndjson|jsonl|json-seq/.test(type)) return "opaque";
  if (type.includes("json")) return "json";
  if (type === "multipart/form-data") return "multipart";
  if (/[/+](xml|html)$/.test(type)) return "xml";
  return /^text\/(plain|(x-)?markdown)$/.test(type) ? "text" : "opaque";
}
