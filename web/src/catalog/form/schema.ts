import { isRecord } from "../../../../src/base/input-limits.ts";
import type { FormHints } from "../../../../src/definitions/schemas/form.ts";
import { humanize } from "../../editing/labels.ts";
import { markTypo, readTypo } from "../../ui/typos.ts";

/** The keywords of JSON Schema that the form reads. */
export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  items?: Schema;
  minimum?: number;
  exclusiveMinimum?: number;
  maximum?: number;
  "x-form"?: FormHints;
}

export const TYPE_NAMES: Record<string, string> = {
  string: "Text",
  number: "Number",
  integer: "Whole number",
  boolean: "Yes or no",
  array: "List",
  object: "Object",
};

export const readHints = (schema: Schema): FormHints => schema["x-form"] ?? {};

export const nameItem = (collection: Schema): string => readHints(collection).item?.replace(/^an? /, "") ?? "item";

/** The default that a description ends with, as in "Default 30." or "Default: never.", if it fits in a control. */
export function describeDefault({ description = "" }: Schema): string | undefined {
  return /Default:? "?(.{1,24}?)"?\.$/.exec(description)?.[1];
}

/** The keys that an object must have, with only one possible value. They tell the objects of a union apart. */
export function listTags({ properties = {}, required = [] }: Schema): [key: string, value: unknown][] {
  return required.flatMap((key) => (properties[key]?.const === undefined ? [] : [[key, properties[key].const]]));
}

/** The value of a field that is empty but must stay in the file. No number is empty, so that one is a typo. */
export function createEmpty(schema: Schema): unknown {
  const [first] = schema.anyOf ?? schema.oneOf ?? [];
  if (first) return createEmpty(first);
  if (schema.const !== undefined) return schema.const;
  if (schema.type === "number" || schema.type === "integer") return markTypo("");
  if (schema.type === "object") return Object.fromEntries(listTags(schema));
  if (schema.type === "array") return [];
  return schema.type === "boolean" ? false : "";
}

/** One alternative of an enum or a union. */
export interface Variant {
  id: string;
  label: string;
  schema: Schema;
}

function flatten(schema: Schema): Schema[] {
  const values = schema.enum;
  if (!values) return (schema.anyOf ?? schema.oneOf)?.flatMap(flatten) ?? [schema];
  // A value that may be written in either letter case is offered once.
  const isRespelt = (value: unknown): boolean =>
    typeof value === "string" && value !== value.toUpperCase() && values.includes(value.toUpperCase());
  return values.filter((value) => !isRespelt(value)).map((value) => ({ const: value }));
}

function nameVariant(schema: Schema): { id: string; label: string } {
  const tag = schema.const ?? listTags(schema)[0]?.[1];
  if (tag !== undefined) return { id: String(tag), label: tag === true ? "Yes" : humanize(String(tag)) };
  if (schema.required) return { id: schema.required.join(), label: `With ${schema.required.join(", ")}` };
  const { type = "any" } = schema;
  return { id: type, label: type === "object" ? "With settings" : (TYPE_NAMES[type] ?? "Anything") };
}

export function listVariants(union: Schema): Variant[] {
  return flatten(union).map((schema) => {
    const { id, label } = nameVariant(schema);
    return { id, label: readHints(union).labels?.[id] ?? schema.title ?? label, schema };
  });
}

function hasShape(value: unknown, schema: Schema): boolean {
  if (schema.const !== undefined) return schema.const === value || schema.const === String(value).toUpperCase();
  if (schema.type === "object") return isRecord(value) && listTags(schema).every(([key, tag]) => value[key] === tag);
  if (schema.type === "array") return Array.isArray(value);
  const type = readTypo(value) === undefined ? typeof value : "number";
  return type === (schema.type === "integer" ? "number" : schema.type);
}

/** The variants that a value may be, though it is unfinished or wrong. Those that know all of its keys are preferred. */
export function matchVariants(variants: Variant[], value: unknown): Variant[] {
  const matches = variants.filter(({ schema }) => hasShape(value, schema));
  const keys = isRecord(value) ? Object.keys(value) : [];
  const exact = matches.filter(({ schema }) => keys.every((key) => schema.properties?.[key]));
  return exact.length > 0 ? exact : matches;
}
