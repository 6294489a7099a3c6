import type { z } from "zod";
import type { Problem } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { looksLikeKey } from "../../base/key-shapes.ts";
import { suggest } from "../../base/suggest.ts";
import { type Path, type Report, reportTo, type Source } from "./source.ts";
import { findPasteMistake, suggestOwnKey } from "./typos.ts";

type Issue = z.core.$ZodIssue;

const MAX_ISSUES = 100;
const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  tuple: "a list",
  object: "a map of keys",
  record: "a map of keys",
};

function formatPath(path: Path): string {
  const name = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  return name ? `"${name.slice(1)}"` : "The file";
}

function describe(value: unknown): string {
  if (value === null || value === undefined) return "empty";
  if (Array.isArray(value)) return "a list";
  if (value instanceof Date) return "a date";
  if (typeof value === "number") return String(value);
  return isRecord(value) ? "a map" : JSON.stringify(value).slice(0, 60);
}

function howToWrite(expected: string, value: unknown): string {
  if (expected === "string") return value === null ? "" : ", in quotes if need be";
  const isNumberAsText = (expected === "number" || expected === "int") && typeof value === "string";
  return isNumberAsText ? ", with no quotes, unit or commas" : "";
}

/** Of a union's branches, the author meant the one that accepts this type of value. */
function flatten(issue: Issue): Issue[] {
  if (issue.code === "invalid_key") {
    // A path is shown, and a secret must not be.
    const path = looksLikeKey(String(issue.path.at(-1))) ? issue.path.slice(0, -1) : issue.path;
    return issue.issues.map((inner) => ({ ...inner, path }));
  }
  if (issue.code !== "invalid_union") return [issue];
  const rejectsType = ({ code, path }: Issue): boolean =>
    path.length === 0 && (code === "invalid_type" || code === "invalid_value");
  const meant = issue.errors.find((branch) => !branch.some(rejectsType));
  return meant?.flatMap((inner) => flatten({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

function explain(issue: Issue, root: unknown, report: Report): void {
  const { path } = issue;
  const name = formatPath(path);
  const value = getAtPath(root, path);
  const [cause, remedy] = issue.message.split("\n");
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(" ");
    for (const key of issue.keys.slice(0, MAX_ISSUES)) {
      const hint = findPasteMistake(key) ?? suggestOwnKey(key, known) ?? suggest(key, known);
      report.error([...path, key], `Unknown key "${key}".`, hint);
    }
  } else if (value === undefined && typeof path.at(-1) === "string") {
    report.error(path, `${name} is missing.`, `Add the key "${String(path.at(-1))}".`);
  } else if (remedy) {
    report.error(path, `${name} ${cause}`, remedy);
  } else if (issue.code === "invalid_type") {
    const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
    const how = howToWrite(issue.expected, value);
    report.error(path, `${name} is ${describe(value)}, but must be ${expected}.`, `Write ${expected}${how}.`);
  } else if (issue.code === "invalid_value") {
    report.error(path, `${name} cannot be ${describe(value)}.`, suggest(String(value), issue.values.map(String)));
  } else if (issue.code === "too_small" && typeof value === "string") {
    report.error(path, `${name} is blank.`, "Write some text.");
  } else if (issue.code === "too_small" || issue.code === "too_big") {
    const [word, bound] =
      issue.code === "too_big"
        ? ["large", `${issue.inclusive ? "at most" : "less than"} ${issue.maximum}`]
        : ["small", `${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`];
    const unit = { string: " character(s)", array: " item(s)" }[issue.origin as string] ?? "";
    report.error(path, `${name} is too ${word}.`, `Give ${bound}${unit}.`);
  } else {
    report.error(path, `${name} is not valid: ${cause}.`, "Correct the value.");
  }
}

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

function getAtPath(root: unknown, path: Path): unknown {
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
function salvage<T>(schema: z.ZodType<T>, document: unknown, issues: z.core.$ZodIssue[]): T | undefined {
  const copy: unknown = JSON.parse(JSON.stringify(document ?? null));
  for (const issue of issues) {
    const faulty = getAtPath(copy, issue.path);
    if (issue.code !== "unrecognized_keys") remove(copy, issue.path);
    else if (isRecord(faulty)) for (const key of issue.keys) delete faulty[key];
  }
  return schema.safeParse(copy).data;
}

/** Adds the faults to `problems`. The valid part of a faulty document is still returned, for the later checks. */
export function validate<T>(schema: z.ZodType<T>, source: Source, problems: Problem[]): Source<T> | undefined {
  // Compiling a schema takes longer than it saves, even over a thousand files.
  const parsed = schema.safeParse(source.value, { jitless: true });
  if (parsed.success) return { ...source, value: parsed.data };
  const issues = parsed.error.issues.flatMap(flatten);
  const report = reportTo(problems, source);
  for (const issue of issues.slice(0, MAX_ISSUES)) explain(issue, source.value, report);
  const value = salvage(schema, source.value, issues);
  return value && { ...source, value };
}
