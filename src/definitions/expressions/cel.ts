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

/**
 * Every chain of fields that the parsed expression reads from outside itself. CEL has no budget at run time, so whatever
 * could take more than linear time is refused here.
 */
export function listReads(ast: unknown, inLoop = false): string[][] {
  if (Array.isArray(ast)) return ast.flatMap((item) => listReads(item, inLoop));
  if (!isRecord(ast) || typeof ast.op !== "string") return [];
  const { op, args } = ast;
  const chain = readChain({ op, args });
  if (chain) return [chain];
  if (op !== "call" && op !== "rcall") return listReads(args, inLoop);
  const [name, ...operands] = args as [string, ...unknown[]];
  if (name === "matches") throw new Error("matches() can run for ever; use contains, startsWith or endsWith");
  if (name === "bind") throw new Error("cel.bind() is not allowed");
  const loops = COMPREHENSIONS.has(name);
  if (loops && inLoop) throw new Error("one comprehension is nested in another");
  const outer = listReads(operands[0], inLoop);
  const inner = listReads(operands[1], inLoop || loops);
  const loopVariable = loops ? inner[0]?.[0] : undefined;
  return [...outer, ...inner.filter(([root]) => root !== loopVariable)];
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
