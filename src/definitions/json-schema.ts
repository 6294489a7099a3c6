import type { ErrorObject } from "ajv";
import type { Ajv2020 } from "ajv/dist/2020.js";
import { isRecord } from "./input-limits.ts";
import type { JsonSchema } from "./schemas/common.ts";

/** Says in one line how a value breaks the schema, or nothing if it does not. */
export type Validator = (value: unknown) => string | undefined;

const compiled = new WeakMap<JsonSchema, Validator>();
let compiler: Promise<Ajv2020> | undefined;

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown = params.allowedValues ?? params.additionalProperty;
  return `${instancePath.slice(1) || "the value"} ${message}${detail ? ` (${JSON.stringify(detail)})` : ""}`;
}

/** Throws when the schema itself is not valid. */
export async function compileSchema(schema: JsonSchema): Promise<Validator> {
  const known = compiled.get(schema);
  if (known) return known;
  compiler ??= import("ajv/dist/2020.js").then(
    ({ Ajv2020 }) => new Ajv2020({ strict: false, validateFormats: false, addUsedSchema: false, ownProperties: true }),
  );
  // An asynchronous validator returns a promise, which would pass for "valid".
  const { $schema: _dialect, $async: _async, ...body } = schema;
  const ajv = await compiler;
  const check = ajv.compile(body);
  ajv.removeSchema(body);
  const validator: Validator = (value) => (check(value) ? undefined : check.errors?.map(describe).join("; "));
  compiled.set(schema, validator);
  return validator;
}

export function propertiesOf(schema: unknown): Record<string, unknown> {
  return isRecord(schema) && isRecord(schema.properties) ? schema.properties : {};
}
