import type { Answer } from "../api.ts";

export type Memory = Answer<"GET /memories">["memories"][number];
export type Vars = Memory["vars"];

/** Such as "customer_id 7". It is empty for memories that are not kept apart by any var. */
export const nameCustomer = (vars: Vars): string =>
  Object.entries(vars)
    .map(([name, value]) => `${name} ${value}`)
    .join(", ");

export function nameCaller(caller: string | null): string {
  return caller === null ? "the operator" : caller.replace(/^(trigger|agent):/, "the $1 ");
}

/** The vars of an address. What cannot be read is left to the server to refuse. */
export function readVars(json: string | undefined): Vars | undefined {
  try {
    const vars: unknown = JSON.parse(json ?? "");
    return vars instanceof Object && !Array.isArray(vars) ? (vars as Vars) : undefined;
  } catch {
    return undefined;
  }
}
