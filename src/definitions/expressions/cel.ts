import type { Environment } from "@marcbachmann/cel-js";
import { messageOf } from "../../base/errors.ts";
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

/** CEL has no budget at run time, so whatever could take more than linear time is refused here. */
function inspect(value: unknown, reads: string[][], inLoop: boolean): void {
  if (Array.isArray(value)) for (const item of value) inspect(item, reads, inLoop);
  if (!isRecord(value) || typeof value.op !== "string") return;
  const node = value as unknown as Node;
  const chain = readChain(node);
  if (chain) {
    reads.push(chain);
    return;
  }
  if (node.op !== "call" && node.op !== "rcall") {
    inspect(node.args, reads, inLoop);
    return;
  }
  const [name, ...operands] = node.args as [string, ...unknown[]];
  if (name === "matches") throw new Error("matches() can run for ever; use contains, startsWith or endsWith");
  if (name === "bind") throw new Error("cel.bind() is not allowed");
  const loops = COMPREHENSIONS.has(name);
  if (loops && inLoop) throw new Error("one comprehension is nested in another");
  inspect(operands[0], reads, inLoop);
  const inner: string[][] = [];
  inspect(operands[1], inner, inLoop || loops);
  const loopVariable = loops ? inner[0]?.[0] : undefined;
  reads.push(...inner.filter(([root]) => root !== loopVariable));
}

/** Every chain of fields that the parsed expression reads from outside itself. */
export function listReads(ast: unknown): string[][] {
  const reads: string[][] = [];
  inspect(ast, reads, false);
  return reads;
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
  if (!checked.valid) throw new Error(messageOf(checked.error).split("\n")[0]);
  const evaluate = environment.parse(source);
  return { type: checked.type ?? "dyn", reads: listReads(evaluate.ast), evaluate };
}
