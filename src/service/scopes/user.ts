import { DeptError } from "../../base/errors.ts";
import { findTool } from "../../definitions/kit.ts";
import { writesOutside } from "../../definitions/tool-traits.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { isHiddenByRails, listRailedMembers } from "../../policy/rails/rails.ts";
import { type AppUser, type Caller, nameUserCaller } from "../principal.ts";
import { createGrantScope, startAsCaller } from "./grant.ts";
import { type CallerView, findOwnPending, type Scope } from "./scope.ts";

/** Nobody approves what they cannot be shown whole. */
async function canBeShown(worker: Worker, pending: Pending): Promise<boolean> {
  const team = await worker.loadPinnedTeam(fold(await worker.store.read(pending.run_id, 0, 1)));
  const member = pending.step ? undefined : team.members.get(pending.member);
  const tool = member && findTool(member, pending.tool);
  // The rails have read a write's arguments already, but for those that it exempts.
  const trustsService = tool !== undefined && writesOutside(tool) && !tool.skip_rails?.length;
  return !isHiddenByRails(listRailedMembers(team, pending), pending.arguments, { trustsService });
}

/** An app's user is a caller with a quota of their own. The app's word stands in for a token and a grant. */
export function createUserScope(worker: Worker, { team, user, person, vars, canApprove }: AppUser): Scope<CallerView> {
  const caller: Caller = {
    kind: "caller",
    role: "caller",
    name: nameUserCaller(user),
    via: "chat",
    target: team,
    vars: { ...vars, user },
    requests_per_minute: null,
    max_daily_usd: null,
  };
  const isLeftToUser = ({ kind, tool }: Pending): boolean =>
    kind === "approval" && (Array.isArray(canApprove) ? canApprove.includes(tool) : canApprove);
  const scope: Scope<CallerView> = {
    ...createGrantScope(worker, caller),
    name: person ?? caller.name,
    // Whoever signs up may choose their own name, so `user` never passes for one of `people`.
    standing: person === undefined ? "unproven" : "person",
    starters: [person ?? user],
    async admit(name) {
      if (name !== team) throw new DeptError("forbidden", `This chat is only with ${team}.`);
    },
    narrow: async (query) => ({ ...query, caller: caller.name, names: [team] }),
    owns: (run) => run.caller === caller.name && run.name === team,
    async admitDecision(id) {
      const pending = await findOwnPending(scope, id);
      if (pending.kind === "question" || (isLeftToUser(pending) && (await canBeShown(worker, pending)))) return;
      throw new DeptError("forbidden", "This cannot be decided in this chat.", "Wait for a person's decision.");
    },
    startRun: (name, input, options, origin) =>
      startAsCaller(scope, caller, name, input, options, { ...origin, startedBy: scope.starters }),
  };
  return scope;
}
