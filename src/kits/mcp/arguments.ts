import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { getMessage } from "../../base/errors.ts";
import { isTimeout, runWithTimeout } from "../../base/time-limit.ts";
import type { JsonSchema } from "../../definitions/schemas/common.ts";
import type { Arguments } from "../../tools/tool.ts";

const MAX_CHECK_MS = 500;
const MAX_FAULT_CHARS = 1000;

function detectDraft(dialect: unknown): "4" | "7" | "2019-09" | "2020-12" {
  const uri = typeof dialect === "string" ? dialect : "";
  if (uri.includes("draft-04")) return "4";
  if (/draft-0[67]/.test(uri)) return "7";
  if (uri.includes("2019-09")) return "2019-09";
  // The address with no draft in it stands for the latest.
  if (!uri || /2020-12|json-schema\.org\/schema/.test(uri)) return "2020-12";
  throw new Error(`Dept does not support its dialect, ${uri}`);
}

/** Servers in other languages write patterns that JavaScript cannot read. Those are left for the server to apply. */
function withoutForeignPattern(key: string, value: unknown): unknown {
  try {
    if (key === "pattern" && typeof value === "string") new RegExp(value, "u");
    return value;
  } catch {
    return undefined;
  }
}

/** What to tell the model, if anything. A server's schema is interpreted, and never compiled to code as Dept's own are. */
export function findArgumentError(args: Arguments, { $schema, ...schema }: JsonSchema): string | undefined {
  try {
    const validator = new CfWorkerJsonSchemaValidator({ draft: detectDraft($schema) });
    const { valid, errorMessage } = runWithTimeout(
      () => validator.getValidator(JSON.parse(JSON.stringify(schema, withoutForeignPattern)))(args),
      MAX_CHECK_MS,
    );
    if (valid) return undefined;
    return `The arguments do not match the schema: ${errorMessage.slice(0, MAX_FAULT_CHARS)} Correct them and call again.`;
  } catch (error) {
    const cause = isTimeout(error)
      ? `that took more than ${MAX_CHECK_MS} ms`
      : getMessage(error).slice(0, MAX_FAULT_CHARS);
    return `The call was not made: the arguments could not be checked against the server's schema (${cause}).`;
  }
}
