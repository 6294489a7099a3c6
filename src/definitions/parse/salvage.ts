import type { z } from "zod";
import { isRecord } from "../../base/input-limits.ts";
import type { Path } from "./source.ts";

/** Keys that no other check depends on, so that leaving one out causes no false error. */
const DISPENSABLE = new Set(
  `$schema kind name description model fallback_models max_output_tokens temperature reasoning context_window must_call
   output_schema output_optional guardrails annotations max_amount requires timeout_secs
   role not_for on_failure max_turns max_budget_usd deny_tools require_approval
   provider_options extra_body timezone sub_agents limits prices max_daily_usd stop_grace_secs store`.split(/\s+/),
);

/** Values that pass every check, for keys that cannot be left out. */
const PLACEHOLDERS = new Map<PropertyKey, unknown>([
  ["system_prompt", "?"],
  ["use_when", "?"],
  ["approval", "human"],
  ["action", { type: "prompt-template", template: "?" }],
]);

export function getAtPath(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], root);
}

function remove(root: unknown, path: Path): void {
  const at = path.findIndex((key) => PLACEHOLDERS.has(key) || DISPENSABLE.has(String(key)));
  const parent = getAtPath(root, path.slice(0, at));
  if (at !== -1 && isRecord(parent)) parent[String(path[at])] = PLACEHOLDERS.get(path[at] as PropertyKey);
}

/**
 * A document without its faulty parts, so that the later checks can add their errors to those already found. It is
 * never run. Undefined when a fault is in something that those checks depend on, such as an alias.
 */
export function salvage<T>(schema: z.ZodType<T>, document: unknown, issues: z.core.$ZodIssue[]): T | undefined {
  const copy: unknown = JSON.parse(JSON.stringify(document ?? null));
  for (const issue of issues) {
    const faulty = getAtPath(copy, issue.path);
    if (issue.code !== "unrecognized_keys") remove(copy, issue.path);
    else if (isRecord(faulty)) for (const key of issue.keys) delete faulty[key];
  }
  return schema.safeParse(copy).data;
}
