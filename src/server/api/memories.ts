import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { parseJsonOr } from "../../base/json-text.ts";
import { EVERY_ROLE, STARTERS } from "../../service/principal.ts";
import { route } from "./route.ts";

const vars = z.record(z.string(), z.union([z.string(), z.int()]));

const filter = {
  agent: z.string().optional().describe("Its slug."),
  caller: z.string().optional().describe("A token's name, or trigger:<slug>."),
  run: z.string().optional().describe("The run that wrote it."),
};

const queryFilter = {
  ...filter,
  vars: z
    .string()
    .transform((text) => parseJsonOr(text, text))
    .pipe(vars)
    .optional()
    .describe('As JSON, such as {"customer_id":"7"}.'),
};

const memory = z.object({
  id: z.string(),
  agent: z.string(),
  caller: z.string().nullable().describe("Whoever started the runs that have it. Null for the operator."),
  vars: z.record(z.string(), z.string()).describe("The values of the agent's `per`, or else the user."),
  text: z.string(),
  outside: z.boolean().describe("Its writer had read outside text."),
  run_id: z.string().describe("The run that wrote it, which may have been pruned since."),
  created_at: z.string(),
});

export const memoryRoutes = [
  route("GET /memories", {
    operation: "listMemories",
    summary: "List what agents remember, newest first. A caller gets those of its own runs",
    roles: EVERY_ROLE,
    query: z.strictObject({
      ...queryFilter,
      search: z.string().max(200).optional().describe("The starts of words, all in its text or its vars' values."),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: z.string().optional().describe("The `next` of the page before."),
    }),
    response: z.object({ memories: z.array(memory), next: z.string().nullable() }),
    handle: ({ client, query }) => client.memories.list(query),
  }),
  route("GET /memories/counts", {
    operation: "countMemories",
    summary: "Count the memories that the same filter would erase, by agent and caller",
    roles: EVERY_ROLE,
    query: z.strictObject(queryFilter),
    response: z.object({ counts: z.array(memory.pick({ agent: true, caller: true }).extend({ count: z.int() })) }),
    handle: async ({ client, query }) => ({ counts: await client.memories.count(query) }),
  }),
  route("POST /memories/forget", {
    operation: "forgetMemories",
    summary: "Erase the memories that meet all that is given. A caller erases only those of its own runs",
    roles: STARTERS,
    body: z.strictObject({
      ids: z.array(z.string()).optional(),
      ...filter,
      vars: vars.optional().describe('Such as {"customer_id": "7"}.'),
      all: z.boolean().optional().describe("Needed when nothing else is given."),
    }),
    response: z.object({ erased: z.int() }),
    handle: async ({ client, body }) => ({ erased: await client.memories.forget(body) }),
  }),
  route("DELETE /memories/{id}", {
    operation: "forgetMemory",
    summary: "Erase one memory",
    roles: STARTERS,
    async handle({ client, params }) {
      if ((await client.memories.forget({ ids: [params.id] })) > 0) return;
      throw new DeptError("not_found", "There is no such memory.", "Check its id.");
    },
  }),
];
