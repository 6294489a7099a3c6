import { startRun } from "../../engine/start.ts";
import type { Worker } from "../../engine/worker.ts";
import type { NamedPerson, Operator, Person } from "../principal.ts";
import { getStanding } from "../principal.ts";
import { type FullView, qualifyKey, type Scope } from "./scope.ts";

const asItIs = <T>(value: T): T => value;

/** The operator and people reach every team and run, and are shown all of it. */
export function createFullScope(worker: Worker, principal: Operator | NamedPerson | Person): Scope<FullView> {
  const { name, via = "api" } = principal;
  const madeBy = principal.kind === "person" ? principal.madeBy : undefined;
  const starters = [principal.kind === "operator" ? principal.actsFor : name, madeBy].filter(
    (one) => one !== undefined,
  );
  // A key is the same under whichever account the operator's process runs. No token's name has a space.
  const keyOwner = principal.kind === "operator" ? "the operator" : name;
  return {
    worker,
    name,
    via,
    standing: getStanding(principal),
    madeBy,
    starters,
    ...(principal.kind === "named" && { role: "approver" }),
    // The operator's process may be a short one, so it only watches the runs that it asks for.
    ...(principal.kind === "person" && { role: principal.role, takeOver: worker.continueRun }),
    vars: {},
    admit: async () => {},
    narrow: async (query) => query,
    owns: () => true,
    admitDecision: async () => {},
    getContextId: (_team, context) => context,
    loadTeam: (team) => worker.loadTeam(team),
    startRun: (team, input, options, { request, startedBy = [] }) =>
      startRun(worker, team, input, options, {
        startedBy: starters.concat(startedBy),
        request: request && { ...request, key: qualifyKey(request.key, keyOwner) },
      }),
    show: {
      run: asItIs,
      result: asItIs,
      pending: asItIs,
      contextId: asItIs,
      preview: asItIs,
      seesAll: true,
      usageKey: () => true,
    },
  };
}
