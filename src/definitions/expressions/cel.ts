import type { Environment } from "@marcbachmann/cel-js";
import { getMessage } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { getProperties } from "../schemas/json-schema.ts";

/** A CEL type name, or the types of an object's fields. */
export type Shape = string | { [field: string]: Shape };

export interface Expression {
  type: string;
  /** Every chain of fields that it reads, such as ["args", "amount"]. */
  reads: string[][];
  /** Throws when a field is absent or has the wrong type. */
  evaluate(variables: Record<string, unknown>): unknown;
}

interface Node {
  op: string;
  args: unknown;
}

export const TIMESTAMP = "google.protobuf.Timestamp";
export const CEL_LIMITS = { maxAstNodes: 500, maxDepth: 32 };
const COMPREHENSIONS = new Set(["all", "exists", "exists_one", "map", "filter"]);

/** Numbers are `dyn`, because people write `score == 1` for a double. */
export function toCelShape(schema: unknown): Shape {
  const fields = Object.entries(getProperties(schema));
  if (fields.length > 0) return Object.fromEntries(fields.map(([field, inner]) => [field, toCelShape(inner)]));
  const type = isRecord(schema) ? schema.type : undefined;
  return type === "string" ? "string" : type === "boolean" ? "bool" : type === "array" ? "list" : "dyn";
}

export function readChain({ op, args }: Node): string[] | undefined {
  if (op === "id") return [args as string];
  if (op !== "." && op !== "[]") return undefined;
  const [receiver, key] = args as [Node, string | Node];
  const field = typeof key === "string" ? key : key.op === "value" ? key.args : undefined;
  const head = readChain(receiver);
  return head && typeof field === "string" ? [...head, field] : undefined;
}

/** The chain of fields that a value comes from, through any comprehensions. */
export function findOrigin(node: Node): string[] | undefined {
  const [name, receiver] = node.op === "rcall" ? (node.args as [string, Node]) : [];
  return name && receiver && COMPREHENSIONS.has(name) ? findOrigin(receiver) : readChain(node);
}

/**
 * Every chain of fields that the parsed expression reads from outside itself. CEL has no budget at run time, so whatever
 * could take more than linear time is refused here. `item` is the variable of the comprehension around it.
 */
export function listReads(ast: unknown, item?: string): string[][] {
  if (Array.isArray(ast)) return ast.flatMap((one) => listReads(one, item));
  if (!isRecord(ast) || typeof ast.op !== "string") return [];
  const { op, args } = ast;
  const chain = readChain({ op, args });
  if (chain) return [chain];
  if (op !== "call" && op !== "rcall") return listReads(args, item);
  const [name, receiver, operands] = args as [string, Node, Node[] | undefined];
  if (name === "matches") throw new Error("matches() can run for ever; use contains, startsWith or endsWith");
  if (name === "bind") throw new Error("cel.bind() is not allowed");
  const ownItem = COMPREHENSIONS.has(name) && operands?.[0] ? readChain(operands[0])?.[0] : undefined;
  if (ownItem && item && findOrigin(receiver)?.[0] !== item) {
    throw new Error(`one comprehension is nested in another, and its list is no part of ${item}`);
  }
  return [...listReads(receiver, item), ...listReads(operands, ownItem ?? item).filter(([root]) => root !== ownItem)];
}

/** CEL's own conversions of a time, which the library lacks. */
export function addTimeConversions(environment: Environment): Environment {
  return environment
    .registerFunction(`string(${TIMESTAMP}): string`, (time: Date) => time.toISOString())
    .registerFunction(`int(${TIMESTAMP}): int`, (time: Date) => BigInt(Math.floor(time.getTime() / 1000)));
}

/** Throws a one-line cause when the expression does not parse or type-check. */
export async function compileExpression(source: string, variables: Record<string, Shape>): Promise<Expression> {
  const { Environment } = await import("@marcbachmann/cel-js");
  const environment = addTimeConversions(new Environment({ limits: CEL_LIMITS }));
  for (const [name, shape] of Object.entries(variables)) {
    environment.registerVariable(typeof shape === "string" ? { name, type: shape } : { name, schema: shape });
  }
  const checked = environment.check(source);
  if (!checked.valid) throw new Error(getMessage(checked.error).split("\n")[0]);
  const evaluate = environment.parse(source);
  return { type: checked.type ?? "dyn", reads: listReads(evaluate.ast), evaluate };
}
