import { isDeepStrictEqual } from "node:util";
import { sha256 } from "../../base/hash.ts";
import { canonicalJson } from "../../base/json-text.ts";
import type { Decision } from "../../journal/events.ts";
import type { CallState } from "../../journal/state.ts";
import { redactPii } from "../rails/pii/redact.ts";
import { cleanValue } from "../rails/values.ts";
import type { Task } from "../task.ts";
import type { Proposal } from "./intent.ts";

// An approver may change a call's arguments. The change is a part of their decision, so a crash cannot lose it.

type Arguments = Record<string, unknown>;

/** Unwinds a call that has sent nothing, so that it starts again with the arguments that a person has given it. */
export class CallChanged extends Error {}

/** The change that each call is being made with, in this process. */
const inUse = new WeakMap<CallState, Arguments | undefined>();

export function listChanges(call: CallState | undefined): Decision[] {
  return call?.pendings.flatMap(({ decision }) => (decision?.arguments ? decision : [])) ?? [];
}

/** The arguments that a person last gave the call, if any did. Call it each time that the call starts. */
export function takeChange(call: CallState): Arguments | undefined {
  const changed = listChanges(call).at(-1)?.arguments;
  inUse.set(call, changed);
  return changed;
}

/** A decision can come at any moment, also while the old arguments are being checked. */
export function throwIfChanged({ call }: Proposal): void {
  if (call && listChanges(call).at(-1)?.arguments !== inUse.get(call)) throw new CallChanged();
}

/** Stands for exactly what would be sent. */
export function hashChange({ tool, args, request }: Proposal): string {
  return sha256(canonicalJson([request ?? tool.action, args]));
}

/** The arguments that differ, with their new values. One that is gone is null. */
export function diffArguments(before: Arguments, after: Arguments): Arguments {
  const names = Object.keys({ ...before, ...after }).filter((name) => !isDeepStrictEqual(before[name], after[name]));
  return Object.fromEntries(names.map((name) => [name, after[name] ?? null]));
}

/** What the model is told, since its history still shows the call as it wrote it. */
export function describeChange({ member }: Task, call: CallState): string | undefined {
  const before = call.pendings.find(({ decision }) => decision?.arguments)?.pending.arguments;
  const after = listChanges(call).at(-1)?.arguments;
  if (!before || !after) return undefined;
  const values = diffArguments(before, after);
  const shown = member.rails.some(({ input }) => input?.redact_pii) ? cleanValue(values, redactPii) : values;
  return `[A person changed these arguments before approving the call: ${JSON.stringify(shown)}. The result is that of the changed call. Report the new values, and do not make up the difference.]`;
}
