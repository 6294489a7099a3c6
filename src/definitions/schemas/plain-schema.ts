import { getOwn, isRecord } from "../../base/input-limits.ts";

type Test = (value: unknown) => boolean;

const TYPES: unknown[] = ["string", "number", "integer", "boolean", "array", "object", "null"];

const isText: Test = (value) => typeof value === "string";
const isType: Test = (value) => TYPES.includes(value);
const isCount: Test = (value) => Number.isInteger(value) && (value as number) >= 0;
const isScalar: Test = (value) => typeof value !== "object" || value === null;
const setOf =
  (isItem: Test, least: number): Test =>
  (value) =>
    Array.isArray(value) && value.length >= least && value.every(isItem) && new Set(value).size === value.length;

const KEYWORDS: Record<string, Test> = {
  type: (value) => isType(value) || setOf(isType, 1)(value),
  properties: (value) => isRecord(value) && Object.values(value).every(isPlainSchema),
  required: setOf(isText, 0),
  enum: setOf(isScalar, 1),
  anyOf: setOf(isPlainSchema, 1),
  items: isPlainSchema,
  additionalProperties: isPlainSchema,
  title: isText,
  description: isText,
  format: isText,
  default: isScalar,
  const: isScalar,
  minimum: Number.isFinite,
  maximum: Number.isFinite,
  minLength: isCount,
  maxLength: isCount,
  minItems: isCount,
  maxItems: isCount,
};

/**
 * True only for a schema that is sure to compile, because it uses the common keywords, rightly. Compiling takes a
 * millisecond or two, so a catalog leaves that to the first use. False says nothing: the compiler must judge.
 */
export function isPlainSchema(schema: unknown): boolean {
  if (typeof schema === "boolean") return true;
  return isRecord(schema) && Object.entries(schema).every(([keyword, value]) => getOwn(KEYWORDS, keyword)?.(value));
}
