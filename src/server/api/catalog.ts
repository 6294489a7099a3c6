import { z } from "zod";
import { NAMING_KEYS } from "../../authoring/rewrite/renames.ts";
import type { Kind } from "../../definitions/parse/discover.ts";
import { ADMINS, EVERY_ROLE, READERS } from "../../service/principal.ts";
import { route } from "./route.ts";
import * as schemas from "./schemas.ts";

const search = z.strictObject({ query: z.string().default("").describe("Only those that hold all these words.") });
const listings = z.array(schemas.listing);
const definition = z.record(z.string(), z.unknown()).describe("The keys of its file.");
const renamed = z
  .array(z.strictObject({ key: z.enum(NAMING_KEYS), from: z.string(), to: z.string().nullable() }))
  .max(500)
  .optional()
  .describe("The items of lists that were renamed, or with `to: null` removed, in order. Their comments follow them.");

function defineRoutes(kind: Kind, title: string) {
  return [
    route(`GET /${kind}s/{name}`, {
      operation: `get${title}`,
      summary: `Read one ${kind} from disk, with its problems and its pre-flight report`,
      roles: READERS,
      response: schemas.team,
      handle: ({ client, params }) => client.catalog.read(kind, params.name),
    }),
    route(`POST /${kind}s/{name}/check`, {
      isRepeatable: true,
      operation: `check${title}`,
      summary: "Check a definition as if it were saved, and change nothing",
      roles: ADMINS,
      body: z.strictObject({ definition, renamed }),
      response: schemas.team,
      handle: ({ client, params, body }) => client.catalog.check(kind, params.name, body),
    }),
    route(`PUT /${kind}s/{name}`, {
      operation: `save${title}`,
      summary: "Write its file, keeping comments and order. 409 if the file is not at `version`, and 422 for errors",
      roles: ADMINS,
      body: z.strictObject({
        definition,
        renamed,
        version: z.string().nullable().describe("As it was read. Null for a new one."),
      }),
      response: schemas.team,
      handle: ({ client, params, body }) => client.catalog.save(kind, params.name, body, body.version),
    }),
  ];
}

export const catalogRoutes = [
  route("GET /catalog", {
    operation: "getCatalog",
    summary: "List the agents and departments. A caller gets those that it can call",
    roles: EVERY_ROLE,
    response: z.object({ agents: listings, departments: listings, problems: z.array(schemas.fileProblem) }),
    handle: ({ client }) => client.catalog.list(),
  }),
  route("GET /agents", {
    operation: "listAgents",
    summary: "List the agents",
    roles: READERS,
    query: search,
    response: z.object({ agents: listings }),
    handle: async ({ client, query }) => ({ agents: (await client.catalog.search(query.query)).agents }),
  }),
  ...defineRoutes("agent", "Agent"),
  route("GET /departments", {
    operation: "listDepartments",
    summary: "List the departments",
    roles: READERS,
    query: search,
    response: z.object({ departments: listings }),
    handle: async ({ client, query }) => ({ departments: (await client.catalog.search(query.query)).departments }),
  }),
  ...defineRoutes("department", "Department"),
];
