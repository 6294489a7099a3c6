import { isRecord } from "../base/input-limits.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { getProperties } from "../definitions/schemas/json-schema.ts";

// One schema that a provider refuses fails every request. Calls are checked against the schema as it was written, so
// what a model is shown may be looser.

const BRANCHES = ["oneOf", "anyOf", "allOf"];
const NOT_AT_THE_TOP = [...BRANCHES, "not", "enum", "const"];
const SCHEMAS = [...BRANCHES, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else"];
const SCHEMAS_BY_NAME = ["properties", "patternProperties", "$defs", "definitions"];
const BOUND = /^((min|max)(imum|Items|Length|Properties)|exclusiveM(in|ax)imum|pattern)$/;

const cache = new WeakMap<JsonSchema, JsonSchema>();

function mapValues(record: JsonSchema, change: (value: unknown, key: string) => unknown): JsonSchema {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

const filterKeys = (schema: JsonSchema, keep: (key: string, value: unknown) => boolean): JsonSchema =>
  Object.fromEntries(Object.entries(schema).filter(([key, value]) => keep(key, value)));

/** Changes a schema and all those in it, and leaves alone the data in it, such as a default. */
function mapSchemas(schema: JsonSchema, change: (one: JsonSchema) => JsonSchema): JsonSchema {
  const inner = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(inner) : isRecord(value) ? mapSchemas(value, change) : value;
  return mapValues(change(schema), (value, key) => {
    if (SCHEMAS_BY_NAME.includes(key) && isRecord(value)) return mapValues(value, inner);
    return SCHEMAS.includes(key) ? inner(value) : value;
  });
}

/** Anthropic takes only draft 2020-12, OpenAI no array without `items`, and Ollama no `true` for a property. */
function toCommonDialect(given: JsonSchema): JsonSchema {
  const schema = filterKeys(given, (key, value) => typeof value !== "boolean" || !/^(required|exclusiveM)/.test(key));
  if (Array.isArray(schema.items)) Object.assign(schema, { prefixItems: schema.items, items: {} });
  if ([schema.type].flat().includes("array")) schema.items ??= {};
  if (isRecord(schema.properties)) schema.properties = mapValues(schema.properties, (one) => (one === true ? {} : one));
  return schema;
}

/** Anthropic and OpenAI refuse a choice at the top, so its branches' properties are listed, and the rule goes in the description. */
function toPlainObject(schema: JsonSchema): JsonSchema {
  const plain = { type: "object", properties: {}, ...filterKeys(schema, (key) => !NOT_AT_THE_TOP.includes(key)) };
  const rule = filterKeys(schema, (key) => NOT_AT_THE_TOP.includes(key));
  if (Object.keys(rule).length === 0) return plain;
  const forms = new Map<string, unknown[]>();
  const offered = BRANCHES.flatMap((key) => schema[key] ?? []).flatMap((one) => Object.entries(getProperties(one)));
  for (const [name, form] of offered) forms.set(name, [...(forms.get(name) ?? []), form]);
  const listed = [...forms].map(([name, anyOf]) => [name, anyOf.length > 1 ? { anyOf } : anyOf[0]]);
  return {
    ...plain,
    properties: { ...Object.fromEntries(listed), ...getProperties(schema) },
    description: `${schema.description ?? ""} The whole must also meet ${JSON.stringify(rule)}`.trim(),
  };
}

/** The schema of an object, in a form that every provider accepts. */
export function toWireSchema(schema: JsonSchema): JsonSchema {
  const form = cache.get(schema) ?? toPlainObject(mapSchemas(schema, toCommonDialect));
  cache.set(schema, form);
  return form;
}

/** Gemini compiles bounds into a grammar, and refuses one with "too many states". */
export function removeBounds(schema: JsonSchema): JsonSchema {
  return mapSchemas(schema, (one) => filterKeys(one, (key) => key !== "$schema" && !BOUND.test(key)));
}
