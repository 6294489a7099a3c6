import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { getOwn, isRecord } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import { TIMESTAMP } from "../expressions/cel.ts";
import { closedFields, inferType, listExpressions, parseExpression, Unparsed } from "../expressions/steps.ts";
import { type Report, within } from "../parse/source.ts";
import type { Mapping } from "../schemas/orchestration.ts";

/** What an expression may read at its place. Types are JSON Schemas, and {} is any value. */
export interface ExpressionContext {
  variables: Record<string, unknown>;
  /** Every step's id, to tell a misspelt one from one that is out of reach. Absent outside a workflow. */
  ids?: Set<string>;
  /** These give the type of a step's output, or nothing when it may not be read from here. */
  steps(id: string): unknown;
  previous?(id: string): unknown;
}

export const TEXT = { type: "string" };

const STATUS = { ...TEXT, enum: ["completed", "skipped", "failed", "stopped", "canceled"] };

const IN_ITEM = "Read it in the input or the group of a step with for_each. To leave items out, filter() the list.";
const IN_ROUND = "Read it in the input, the group or the until of a step with repeat.";
const KNOWN_ONLY: Record<string, string> = { item: IN_ITEM, index: IN_ITEM, round: IN_ROUND, previous: IN_ROUND };

/** People bring the habits of templates, Python and plain prose. */
function suggestRemedy(error: unknown, source: string): string {
  if (error instanceof DeptError && error.remedy) return error.remedy;
  if (!(error instanceof Unparsed)) return "Correct the CEL expression.";
  if (error.message.startsWith("Exceeded")) return "Split it over several keys or steps.";
  if (/\{\{|\$\{/.test(source)) return "Write the expression alone, with no braces: steps.<id>.output.";
  const operators = "CEL's operators are ==, !=, &&, || and !.";
  return `${operators} Put fixed text in quotes, as in '"some text"', or in the prompt.`;
}

function describeStep(view: ExpressionContext, root: "steps" | "previous", id: string | undefined): unknown {
  if (id === undefined) refuse(`it reads all of "${root}"`, `Name one step, as in ${root}.<id>.output.`);
  if (!view.ids?.has(id)) {
    const ids = [...(view.ids ?? [])];
    const hyphenated = ids.find((known) => known.startsWith(`${id}-`) || known.startsWith(`${id}.`));
    const remedy = hyphenated ? `Write ${root}["${hyphenated}"].` : suggest(id, ids);
    refuse(`there is no step "${id}"`, remedy);
  }
  const output = view[root]?.(id);
  if (output) return { properties: { output, status: STATUS, reason: TEXT, branch: TEXT, commit: TEXT } };
  if (root === "previous") refuse(`"${id}" is not repeated here`, "Read it as steps.<id>.");
  const remedy = "Add it to depends_on. From outside a group, read the group's own output.";
  refuse(`it reads "${id}", which is not an ancestor of this step`, remedy);
}

/** Only the steps that it names are described, so a long workflow is checked in linear time. */
function describeVariables(view: ExpressionContext, reads: string[][]): Record<string, unknown> {
  const named = { steps: new Map<unknown, unknown>(), previous: new Map<unknown, unknown>() };
  const known = [
    ...Object.keys(view.variables),
    "now",
    ...(view.ids ? ["steps"] : []),
    ...(view.previous ? ["previous"] : []),
  ];
  for (const [root = "", id] of reads) {
    if (!known.includes(root)) {
      const remedy =
        (view.ids && getOwn(KNOWN_ONLY, root)) ?? `${suggest(root, known)} Put fixed text in quotes: '"${root}"'.`;
      refuse(`"${root}" is not known here`, remedy);
    }
    if (root === "steps" || root === "previous") named[root].set(id, describeStep(view, root, id));
  }
  const [steps, previous] = Object.values(named).map((types) => ({ properties: Object.fromEntries(types) }));
  return { ...view.variables, now: { type: TIMESTAMP }, steps, previous };
}

function findType(variables: Record<string, unknown>, chain: string[]): unknown {
  let schema: unknown = { properties: variables };
  for (const [index, field] of chain.entries()) {
    const owner = chain.slice(0, index).join(".");
    const isText = isRecord(schema) && schema.type === "string";
    if (isText) refuse(`${owner} is text, so it has no field "${field}"`, "Declare its fields in an output_schema.");
    const fields = closedFields(schema);
    if (fields && !Object.hasOwn(fields, field)) {
      refuse(`${owner} has no field "${field}"`, suggest(field, Object.keys(fields)));
    }
    schema = fields?.[field] ?? {};
  }
  return schema;
}

/** A comparison with a value that an enum rules out would always come out the same. */
function checkCompared(variables: Record<string, unknown>, chain: string[], text: string): void {
  const schema = findType(variables, chain);
  if (!isRecord(schema) || !Array.isArray(schema.enum) || schema.enum.includes(text)) return;
  refuse(`${chain.join(".")} is never "${text}"`, suggest(text, schema.enum.map(String)));
}

const WANTED = { bool: "true or false", list: "a list" };

/** Gives the type of its value, as far as that is known. */
async function checkExpression(
  source: string,
  view: ExpressionContext,
  report: Report,
  wanted?: "bool" | "list",
): Promise<unknown> {
  try {
    const { reads, compared } = await parseExpression(source);
    const variables = describeVariables(view, reads);
    const [first] = reads.map((chain) => findType(variables, chain));
    // A comprehension's own variable is not among the reads.
    const outer = new Set(reads.map(String));
    for (const [chain, text] of compared) if (outer.has(String(chain))) checkCompared(variables, chain, text);
    const type = await inferType(source, variables);
    // A chain of fields, or a filter of one, has that chain's type.
    const keepsType = /^[\w.]+(\["[^"]*"\][\w.]*)*(\.filter\([^()]*\))?$/.test(source.trim());
    const schema = (keepsType && first) || {};
    const isNumber = isRecord(schema) && (schema.type === "number" || schema.type === "integer");
    if (wanted && (isNumber || (type !== "dyn" && !type.startsWith(wanted)))) {
      throw new Error(`it does not give ${WANTED[wanted]}`);
    }
    return schema;
  } catch (error) {
    const cause = error instanceof DeptError ? error.summary : getMessage(error);
    report.error([], `The expression is not valid: ${cause}.`, suggestRemedy(error, source));
    return {};
  }
}

export async function checkMapping(
  mapping: Mapping | undefined,
  view: ExpressionContext,
  report: Report,
  wanted?: "bool" | "list",
): Promise<unknown> {
  const types = new Map<string | undefined, unknown>();
  for (const { key, source } of listExpressions(mapping)) {
    types.set(key, await checkExpression(source, view, key === undefined ? report : within(report, key), wanted));
  }
  return typeof mapping === "object" ? { properties: Object.fromEntries(types) } : types.get(undefined);
}
