import type { Choice } from "../../engine/decide.ts";
import { checkVerdict, findPending } from "../../engine/decide.ts";
import { judgeDecider, requireDecider } from "../../engine/deciders.ts";
import { isForStarter, type Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { findDecision } from "../../journal/state.ts";
import type { PendingQuery } from "../../journal/store.ts";
import { DECIDERS, EVERY_ROLE, OPERATOR_ONLY, READERS } from "../principal.ts";
import { allow, decideOwnPending, findOwnPending, findOwnRun, type Scope, type View } from "../scopes/scope.ts";
import { expandId } from "../short-ids.ts";

/** What a reader is told of who may decide a pending. */
export interface Eligibility {
  may_decide: boolean;
  why_not?: string;
  /** The people who may decide it now. Absent when no file names any, and for a caller. */
  deciders?: string[];
}

async function readEligibility(scope: Scope, pending: Pending): Promise<Eligibility> {
  const { refusal, deciders } = await judgeDecider(scope.worker, pending, scope);
  if (scope.role === "caller") {
    return isForStarter(pending) && !refusal
      ? { may_decide: true }
      : { may_decide: false, why_not: "It is for someone else." };
  }
  const why_not = scope.role === "viewer" ? "A viewer cannot decide." : refusal?.message.replace("\n", " ");
  return { may_decide: why_not === undefined, why_not, deciders };
}

export function bindPendings<V extends View>(scope: Scope<V>) {
  const { store } = scope.worker;
  return {
    /** Oldest first. `next` is the `after` of the next page. */
    list: allow(scope, EVERY_ROLE, async ({ run, after, limit }: Omit<PendingQuery, "caller" | "names"> = {}) => {
      const found = await store.pendings(await scope.narrow({ run, after, limit: limit && limit + 1 }));
      const pending: (V["pending"] & Eligibility)[] = [];
      for (const one of found.slice(0, limit)) {
        pending.push({ ...scope.show.pending(one), ...(await readEligibility(scope, one)) });
      }
      return { pending, next: found.length > pending.length ? (pending.at(-1)?.id ?? null) : null };
    }),

    /** All that a run waits for, or with no run all that any does. A run that is not there is refused. */
    listAll: allow(scope, READERS, async (run?: string) =>
      store.pendings({ run: run && (await findOwnRun(scope, run)).run_id }),
    ),

    /** With its decision, once its run has taken that in. */
    get: allow(scope, READERS, async (id: string) => {
      const pending = await findOwnPending(scope, id);
      const state = fold(await store.readAllOutlined(pending.run_id)).pendings.get(id);
      return { ...pending, ...(await readEligibility(scope, pending)), decision: state && findDecision(state) };
    }),

    /** The pending whose id starts so, whether or not it still waits. It is refused unless this verdict suits its kind. */
    findToDecide: allow(scope, OPERATOR_ONLY, async (start: string, verdict: Choice["verdict"]) => {
      const pending = await findPending(scope.worker, await expandId(store, "pending", start));
      checkVerdict(pending, verdict);
      return pending;
    }),

    decide: allow(scope, DECIDERS, (id: string, choice: Choice) => decideOwnPending(scope, id, choice)),

    /** Throws what `decide` would, if this principal may not decide it. It changes nothing. */
    requireDecider: allow(scope, ["admin", "approver"], async (id: string) => {
      await requireDecider(scope.worker, await findOwnPending(scope, id), scope);
    }),
  };
}
