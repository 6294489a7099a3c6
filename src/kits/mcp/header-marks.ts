import { isRecord } from "../../base/input-limits.ts";
import type { JsonSchema } from "../../definitions/schemas/common.ts";

const MARK = "x-mcp-header";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const TYPES: unknown[] = ["string", "integer", "boolean"];
/** Keywords that hold values, in which a key of this name is no mark. */
const VALUES = ["const", "default", "enum", "examples"];

/** The marked schemas. One that cannot be reached through `properties` alone is given as undefined. */
function* listMarkedSchemas(schema: unknown, isReachable: boolean): Iterable<JsonSchema | undefined> {
  if (typeof schema !== "object" || schema === null) return;
  for (const [key, inner] of Object.entries(schema)) {
    if (key === MARK) yield isReachable ? (schema as JsonSchema) : undefined;
    else if (key === "properties" && isRecord(inner)) {
      for (const property of Object.values(inner)) yield* listMarkedSchemas(property, isReachable);
    } else if (!VALUES.includes(key)) yield* listMarkedSchemas(inner, false);
  }
}

/** Since 2026 a schema can ask for arguments to be copied into headers. The SDK copies none if one mark is unsound. */
export function hasUnsoundMark(schema: JsonSchema): boolean {
  const names = [...listMarkedSchemas(schema, true)].map((marked) => {
    const name = marked?.[MARK];
    return typeof name === "string" && HEADER_NAME.test(name) && TYPES.includes(marked?.type) && name.toLowerCase();
  });
  return names.includes(false) || new Set(names).size < names.length;
}
