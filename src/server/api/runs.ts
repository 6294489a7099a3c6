import { z } from "zod";
import { describeShape } from "../../authoring/report/team-report.ts";
import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { blurForDigest } from "../../engine/intake.ts";
import { summariseRun } from "../../engine/open.ts";
import type { RunResult } from "../../engine/result.ts";
import { createHandle, findRun, type Run } from "../../engine/run.ts";
import { startRun } from "../../engine/start.ts";
import { hasEnded } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { Limits } from "../../policy/limits.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import { scopedKey } from "../../service/caller.ts";
import { type CallerResult, contextNameOf, resultForCaller } from "../../service/caller-view.ts";
import { holdToGrant } from "../http/auth.ts";
import { eventStream } from "../http/event-stream.ts";
import { restOf } from "../http/wait.ts";
import { ADMINS, type Call, EVERY_ROLE, READERS, route } from "./route.ts";
import * as schemas from "./schemas.ts";

const flag = z.stringbool().optional();
export const waitQuery = z.strictObject({
  wait: flag.describe("Answer only when the run has ended or waits for a person."),
});
const limits = { budget: z.number().nonnegative().optional(), limits: z.record(z.string(), z.number()).optional() };

const startBody = z.strictObject({
  name: z.string().normalize(),
  input: z.unknown().describe("Text, or any JSON value."),
  vars: schemas.vars.optional(),
  context: z.string().optional().describe("The conversation to go on with, or to start under this name."),
  files: z.array(z.string()).optional().describe("The ids of uploaded files."),
  model: z.string().optional(),
  ...limits,
});

export async function present(
  { c, caller, query }: Call<{ wait?: boolean; full?: boolean }>,
  run: Run,
): Promise<RunResult | CallerResult> {
  const rested = query.wait ? await restOf(c, run, caller) : undefined;
  const result = rested && !query.full ? rested : await run.snapshot({ full: query.full });
  return caller ? resultForCaller(result) : result;
}

async function find({ c, worker, caller, param }: Call): Promise<{ run: Run; hasEnded: boolean }> {
  const row = await (caller ? caller.find(param("id")) : findRun(worker, param("id")));
  if (caller) holdToGrant(c, caller, row.name);
  const run = caller ? await caller.get(row.run_id) : createHandle(worker, row, { takeOver: worker.continueRun });
  return { run, hasEnded: hasEnded(row.status) };
}

async function start({ c, worker, principal, caller, body }: Call<unknown, z.infer<typeof startBody>>): Promise<Run> {
  const { name, input, ...options } = body;
  const key = c.req.header("idempotency-key") || undefined;
  const trace = parseTraceContext(c.req.header());
  const listed = key === undefined ? undefined : await worker.loadTeam(name).catch(() => undefined);
  const digest = key && sha256(blurForDigest(listed?.team, JSON.stringify(body)));
  const request = { via: "api", key, digest, trace } as const;
  if (!caller) {
    return worker.use(() =>
      startRun(worker, name, input, options, { request: { ...request, key: scopedKey(key, principal.name) } }),
    );
  }
  if (options.model === undefined && options.limits === undefined)
    return caller.start(name, input, { ...options, request });
  throw new DeptError(
    "forbidden",
    "A caller cannot choose the model or the limits.",
    "Leave them out. It may lower `budget`.",
  );
}

const goOn = (verb: "resume" | "retry", summary: string) =>
  route({
    method: "post",
    path: `/runs/{id}/${verb}`,
    operation: `${verb}Run`,
    summary,
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({ ...limits, repin: z.boolean().optional().describe("Move the run to the current files.") }),
    response: schemas.run,
    handle: async (call) => present(call, await call.dept[verb](call.param("id"), call.body)),
  });

