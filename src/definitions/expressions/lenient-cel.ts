import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { isUnsafeInteger } from "../../base/exact-numbers.ts";
import { isRecord } from "../../base/input-limits.ts";
import { addTimeConversions, readChain } from "./cel.ts";

// CEL is made for typed messages. Steps read JSON, where every number is a double and any value may be missing.

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

export class Inexact extends Error {}

/** A round figure, such as 1e18, is what it seems. Any other double of that size stands for many whole numbers. */
export function requireExact(value: number): number {
  if (!isUnsafeInteger(value) || value === Number(value.toPrecision(12))) return value;
  throw new Inexact(`${value} is too long to be exact as a double, so keep an id as text or use int()`);
}

function toDouble(value: number | bigint): number {
  if (typeof value === "number" || BigInt(Number(value)) === value) return requireExact(Number(value));
  throw new Inexact(`${value} is too long to be exact as a double, so use int() on both sides`);
}

function readField(root: unknown, fields: string[]): unknown {
  return fields.reduce((value, field) => (value instanceof Map ? value.get(field) : undefined), root) ?? null;
}

/** For source that has been through `loosen`. */
export async function lenientEnvironment(unlistedVariablesAreDyn: boolean): Promise<Environment> {
  const { Environment } = await import("@marcbachmann/cel-js");
  const environment = new Environment({ unlistedVariablesAreDyn, homogeneousAggregateLiterals: false });
  const mixed = Object.keys(ARITHMETIC).flatMap((sign) => [`double ${sign} int`, `int ${sign} double`]);
  for (const operands of [...mixed, "double % double"]) {
    const apply = ARITHMETIC[operands.split(" ")[1] as string] as (a: number, b: number) => number;
    environment.registerOperator(`${operands}: double`, (a, b) => apply(toDouble(a), toDouble(b)));
  }
  return addTimeConversions(environment).registerFunction("fieldAt(dyn, list): dyn", readField);
}

export function listChildren(args: unknown): ASTNode[] {
  if (Array.isArray(args)) return args.flatMap(listChildren);
  return isRecord(args) && typeof args.op === "string" ? [args as unknown as ASTNode] : [];
}

const isNull = (node: ASTNode): boolean => node.op === "value" && node.args === null;

/**
 * Rewrites the source so that `has(a.b.c)` and `a.b.c == null` hold however much of the chain is missing, and so that
 * null, a fraction and the literal arm of a choice go with a value of any type.
 */
export function loosen(source: string, ast: ASTNode): string {
  const getText = ({ start, end }: ASTNode): string => source.slice(start, end);
  const lookUp = (node: ASTNode): string | undefined => {
    // A node's range leaves out the brackets round its first part, so such a chain cannot be cut out.
    const [root, ...fields] = (!getText(node).includes(")") && readChain(node)) || [];
    return root && `fieldAt(${root}, ${JSON.stringify(fields)})`;
  };
  const findReplacement = (node: ASTNode, parent?: ASTNode): string | undefined => {
    if (node.op === "value") {
      const isLoose = isNull(node) || typeof node.args === "number" || parent?.op === "?:";
      return isLoose ? `dyn(${getText(node)})` : getText(node);
    }
    if ((parent?.op === "==" || parent?.op === "!=") && parent.args.some(isNull)) return lookUp(node);
    const [tested, another] = node.op === "call" && node.args[0] === "has" ? node.args[1] : [];
    const value = tested && !another && lookUp(tested);
    return value ? `(${value} != null)` : undefined;
  };
  let written = "";
  let at = 0;
  const visit = (node: ASTNode, parent?: ASTNode): void => {
    const replacement = findReplacement(node, parent);
    if (replacement === undefined) for (const child of listChildren(node.args)) visit(child, node);
    else [written, at] = [written + source.slice(at, node.start) + replacement, node.end];
  };
  visit(ast);
  return written + source.slice(at);
}
