import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { getMessage } from "../../base/errors.ts";
import { replaceBigInt } from "../../base/exact-numbers.ts";
import { getOwn, isRecord } from "../../base/input-limits.ts";
import { getProperties } from "../schemas/json-schema.ts";
import type { Mapping } from "../schemas/orchestration.ts";
import { CEL_LIMITS, findOrigin, listReads, readChain, TIMESTAMP } from "./cel.ts";
import { Inexact, lenientEnvironment, listChildren, loosen, requireExact } from "./lenient-cel.ts";

export interface StepExpression {
  /** Every chain of fields that it reads, such as ["steps", "triage", "output"]. */
  reads: string[][];
  /** Each chain of fields that it compares with fixed text. */
  compared: [chain: string[], text: string][];
  /** The source that is really checked and run. */
  loosened: string;
  /**
   * Takes and gives JSON values. Gives null when it fails for want of a skipped step's output or an optional field.
   * No schema has checked the chains in `unchecked`, so a field that one lacks may be misspelt, and is an error.
   */
  evaluate(variables: Record<string, unknown>, unchecked?: string[][]): unknown;
  /** Throws whenever it fails. */
  evaluateStrictly(variables: Record<string, unknown>): unknown;
  /** The chain of fields that it gives, maps or filters, if it does no more than that. */
  origin?: string[];
}

const converted = new WeakMap<object, unknown>();

/** CEL takes an object for a class by its `constructor`, which a model may well use as a key. */
function toCel(value: unknown): unknown {
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  const entries = (): [string, unknown][] => Object.entries(value).map(([key, inner]) => [key, toCel(inner)]);
  if (!converted.has(value)) converted.set(value, Array.isArray(value) ? value.map(toCel) : new Map(entries()));
  return converted.get(value);
}

function toJson(value: unknown): unknown {
  const plain = (key: string, inner: unknown): unknown => {
    if (typeof inner === "number") return requireExact(inner);
    return inner instanceof Map ? Object.fromEntries(inner) : replaceBigInt(key, inner);
  };
  return JSON.parse(JSON.stringify(value ?? null, plain));
}

function isAbsent(variables: unknown, chain: string[]): boolean {
  return chain.reduce((value, key) => (isRecord(value) ? getOwn(value, key) : undefined), variables) == null;
}

/** The value at the end of a chain of fields, or where it breaks off. Services write null for an empty list or object. */
export function follow(value: unknown, [field, ...rest]: string[]): { value?: unknown; missing?: string } {
  if (field === undefined || value === null) return { value };
  return isRecord(value) && Object.hasOwn(value, field) ? follow(value[field], rest) : { missing: field };
}

/** The chain whose missing field an expression has failed on. */
export function findAbsentChain(variables: unknown, chains: string[][], error: unknown): string[] | undefined {
  return chains.find((chain) => getMessage(error) === `No such key: ${follow(variables, chain).missing}`);
}

/**
 * The chains that the failing part of an expression reads. An absent value elsewhere in it does not excuse the error,
 * or one odd item would turn a whole list into null.
 */
function listFailedReads(error: unknown, reads: string[][]): string[][] {
  const node = (error as { cause?: { node?: ASTNode } }).cause?.node;
  return node ? listReads(node).filter(([root]) => reads.some(([outer]) => outer === root)) : reads;
}

/** A tool step's output is text when its tool gave no JSON, or its answer was lost. No field of that is merely absent. */
function refuseFieldOfText(variables: Record<string, unknown>, reads: string[][]): void {
  for (const [root = "", id = "", key, field] of reads) {
    if (field === undefined || key !== "output" || (root !== "steps" && root !== "previous")) continue;
    const isText = typeof Object(variables[root])[id]?.output === "string";
    if (isText) throw new Error(`the output of ${id} is text and not JSON, so it has no field "${field}"`);
  }
}

function listComparisons(node: ASTNode): StepExpression["compared"] {
  const operands = listChildren(node.args);
  const chain = ["==", "!=", "in"].includes(node.op) && operands.map(readChain).find(Boolean);
  const literals = operands.flatMap((one) => (one.op === "list" ? one.args : [one]));
  const texts = literals.flatMap(({ op, args }) => (op === "value" && typeof args === "string" ? [args] : []));
  const isSearch = node.op === "in" && operands[1]?.op !== "list";
  if (!chain || isSearch || texts.length === 0) return operands.flatMap(listComparisons);
  return texts.map((text) => [chain, text]);
}