export const runRoutes = [
  route({
    method: "post",
    path: "/runs",
    operation: "startRun",
    summary: "Start an agent or a department",
    roles: ["admin", "caller"],
    query: waitQuery,
    headers: { "Idempotency-Key": "The same key with the same body gives the same run, and starts no second one." },
    body: startBody,
    response: schemas.run,
    status: 201,
    handle: async (call) => present(call, await start(call)),
  }),
  route({
    method: "get",
    path: "/runs",
    operation: "listRuns",
    summary: "List runs, newest first",
    roles: EVERY_ROLE,
    query: z.strictObject({
      limit: z.coerce.number().int().min(1).max(200).default(50),
      before: z.string().optional().describe("The `next` of the page before."),
      status: schemas.runStatus.optional(),
      degraded: flag,
      name: z.string().optional(),
      context: z.string().optional().describe("A caller must give `name` with it."),
      caller: z.string().optional(),
    }),
    response: z.looseObject({ runs: z.array(schemas.runSummary), next: z.string().nullable() }),
    async handle({ worker, caller, query: { name, limit, ...filter } }) {
      if (caller && filter.context !== undefined) {
        if (name === undefined) throw new DeptError("usage", "A context belongs to one team.", "Give `name` too.");
        filter.context = caller.contextId(name, filter.context);
      }
      const query = { ...filter, names: name === undefined ? undefined : [name], limit: limit + 1 };
      const rows = await worker.store.runs(caller ? await caller.own(query) : query);
      const runs = rows.slice(0, limit).map(summariseRun);
      if (caller) for (const run of runs) run.context_id = contextNameOf(run.context_id);
      return { runs, next: rows.length > limit ? runs.at(-1)?.run_id : null };
    },
  }),
  route({
    method: "get",
    path: "/runs/{id}",
    operation: "getRun",
    summary: "Read a run",
    roles: EVERY_ROLE,
    query: waitQuery.extend({ full: flag.describe("Add all that each task wrote.") }),
    response: schemas.run,
    handle: async (call) => present(call, (await find(call)).run),
  }),
  route({
    method: "get",
    path: "/runs/{id}/team",
    operation: "getRunTeam",
    summary: "The wiring that a run is pinned to, and its limits as they stand",
    roles: READERS,
    response: z.looseObject({
      mode: z.string(),
      members: z.array(z.string()),
      limits: z.record(z.string(), z.number()),
    }),
    async handle({ worker, param }) {
      const state = fold(await worker.store.read((await findRun(worker, param("id"))).run_id));
      const team = await worker.loadPinnedTeam(state);
      return { ...describeShape(team), limits: new Limits(team, state.limits, worker.project.maxDailyUsd).all() };
    },
  }),
  route({
    method: "get",
    path: "/runs/{id}/events",
    operation: "streamRun",
    summary: "Stream a run's events until it ends or waits. Answers 204 when an ended run has no more",
    roles: EVERY_ROLE,
    query: z.strictObject({ after: z.coerce.number().int().min(0).optional() }),
    headers: { "Last-Event-ID": "Go on after this event. It comes before `after`." },
    response: "text/event-stream",
    async handle(call) {
      const { c, worker, caller, query } = call;
      const after = Number(c.req.header("last-event-id") || (query.after ?? 0));
      if (!Number.isSafeInteger(after) || after < 0) {
        throw new DeptError("usage", "Last-Event-ID is not an event's id.", "Send the last id that the stream gave.");
      }
      const { run, hasEnded } = await find(call);
      // This is what stops an EventSource from coming back.
      if (hasEnded && (await worker.store.read(run.id, after, 1)).length === 0) return c.body(null, 204);
      return eventStream(c, async function* (signal) {
        for await (const event of caller ? caller.events(run, { after, signal }) : run.events({ after, signal })) {
          yield { id: event.id, data: event };
        }
      });
    },
  }),
  route({
    method: "post",
    path: "/runs/{id}/cancel",
    operation: "cancelRun",
    summary: "Stop a run and all its tasks, for good",
    roles: ["admin", "caller"],
    response: schemas.run,
    async handle(call) {
      const result = await (await find(call)).run.cancel();
      return call.caller ? resultForCaller(result) : result;
    },
  }),
  route({
    method: "post",
    path: "/runs/{id}/cancel-task",
    operation: "cancelTask",
    summary: "Stop one task and those below it",
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({ task: z.string() }),
    response: schemas.run,
    handle: async (call) => present(call, await call.dept.cancelTask(call.param("id"), call.body.task)),
  }),
  route({
    method: "post",
    path: "/runs/{id}/note",
    operation: "noteTask",
    summary: "Add a note to one task's next model request",
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({ task: z.string(), text: z.string() }),
    response: schemas.run,
    handle: async (call) => present(call, await call.dept.note(call.param("id"), call.body.task, call.body.text)),
  }),
  goOn("resume", "Go on with an interrupted run, or a stopped one whose limit is raised"),
  goOn("retry", "Run again what failed, and nothing that succeeded"),
];
