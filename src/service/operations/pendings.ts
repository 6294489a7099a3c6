import type { Choice } from "../../engine/decide.ts";
import { requireDecider } from "../../engine/deciders.ts";
import { fold } from "../../journal/fold.ts";
import { findDecision } from "../../journal/state.ts";
import type { PendingQuery } from "../../journal/store.ts";
import { DECIDERS, EVERY_ROLE, READERS } from "../principal.ts";
import { allow, decideOwnPending, findOwnPending, findOwnRun, type Scope, type View } from "../scopes/scope.ts";

export function bindPendings<V extends View>(scope: Scope<V>) {
  const { store } = scope.worker;
  return {
    /** Oldest first. `next` is the `after` of the next page. */
    list: allow(scope, EVERY_ROLE, async ({ run, after, limit }: Omit<PendingQuery, "caller" | "names"> = {}) => {
      const found = await store.pendings(await scope.narrow({ run, after, limit: limit && limit + 1 }));
      const pending = found.slice(0, limit).map(scope.show.pending);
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
      return { ...pending, decision: state && findDecision(state) };
    }),

    decide: allow(scope, DECIDERS, (id: string, choice: Choice) => decideOwnPending(scope, id, choice)),

    /** Throws what `decide` would, if this principal may not decide it. It changes nothing. */
    requireDecider: allow(scope, ["admin", "approver"], async (id: string) => {
      await requireDecider(scope.worker, await findOwnPending(scope, id), scope);
    }),
  };
}