const firstLine = (error: unknown): string => getMessage(error).split("\n")[0] as string;

let environments: Promise<Record<"limited" | "typed" | "untyped", Environment>> | undefined;

function loadEnvironments(): NonNullable<typeof environments> {
  environments ??= import("@marcbachmann/cel-js").then(async ({ Environment }) => ({
    limited: new Environment({ limits: CEL_LIMITS }),
    typed: await lenientEnvironment(false),
    untyped: await lenientEnvironment(true),
  }));
  return environments;
}

/** The source is not CEL at all, or is too large. */
export class Unparsed extends Error {}

const parsed = new Map<string, StepExpression>();

/** Throws when it does not parse, or could take more than linear time. */
export async function parseExpression(source: string): Promise<StepExpression> {
  const known = parsed.get(source);
  if (known) return known;
  const { untyped } = await loadEnvironments();
  const { ast } = await loadEnvironments()
    .then(({ limited }) => limited.parse(source))
    .catch((error) => Promise.reject(new Unparsed(firstLine(error))));
  const reads = listReads(ast);
  const loosened = loosen(source, ast);
  const run = untyped.parse(loosened);
  const evaluateStrictly = (variables: Record<string, unknown>): unknown => {
    try {
      return toJson(run(toCel(variables) as Record<string, unknown>));
    } catch (error) {
      throw error instanceof Inexact ? error : new Error(firstLine(error), { cause: error });
    }
  };
  const evaluate = (variables: Record<string, unknown>, unchecked: string[][] = []): unknown => {
    try {
      return evaluateStrictly(variables);
    } catch (error) {
      if (error instanceof Inexact) throw error;
      refuseFieldOfText(variables, reads);
      const absent = findAbsentChain(variables, unchecked, error)?.join(".");
      if (absent) throw new Error(`${absent} is not there; if it may be absent, test it with has()`);
      if (listFailedReads(error, reads).some((chain) => isAbsent(variables, chain))) return null;
      throw error;
    }
  };
  const compared = listComparisons(ast);
  const expression = { reads, compared, loosened, evaluate, evaluateStrictly, origin: findOrigin(ast) };
  parsed.set(source, expression);
  return expression;
}

/** The fields that an object may have, or nothing when its schema leaves them open. */
export function closedFields(schema: unknown): Record<string, unknown> | undefined {
  const openers = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"];
  const isClosed = isRecord(schema) && isRecord(schema.properties) && !openers.some((key) => schema[key]);
  return isClosed ? getProperties(schema) : undefined;
}

/** The CEL type that it gives, with each variable described by a JSON Schema. Throws a one-line cause. */
export async function inferType(source: string, variables: Record<string, unknown>): Promise<string> {
  const [{ typed, untyped }, { loosened }] = await Promise.all([loadEnvironments(), parseExpression(source)]);
  const environment = typed.clone();
  const names = new Map<string, string>();
  const toType = (schema: unknown): string => {
    const fields = Object.entries(closedFields(schema) ?? {}).map(([field, inner]) => [field, toType(inner)]);
    const { type, items } = isRecord(schema) ? schema : {};
    if (type === TIMESTAMP) return type;
    if (type === "array") return `list<${toType(items)}>`;
    if (fields.length === 0) return type === "string" ? "string" : type === "boolean" ? "bool" : "dyn";
    const key = JSON.stringify(fields);
    const name = names.get(key) ?? `Object${names.size}`;
    if (!names.has(key)) environment.registerType({ name, schema: Object.fromEntries(fields) });
    names.set(key, name);
    return name;
  };
  for (const [name, schema] of Object.entries(variables)) environment.registerVariable(name, toType(schema));
  const strict = environment.check(loosened);
  // The two arms of a choice need not be alike, so long as it can run.
  const checked =
    !strict.valid && firstLine(strict.error).startsWith("Ternary branches") ? untyped.check(loosened) : strict;
  if (checked.valid) return checked.type ?? "dyn";
  throw new Error(firstLine(checked.error));
}

/** A mapping's expressions. The key is absent when the mapping is one expression. */
export function listExpressions(mapping: Mapping | undefined): { key?: string; source: string }[] {
  if (typeof mapping !== "object") return mapping === undefined ? [] : [{ source: String(mapping) }];
  return Object.entries(mapping).map(([key, value]) => ({ key, source: String(value) }));
}
