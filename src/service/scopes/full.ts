import { startRun } from "../../engine/start.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Operator, Person } from "../principal.ts";
import { type FullView, qualifyKey, type Scope } from "./scope.ts";

const asItIs = <T>(value: T): T => value;

/** The operator and people reach every team and run, and are shown all of it. */
export function createFullScope(worker: Worker, principal: Operator | Person): Scope<FullView> {
  const { name } = principal;
  return {
    worker,
    name,
    // The operator's process may be a short one, so it only watches the runs that it asks for.
    ...(principal.kind === "person" && { role: principal.role, takeOver: worker.continueRun }),
    vars: {},
    admit: async () => {},
    narrow: async (query) => query,
    owns: () => true,
    admitDecision: async () => {},
    getContextId: (_team, context) => context,
    loadTeam: (team) => worker.loadTeam(team),
    startRun: (team, input, options, { request }) =>
      startRun(worker, team, input, options, {
        request: request && { ...request, key: qualifyKey(request.key, name) },
      }),
    show: { run: asItIs, result: asItIs, pending: asItIs, contextId: asItIs, usageKey: () => true },
  };
}
