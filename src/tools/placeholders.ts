import { getOwn } from "../base/input-limits.ts";
import { CALL_KEY, fill, parseVarName } from "../definitions/expressions/template.ts";
import type { Arguments } from "./tool.ts";

/** A value that cannot go where its placeholder is. The message is for the model. */
export class Unrenderable extends Error {}

export type Lookup = (placeholder: string) => unknown;

export function createLookup(args: Arguments, vars: Record<string, string>, callKey: string): Lookup {
  return (placeholder) => {
    if (placeholder === CALL_KEY) return callKey;
    const varName = parseVarName(placeholder);
    return varName === undefined ? getOwn(args, placeholder) : getOwn(vars, varName);
  };
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value.toWellFormed() : value == null ? "" : JSON.stringify(value);
}

export const fillText = (template: string, lookup: Lookup): string => fill(template, (name) => asText(lookup(name)));
