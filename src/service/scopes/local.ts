import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { startRun } from "../../engine/start.ts";
import type { Worker } from "../../engine/worker.ts";
import { isForStarter } from "../../journal/events.ts";
import { showToCaller } from "../caller-view.ts";
import type { LocalClient } from "../principal.ts";
import { type CallerView, findOwnPending, type Scope } from "./scope.ts";

/** A model makes its calls, so it meets only the runs that were started this way, for the same team and vars. */
export function createLocalScope(worker: Worker, { team, vars, warn }: LocalClient): Scope<CallerView> {
  const contextPrefix = `stdio:${sha256(JSON.stringify(Object.entries(vars).sort())).slice(0, 12)}/${team}/`;
  const refuse = (): never => {
    throw new DeptError("forbidden", `This client can only call ${team}.`, "Ask the operator for anything else.");
  };
  const scope: Scope<CallerView> = {
    worker,
    name: "mcp:stdio",
    via: "mcp",
    standing: "unproven",
    role: "caller",
    vars,
    admit: async (name) => void (name === team || refuse()),
    // Its runs are stored as the operator's, so no query can tell them from the rest.
    narrow: refuse,
    owns: (run) => run.context_id.startsWith(contextPrefix),
    async admitDecision(id) {
      if (isForStarter(await findOwnPending(scope, id))) return;
      const cause = "Only a person can decide this, and not through MCP.";
      throw new DeptError("forbidden", cause, "Wait for their decision.");
    },
    getContextId: (_team, context) => contextPrefix + context,
    loadTeam: (name) => worker.loadTeam(name),
    async startRun(name, input, { context }, { request }) {
      await scope.admit(name);
      const run = await startRun(worker, team, input, { context, vars }, { contextPrefix, request });
      for (const warning of run.warnings) warn(warning);
      return run;
    },
    takeOver: worker.continueRun,
    show: showToCaller(worker),
  };
  return scope;
}
