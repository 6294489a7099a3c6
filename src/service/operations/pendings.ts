import { checkChange } from "../../engine/change-call.ts";
import type { Choice } from "../../engine/decide.ts";
import { checkVerdict, findPending } from "../../engine/decide.ts";
import { judgeDecider, requireDecider } from "../../engine/deciders.ts";
import { type Decision, isForStarter, type Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { findDecision } from "../../journal/state.ts";
import type { PendingQuery } from "../../journal/store.ts";
import { type PendingOrigin, readPendingOrigin } from "../pending-origin.ts";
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

type Judged = [Pending, Eligibility];
/** What a list says of a pending, beside the pending itself. A caller knows its own request. */
type Surroundings = Eligibility & { origin?: PendingOrigin; opened_at?: string };

async function readSurroundings({ role, worker: { store } }: Scope, judged: Judged[]): Promise<Surroundings[]> {
  if (role === "caller") return judged.map(([, eligibility]) => eligibility);
  const times = await store.readOpeningTimes(judged.map(([{ id }]) => id));
  const all: Surroundings[] = [];
  for (const [{ id, run_id }, eligibility] of judged) {
    all.push({ ...eligibility, origin: await readPendingOrigin(store, run_id), opened_at: times.get(id) });
  }
  return all;
}

/** A decision is posted to its run, which moves it into the journal. So the post is looked at first. */
async function readDecision(
  { worker: { store } }: Scope,
  { id, run_id, expires_at }: Pending,
): Promise<Decision | undefined> {
  if ((await store.pendings({ run: run_id })).some((open) => open.id === id)) return undefined;
  const posted = await store.findPostedDecision(run_id, id);
  const state = posted ? undefined : fold(await store.readAllOutlined(run_id)).pendings.get(id);
  const { covers: _covers, ...decision } = posted ?? (state && findDecision(state)) ?? {};
  if ("verdict" in decision) return decision as Decision;
  return expires_at && Date.parse(expires_at) <= Date.now() ? { verdict: "expired" } : undefined;
}

export interface PendingSearch extends Omit<PendingQuery, "caller" | "names"> {
  /** Only those that this principal may decide, or may not. */
  may_decide?: boolean;
}

const FILTERED_PAGE = 500;

export function bindPendings<V extends View>(scope: Scope<V>) {
  const { store } = scope.worker;

  async function* readMatches({ run, after, limit, may_decide }: PendingSearch): AsyncIterable<Judged> {
    const size = may_decide === undefined ? limit && limit + 1 : FILTERED_PAGE;
    do {
      const page = await store.pendings(await scope.narrow({ run, after, limit: size }));
      for (const one of page) {
        const eligibility = await readEligibility(scope, one);
        if (eligibility.may_decide === (may_decide ?? eligibility.may_decide)) yield [one, eligibility];
      }
      after = size ? page[size - 1]?.id : undefined;
    } while (after);
  }

  return {
    /** Oldest first. `next` is the `after` of the next page. */
    list: allow(scope, EVERY_ROLE, async (search: PendingSearch = {}) => {
      const found: Judged[] = [];
      let next: string | null = null;
      for await (const one of readMatches(search)) {
        if (found.length === search.limit) {
          next = found.at(-1)?.[0].id ?? null;
          break;
        }
        found.push(one);
      }
      const around = await readSurroundings(scope, found);
      return {
        pending: found.map(([one], at) => ({ ...scope.show.pending(one), ...(around[at] as Surroundings) })),
        next,
      };
    }),

    /** All that a run waits for, or with no run all that any does. A run that is not there is refused. */
    listAll: allow(scope, READERS, async (run?: string) =>
      store.pendings({ run: run && (await findOwnRun(scope, run)).run_id }),
    ),

    /** With its decision, once there is one. */
    get: allow(scope, READERS, async (id: string) => {
      const pending = await findOwnPending(scope, id);
      const [surroundings] = await readSurroundings(scope, [[pending, await readEligibility(scope, pending)]]);
      return { ...pending, ...(surroundings as Surroundings), decision: await readDecision(scope, pending) };
    }),

    /** What an approval with these changes would send. It is refused as that would be, and decides nothing. */
    preview: allow(scope, ["admin", "approver"], async (id: string, changes: unknown) => {
      const pending = await findOwnPending(scope, id);
      await requireDecider(scope.worker, pending, scope);
      checkVerdict(pending, "approved");
      const call = { ...pending, ...(await checkChange(scope.worker, pending, changes)) };
      return { arguments: call.arguments, request: call.request };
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
