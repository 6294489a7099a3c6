import { z } from "zod";
import { ADMINS, route } from "./route.ts";
import { present, waitQuery } from "./runs.ts";
import * as schemas from "./schemas.ts";

export const forkRoute = route({
  method: "post",
  path: "/runs/{id}/fork",
  operation: "forkRun",
  summary: "Run again from one task, as a new run that reuses what did not depend on it",
  roles: ADMINS,
  query: waitQuery,
  body: z.strictObject({
    task: z.string().describe("Its id, or its member's alias if that has only one task."),
    brief: z.string().optional().describe("In place of the brief that the task would be given."),
    model: z.string().optional().describe("For every member, from that task on."),
    budget: z.number().nonnegative().optional(),
    limits: z.record(z.string(), z.number()).optional(),
  }),
  response: schemas.run.and(z.looseObject({ warnings: z.array(z.string()) })),
  status: 201,
  async handle(call) {
    const { task, ...options } = call.body;
    const fork = await call.dept.fork(call.param("id"), task, options);
    return { ...(await present(call, fork)), warnings: fork.warnings };
  },
});
