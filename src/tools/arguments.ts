import { isExactNumber, parseKeepingNumbers, survivesParsing, WrittenNumber } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import { findExcessInJson } from "../base/json-count.ts";
import { parseJsonOr } from "../base/json-text.ts";
import { suggest } from "../base/suggest.ts";
import { truncate } from "../base/text.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { getProperties, invitesOtherNames } from "../definitions/schemas/json-schema.ts";
import { type Arguments, parseArguments } from "./tool.ts";

/** Thrown inside a conversion. Its message completes "The call was not made: ". */
class Misfit extends Error {}

const BRANCHES = ["allOf", "anyOf", "oneOf", "then", "else"];
/** A server's schema can refer to itself, or branch without end. */
const MAX_FORMS = 64;

/** The forms that a value may take. None means any. */
type Forms = JsonSchema[];

function resolve(root: JsonSchema, reference: unknown): unknown {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference.split("/").slice(1);
  return keys.reduce<unknown>((at, key) => Object(at)[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

/** The schemas, with all that they refer or branch to. */
function expand(root: JsonSchema, schemas: unknown[]): Forms {
  const forms = new Set(schemas.filter(isRecord));
  for (const form of forms) {
    const inner = [
      resolve(root, form.$ref),
      ...BRANCHES.flatMap((key) => form[key] ?? []),
      ...Object.values(Object(form.dependentSchemas)),
    ];
    for (const one of inner) if (isRecord(one)) forms.add(one);
    if (forms.size > MAX_FORMS) return [];
  }
  return [...forms];
}

function getJsonType(value: unknown): string {
  if (value instanceof WrittenNumber) return "number";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function allowedTypes(forms: Forms): Set<string> {
  const types = forms.flatMap(({ type, enum: values, const: only, nullable }) => [
    ...(type ? [type].flat() : (Array.isArray(values) ? values : only === undefined ? [] : [only]).map(getJsonType)),
    ...(nullable === true ? ["null"] : []),
  ]);
  return new Set(types.map((type) => (type === "integer" ? "number" : String(type))));
}

function parseInner(text: string): unknown {
  if (!/^\s*[[{]/.test(text) || findExcessInJson(text)) return undefined;
  return parseJsonOr(text, undefined) === undefined ? undefined : parseKeepingNumbers(text);
}

/** Digits that no double prints are the model's own. Those that one does print may have been rounded by its server. */
function mayBeRounded(number: string): boolean {
  if (survivesParsing(number)) return true;
  return /^-?\d{1,300}$/.test(number) && BigInt(Number(number)) === BigInt(number);
}

/** The value as one of these types, if that loses nothing. Otherwise the value itself, for the tool's schema to refuse. */
function retype(value: unknown, types: Set<string>): unknown {
  if (types.size === 0 || types.has(getJsonType(value)) || value === null) return value;
  if (value instanceof WrittenNumber && types.has("string")) {
    return isExactNumber(value.text) || !mayBeRounded(value.text) ? value.text : value;
  }
  if (typeof value === "boolean") return types.has("string") ? String(value) : value;
  if (typeof value === "string") {
    if (types.has("number") && isExactNumber(value)) return new WrittenNumber(value);
    if (types.has("boolean") && /^(true|false)$/i.test(value)) return value.toLowerCase() === "true";
    const inner = parseInner(value);
    if (types.has(getJsonType(inner))) return inner;
    // Such text may be meant as several items, or as none.
    if (!value || /[,\n[]/.test(value)) return value;
  }
  return types.has("array") ? [value] : value;
}

const spelling = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");

/**
 * A name that a tool does not know would be lost, and a lost filter widens a result. An object inside the
 * arguments is sent whole and often lists only some of its names, so there only another spelling of one is refused.
 */
function refuseUnknown(name: string, path: string, known: string[], forms: Forms, given: Arguments): void {
  if (forms.some(invitesOtherNames)) return;
  const meant = known.find((one) => spelling(one) === spelling(name) && !Object.hasOwn(given, one));
  // A reference that lists no name may lead outside the schema, which the tool's own check reports.
  const isClosed = path === "" && forms.length > 0 && (known.length > 0 || !forms.some((form) => form.$ref));
  if (!meant && !isClosed) return;
  const remedy = meant ? `Did you mean "${path}${meant}"?` : known.length > 0 ? suggest(name, known) : "It takes none.";
  throw new Misfit(`the tool has no argument "${truncate(path + name, 80)}". ${remedy}`);
}

function convertObject(root: JsonSchema, forms: Forms, given: Arguments, path: string): Arguments {
  const required = forms.flatMap((form) => (Array.isArray(form.required) ? form.required.map(String) : []));
  const known = new Set([...forms.flatMap((form) => Object.keys(getProperties(form))), ...required]);
  const entries = Object.entries(given).flatMap(([name, value]) => {
    const schemas = forms.map((form) => {
      if (Object.hasOwn(getProperties(form), name)) return getProperties(form)[name];
      return known.has(name) || form.patternProperties ? undefined : form.additionalProperties;
    });
    const inner = expand(root, schemas);
    // In a map of the model's own keys, and where the schema allows it, a null is a value.
    const isMapEntry = !known.has(name) && (path !== "" || forms.some((form) => form.additionalProperties));
    const types = allowedTypes(inner);
    const takesNull = types.has("null") || (types.size === 0 && known.has(name));
    if (value === null && !isMapEntry && !required.includes(name) && !takesNull) return [];
    if (!known.has(name)) refuseUnknown(name, path, [...known], forms, given);
    return [[name, convert(root, inner, value, `${path}${name}.`)]];
  });
  return Object.fromEntries(entries);
}

function convert(root: JsonSchema, forms: Forms, given: unknown, path: string): unknown {
  const value = retype(given, allowedTypes(forms));
  if (value instanceof WrittenNumber) {
    if (isExactNumber(value.text)) return Number(value.text);
    if (mayBeRounded(value.text)) {
      const fault = `"${truncate(path.slice(0, -1), 80)}" is too long to be sent exactly as a number, and may have been rounded on its way here.`;
      const remedy = "Copy an id from where you found it, not from this call, and put it in quotes.";
      throw new Misfit(`${fault} ${remedy} Round any other number.`);
    }
    const remedy = "Put an id in quotes, and round any other number.";
    throw new Misfit(`${truncate(value.text, 40)} is too long to be sent exactly as a number. ${remedy}`);
  }
  if (!Array.isArray(value)) return isRecord(value) ? convertObject(root, forms, value, path) : value;
  // An item that retyping has wrapped is not wrapped again, which a list of lists of itself would do without end.
  return value.map((item, at) => {
    const schemas = forms.map(
      ({ prefixItems, items }) => Object(prefixItems)[at] ?? (Array.isArray(items) ? items[at] : items),
    );
    const inner = expand(root, schemas).filter((form) => item !== given || !allowedTypes([form]).has("array"));
    return convert(root, inner, item, `${path}${at}.`);
  });
}

/**
 * A call's arguments as its tool takes them, or why it cannot be made. Values get the schema's types where that loses
 * nothing, and null for an optional one means that it is absent. Whether they meet the schema is the tool's to check.
 */
export function readArguments(input: string, schema: JsonSchema): { args: Arguments } | { fault: string } {
  const excess = findExcessInJson(input);
  if (excess) return { fault: `the JSON of its arguments ${excess}. Send less.` };
  if (!parseArguments(input)) return { fault: "its arguments are not a JSON object. Send them again." };
  try {
    const given = (parseKeepingNumbers(input.trim() || "null") ?? {}) as Arguments;
    return { args: convertObject(schema, expand(schema, [schema]), given, "") };
  } catch (error) {
    if (error instanceof Misfit) return { fault: error.message };
    throw error;
  }
}
