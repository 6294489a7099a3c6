import { isRecord } from "../../base/input-limits.ts";

const NAME = String.raw`(?:vars\.)?[\p{L}_][\p{L}\p{M}\p{N}_-]*`;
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
