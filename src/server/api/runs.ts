import { z } from "zod";
import { DeptError, isStoreError, refuse } from "../../base/errors.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import { ADMINS, EVERY_ROLE, READERS, STARTERS } from "../../service/principal.ts";
import type { View, VisibleRun } from "../../service/scopes/scope.ts";
import { keepChecking, watchAccess } from "../http/auth.ts";
import { eventStream } from "../http/event-stream.ts";
import { type Call, route } from "./route.ts";
import * as schemas from "./schemas.ts";

const flag = z.stringbool().optional();
export const waitQuery = z.strictObject({
  wait: flag.describe("Answer only when the run has ended or waits for a person."),
});
const limits = { budget: z.number().nonnegative().optional(), limits: z.record(z.string(), z.number()).optional() };
type Showing = { wait?: boolean; full?: boolean };

const startBody = z.strictObject({
  name: z.string().normalize(),
  input: z.unknown().describe("Text, or any JSON value."),
  vars: schemas.vars.optional(),
  context: z.string().optional().describe("The conversation to go on with, or to start under this name."),
  files: z.array(z.string()).optional().describe("The ids of uploaded files."),
  model: z.string().optional(),
  ...limits,
});

/** Waits for the run to come to rest, but only while the request would still be let in. The run goes on either way. */
async function waitForRest({ c, client }: Call, run: VisibleRun<View>): Promise<View["result"]> {
  keepChecking(c, client, (await client.runs.find(run.id)).name);
  let timer: NodeJS.Timeout | undefined;
  const refused = new Promise<never>((_resolve, reject) => {
    timer = watchAccess(c, reject);
  });
  const result = await Promise.race([run.result(), refused]).finally(() => clearInterval(timer));
  await c.var.recheck?.check();
  return result;
}

export async function showRun(call: Call<Showing>, run: VisibleRun<View>): Promise<View["result"]> {
  const { wait, full } = call.query;
  const result = wait ? await waitForRest(call, run) : undefined;
  return result && !full ? result : run.snapshot({ full });
}

const defineResume = (verb: "resume" | "retry", summary: string) =>
  route(`POST /runs/{id}/${verb}`, {
    operation: `${verb}Run`,
    summary,
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({
      ...limits,
      repin: z.boolean().optional().describe("Move the run to the current files."),
      abandon_workspaces: z.boolean().optional().describe("Go on without the files that only another machine has."),
    }),
    response: schemas.run,
    async handle(call) {
      const run = await call.client.runs[verb](call.params.id, call.body);
      return { ...(await showRun(call, run)), warnings: [...run.warnings] };
    },
  });

