import { sha256 } from "../../base/hash.ts";
import { sortedJson } from "../sql.ts";

/** Whose memories they are. A run reaches only those of an equal scope. */
export interface MemoryScope {
  agent: string;
  /** Whoever started the run. Null for the operator. */
  caller: string | null;
  /** The agents on whose grants it works as a peer, the outermost first. */
  peers: string[];
  vars: Record<string, string>;
}

export function hashScope({ agent, caller, peers, vars }: MemoryScope): string {
  return sha256(JSON.stringify([agent, caller, peers, sortedJson(vars)])).slice(0, 32);
}

/** Names all the scopes that have these parts. One that is left out may be anything. */
export function hashPattern({ agent, caller, vars = {} }: Partial<Omit<MemoryScope, "peers">>): string {
  return sha256(JSON.stringify([agent ?? null, caller ?? null, sortedJson(vars)])).slice(0, 32);
}

/** The hash of a scope, and of every pattern that it fits. An erasure is on record under one of them. */
export function listErasureKeys(scope: MemoryScope): string[] {
  const subsets = Object.entries(scope.vars).reduce<[string, string][][]>(
    (sofar, entry) => sofar.flatMap((subset) => [subset, [...subset, entry]]),
    [[]],
  );
  const patterns = [scope.agent, undefined].flatMap((agent) =>
    [scope.caller, undefined].flatMap((caller) =>
      subsets.map((subset) => hashPattern({ agent, caller, vars: Object.fromEntries(subset) })),
    ),
  );
  return [hashScope(scope), ...new Set(patterns)];
}
