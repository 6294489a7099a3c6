import type { ErrorObject } from "ajv";
import type { Ajv2020 } from "ajv/dist/2020.js";
import { isRecord } from "../../base/input-limits.ts";
import { isTimeout, runWithTimeout } from "../../base/time-limit.ts";
import type { JsonSchema } from "./common.ts";

/** Says in one line how a value breaks the schema, or nothing if it does not. */
export type Validator = (value: unknown) => string | undefined;

const MAX_CHECK_SECS = 2;
/** The keywords that can take more than linear time. */
const MAY_BE_SLOW = /"(pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef)":/;

const compiled = new WeakMap<JsonSchema, Validator>();
let compiler: Promise<Ajv2020> | undefined;

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown = params.allowedValues ?? params.additionalProperty;
  return `${instancePath.slice(1) || "the value"} ${message}${detail ? ` (${JSON.stringify(detail)})` : ""}`;
}

function withTimeLimit(validator: Validator): Validator {
  return (value) => {
    try {
      return runWithTimeout(() => validator(value), MAX_CHECK_SECS * 1000);
    } catch (error) {
      if (!isTimeout(error)) throw error;
      return `the value could not be checked in ${MAX_CHECK_SECS} s, because of a pattern, a $ref or uniqueItems in the schema`;
    }
  };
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
  const faultIn: Validator = (value) => (check(value) ? undefined : check.errors?.map(describe).join("; "));
  const validator = MAY_BE_SLOW.test(JSON.stringify(body)) ? withTimeLimit(faultIn) : faultIn;
  compiled.set(schema, validator);
  return validator;
}

export function getProperties(schema: unknown): Record<string, unknown> {
  return isRecord(schema) && isRecord(schema.properties) ? schema.properties : {};
}

/** Whether an object's schema invites names that it does not list. */
export function invitesOtherNames(schema: JsonSchema): boolean {
  return ["additionalProperties", "unevaluatedProperties", "patternProperties"].some((key) => schema[key]);
}
