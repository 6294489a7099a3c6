import { sha256 } from "../../base/hash.ts";
import { type ForkOptions, forkRun } from "../../engine/fork/fork.ts";
import { cancelRun, createHandle } from "../../engine/handle.ts";
import { blurForDigest } from "../../engine/intake.ts";
import { listRefusedCalls } from "../../engine/refused.ts";
import { type ResumeOptions, resumeRun } from "../../engine/resume.ts";
import { findObstacles } from "../../engine/run-obstacles.ts";
import type { RunOptions } from "../../engine/start.ts";
import { steer } from "../../engine/steer.ts";
import { listStubbedCalls } from "../../engine/stubbed.ts";
import { hasEnded, type JournalEvent, type RequestFacts } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { RunRow } from "../../journal/store.ts";
import { Limits } from "../../policy/limits.ts";
import { readKeyedRequest } from "../keyed-request.ts";
import { type PushConfig, sealPushConfig } from "../notifications/push-config.ts";
import { ADMINS, EVERY_ROLE, OPERATOR_ONLY, READERS, STARTERS } from "../principal.ts";
import { buildQuery, describeRow, listRuns, type RunSearch } from "../run-list.ts";
import { allow, findOwnRun, getOwnRun, type Scope, type View } from "../scopes/scope.ts";
import { expandId } from "../short-ids.ts";
import { readTranscript } from "../transcript.ts";

export type { RunSearch, RunSummary } from "../run-list.ts";

/** How a request reached a server. */
export interface Delivery extends Omit<RequestFacts, "digest"> {
  /** The request as it was sent. With the same `key`, another one is refused. */
  body?: unknown;
  push?: PushConfig;
}

async function digestRequest({ worker }: Scope, team: string, body: unknown): Promise<string> {
  const loaded = await worker.loadTeam(team).catch(() => undefined);
  return sha256(blurForDigest(loaded?.team, JSON.stringify(body)));
}

export function bindRuns<V extends View>(scope: Scope<V>) {
  const { worker, show } = scope;
  const { store } = worker;
  return {
    /** Resolves once the run is on disk. */
    start: allow(scope, STARTERS, async (team: string, input: unknown, options: RunOptions, sent?: Delivery) => {
      const delivery: Delivery | undefined = sent ?? readKeyedRequest(team, input, options);
      if (!delivery) return show.run(await scope.startRun(team, input, options, {}));
      const { body, push, ...request } = delivery;
      const subscribers = push ? [sealPushConfig(worker, push)] : [];
      const digest = request.key && body !== undefined ? await digestRequest(scope, team, body) : undefined;
      return show.run(await scope.startRun(team, input, options, { request: { ...request, digest }, subscribers }));
    }),

    /** With `team`, a run of another team is the same as none. */
    get: allow(scope, EVERY_ROLE, (id: string, team?: string) => getOwnRun(scope, id, team)),

    /** The id of the run that starts so. */
    expandId: allow(scope, OPERATOR_ONLY, (start: string) => expandId(store, "run", start)),

    /** Reads no journal. */
    find: allow(scope, EVERY_ROLE, async (id: string) => describeRow(scope, await findOwnRun(scope, id))),

    /** Newest first. `next` is the `before` of the next page. */
    list: allow(scope, EVERY_ROLE, (search: RunSearch) => listRuns(scope, search)),

    /** Those whose runs `list` can be limited to. */
    listCallers: allow(scope, READERS, () => store.listCallers()),

    /** The latest change first. `total` counts the runs of all pages. */
    listChanges: allow(scope, EVERY_ROLE, async (search: RunSearch) => {
      const query = await buildQuery(scope, { ...search, byChange: true, trials: true });
      const changes = (await store.runs(query)).map(({ run_id, changed_at }) => ({ run_id, changed_at }));
      return { changes, total: await store.countRuns({ ...query, before: undefined, changedUntil: undefined }) };
    }),

    /** Whether a stream of its events after this one would stay empty for good. */
    isOver: allow(scope, EVERY_ROLE, async (id: string, after: number) => {
      return hasEnded((await findOwnRun(scope, id)).status) && (await store.read(id, after, 1)).length === 0;
    }),

    /** A waiting run has no process to tell of a change, and any process may bring one. */
    waitForChange: allow(scope, EVERY_ROLE, async (id: string, since: string, signal?: AbortSignal) => {
      let row: RunRow | undefined = await findOwnRun(scope, id);
      while (row?.status === "waiting" && row.changed_at === since && !signal?.aborted && !worker.isHandingOver) {
        await worker.watcher.until(
          id,
          (now) => now?.status !== "waiting" || now.changedAt !== Date.parse(since),
          signal,
        );
        row = await store.run(id);
      }
    }),

    /** With `withAnswers`, it first waits until the run has taken in the answers that were sent to it. */
    transcript: allow(scope, EVERY_ROLE, (id: string, { withAnswers = false } = {}) =>
      readTranscript(scope, id, withAnswers),
    ),

    /** The wiring that a run is pinned to, and its limits as they stand. */
    getTeam: allow(scope, READERS, async (id: string) => {
      const { describeShape } = await import("../../authoring/report/team-report.ts");
      const state = fold(await store.readOutlined((await findOwnRun(scope, id)).run_id));
      const team = await worker.loadPinnedTeam(state);
      return {
        ...describeShape(team, worker.project.host.settings.people),
        limits: new Limits(team, state.limits, worker.project.maxDailyUsd).all(),
      };
    }),

    getObstacles: allow(scope, READERS, async (id: string) =>
      findObstacles(worker, (await findOwnRun(scope, id)).run_id),
    ),

    /** All that each task wrote, the journal, and what went wrong. A run at work is not waited for. */
    inspect: allow(scope, READERS, async (id: string) => {
      const { diagnose } = await import("../../quality/diagnosis/diagnose.ts");
      const run = createHandle(worker, await findOwnRun(scope, id));
      const result = await run.snapshot({ full: true });
      const events: JournalEvent[] = [];
      for await (const event of run.events()) {
        if (event.id !== undefined) events.push(event);
        if (event.id === result.last_event_id) break;
      }
      const state = fold(events);
      const { trial } = state.start;
      const ofTrial = trial && { trial: { of: trial.of, reach: trial.reach }, stubbed: listStubbedCalls(state) };
      return { ...result, ...ofTrial, refused: listRefusedCalls(state), diagnosis: diagnose(events), events };
    }),

    cancel: allow(scope, STARTERS, async (id: string) =>
      show.result(await cancelRun(worker, (await findOwnRun(scope, id)).run_id)),
    ),
    cancelTask: allow(scope, ADMINS, (id: string, task: string) => steer(worker, id, task).then(show.run)),
    note: allow(scope, ADMINS, (id: string, task: string, text: string) =>
      steer(worker, id, task, { text }).then(show.run),
    ),
    resume: allow(scope, ADMINS, (id: string, options: ResumeOptions = {}) =>
      resumeRun(worker, id, "resume", options, scope.starters).then(show.run),
    ),
    retry: allow(scope, ADMINS, (id: string, options: ResumeOptions = {}) =>
      resumeRun(worker, id, "retry", options, scope.starters).then(show.run),
    ),
    fork: allow(scope, ADMINS, (id: string, task: string, options: ForkOptions = {}) =>
      forkRun(worker, id, task, options, scope.starters).then(show.run),
    ),
  };
}
