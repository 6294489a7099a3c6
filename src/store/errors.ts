import { DeptError } from "../base/errors.ts";

export function contextTakenError(id: string, knownName: string, name: string): DeptError {
  const summary = `The context ${id} was started with ${knownName === name ? "other vars" : `"${knownName}"`}.`;
  return new DeptError("conflict", summary, "A context keeps its team and its vars: start a new one.");
}

export function movedError(): DeptError {
  const remedy = "Set `store` or DEPT_STORE to the one that it was imported into.";
  return new DeptError("conflict", "This conversation has moved to another store.", remedy);
}

export function prunedError(): DeptError {
  const remedy = "Start a new run, and send its files again.";
  return new DeptError("conflict", "A run or a file that this request names has just been pruned.", remedy);
}

export function newerStoreError(name: string): DeptError {
  return new DeptError("store", `The store ${name} was written by a newer Dept.`, "Upgrade dept-agents.");
}