export const runRoutes = [
  route("POST /runs", {
    operation: "startRun",
    summary: "Start an agent or a department",
    roles: STARTERS,
    query: waitQuery,
    headers: { "Idempotency-Key": "The same key with the same body gives the same run, and starts no second one." },
    body: startBody,
    response: schemas.run,
    status: 201,
    async handle(call) {
      const { c, client, body } = call;
      const { name, input, ...options } = body;
      const key = c.req.header("idempotency-key") || undefined;
      const trace = parseTraceContext(c.req.header());
      return showRun(call, await client.runs.start(name, input, options, { via: "api", key, body, trace }));
    },
  }),
  route("GET /runs", {
    operation: "listRuns",
    summary: "List or search runs, newest first",
    roles: EVERY_ROLE,
    query: z.strictObject({
      limit: z.coerce.number().int().min(1).max(200).default(50),
      before: z.string().optional().describe("The `next` of the page before."),
      status: schemas.runStatus.optional(),
      degraded: flag,
      name: z.string().optional(),
      context: z.string().optional().describe("A caller must give `name` with it."),
      caller: z.string().optional().describe("`operator` gives the runs that no caller started."),
      search: z
        .string()
        .optional()
        .describe("Words that a run must all have, in its request, answer, vars, ids or calls."),
      since: z.string().optional().describe("Started on this UTC day or later, or from this ISO 8601 time on."),
      until: z.string().optional().describe("Started on this UTC day or earlier, or up to this time."),
      trials: flag.describe("Add the runs of tests, evaluations and `dept doctor`."),
    }),
    response: z.object({ runs: z.array(schemas.listedRun), next: z.string().nullable() }),
    handle: ({ client, query }) => client.runs.list(query),
  }),
  route("GET /run-callers", {
    operation: "listRunCallers",
    summary: "List the callers and triggers that have runs",
    roles: READERS,
    response: z.object({ callers: z.array(z.string()) }),
    handle: async ({ client }) => ({ callers: await client.runs.listCallers() }),
  }),
  route("GET /runs/{id}", {
    operation: "getRun",
    summary: "Read a run",
    roles: EVERY_ROLE,
    query: waitQuery.extend({ full: flag.describe("Add all that each task wrote.") }),
    response: schemas.run,
    handle: async (call) => showRun(call, await call.client.runs.get(call.params.id)),
  }),
  route("GET /runs/{id}/team", {
    operation: "getRunTeam",
    summary: "The wiring that a run is pinned to, and its limits as they stand",
    roles: READERS,
    response: z.object({ mode: z.string(), members: z.array(z.string()), limits: z.record(z.string(), z.number()) }),
    handle: ({ client, params }) => client.runs.getTeam(params.id),
  }),
  route("GET /runs/{id}/obstacles", {
    operation: "getRunObstacles",
    summary: "Say what keeps a run from going on, and how far its limits must be raised",
    roles: READERS,
    response: z.object({
      obstacles: z.array(
        z.object({ kind: z.enum(["keys", "files", "program", "workspaces", "setup", "queue", "worker"]) }),
      ),
      limits: z.array(z.object({ setting: z.string(), limit: z.number(), needed: z.number() })),
      is_blocked: z.boolean().describe("Under these limits, a resume or a retry would get nowhere."),
    }),
    handle: ({ client, params }) => client.runs.getObstacles(params.id),
  }),
  route("GET /runs/{id}/events", {
    operation: "streamRun",
    summary: "Stream a run's events until it ends or waits. Answers 204 when an ended run has no more",
    roles: EVERY_ROLE,
    query: z.strictObject({ after: z.coerce.number().int().min(0).optional() }),
    headers: { "Last-Event-ID": "Go on after this event. It comes before `after`." },
    response: "text/event-stream",
    async handle({ c, client, params: { id }, query }) {
      const after = Number(c.req.header("last-event-id") || (query.after ?? 0));
      if (!Number.isSafeInteger(after) || after < 0) {
        refuse("Last-Event-ID is not an event's id.", "Send the last id that the stream gave.");
      }
      // This is what stops an EventSource from coming back.
      if (await client.runs.isOver(id, after)) return c.body(null, 204);
      const run = await client.runs.get(id);
      keepChecking(c, client, (await client.runs.find(id)).name);
      return eventStream(c, async function* (signal) {
        try {
          for await (const event of run.events({ after, signal })) yield { id: event.id, data: event };
        } catch (error) {
          // The run cannot go on here, so its stream ends as that of any interrupted run does.
          if (!(error instanceof DeptError) || isStoreError(error)) throw error;
        }
      });
    },
  }),
  route("POST /runs/{id}/cancel", {
    operation: "cancelRun",
    summary: "Stop a run and all its tasks, for good",
    roles: STARTERS,
    response: schemas.run,
    handle: ({ client, params }) => client.runs.cancel(params.id),
  }),
  route("POST /runs/{id}/cancel-task", {
    operation: "cancelTask",
    summary: "Stop one task and those below it",
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({ task: z.string() }),
    response: schemas.run,
    handle: async (call) => showRun(call, await call.client.runs.cancelTask(call.params.id, call.body.task)),
  }),
  route("POST /runs/{id}/note", {
    operation: "noteTask",
    summary: "Add a note to one task's next model request",
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({ task: z.string(), text: z.string() }),
    response: schemas.run,
    handle: async (call) => showRun(call, await call.client.runs.note(call.params.id, call.body.task, call.body.text)),
  }),
  defineResume("resume", "Go on with an interrupted run, or a stopped one whose limit is raised"),
  defineResume("retry", "Run again what failed, and nothing that succeeded"),
  route("POST /runs/{id}/fork", {
    operation: "forkRun",
    summary: "Run again from one task, as a new run that reuses what did not depend on it",
    roles: ADMINS,
    query: waitQuery,
    body: z.strictObject({
      task: z.string().describe("Its id, or its member's alias if that has only one task."),
      brief: z.string().optional().describe("In place of the brief that the task would be given."),
      model: z.string().optional().describe("For every member, from that task on."),
      ...limits,
    }),
    response: schemas.run.and(z.object({ warnings: z.array(z.string()) })),
    status: 201,
    async handle(call) {
      const { task, ...options } = call.body;
      const fork = await call.client.runs.fork(call.params.id, task, options);
      return { ...(await showRun(call, fork)), warnings: [...fork.warnings] };
    },
  }),
];
