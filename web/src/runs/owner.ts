import type { RunSummary } from "../../../src/service/operations/runs.ts";

const TRIALS: Record<string, string | undefined> = { test: "Test", doctor: "Model check" };

/** A caller's stored name, as people read it. */
export function describeCaller(caller: string): string {
  const [, kind, name = ""] = /^(trigger|user|agent):(.+)/.exec(caller) ?? [];
  if (kind === "user") return `User ${name.replace(/(?:%[0-9A-F]{2})+/g, decodeURIComponent)}`;
  return kind ? `${kind === "trigger" ? "Trigger" : "Agent"} ${name}` : caller;
}

/** Whose run it is. */
export function describeOwner({
  caller,
  started_by,
  trial,
}: Pick<RunSummary, "caller" | "started_by" | "trial">): string {
  if (trial) return TRIALS[trial] ?? "Evaluation";
  if (caller !== null) return describeCaller(caller);
  // The server's own token has a description in place of a name.
  const [person] = started_by ?? [];
  return person && !person.includes(" ") ? `Operator (${person})` : "Operator";
}
