import { z } from "zod";
import { USE_EFFECTS, USE_KINDS } from "../../authoring/removing/use.ts";
import { NAMING_KEYS } from "../../authoring/rewrite/renames.ts";
import type { FileKind } from "../../definitions/parse/discover.ts";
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

const use = z.object({
  kind: z.enum(USE_KINDS),
  name: z.string(),
  effect: z.enum(USE_EFFECTS).describe("One that blocks must be changed first. One that goes is removed too."),
});
const moved = z.object({ name: z.string(), files: z.array(z.string()) });

/** `at` is the path of one definition. */
function defineRoutes<At extends `/${string}/{name}${string}`>(kind: FileKind, at: At, title: string) {
  const getName = (params: object): string => (params as { name: string }).name;
  return [
    route(`GET ${at}`, {
      operation: `get${title}`,
      summary: `Read one ${kind} from disk, with its problems and its pre-flight report`,
      roles: READERS,
      response: schemas.team,
      handle: ({ client, params }) => client.catalog.read(kind, getName(params)),
    }),
    route(`POST ${at}/check`, {
      isRepeatable: true,
      operation: `check${title}`,
      summary: "Check a definition as if it were saved, and change nothing",
      roles: ADMINS,
      body: z.strictObject({ definition, renamed }),
      response: schemas.team,
      handle: ({ client, params, body }) => client.catalog.check(kind, getName(params), body),
    }),
    route(`PUT ${at}`, {
      operation: `save${title}`,
      summary: "Write its file, keeping comments and order. 409 if the file is not at `version`, and 422 for errors",
      roles: ADMINS,
      body: z.strictObject({
        definition,
        renamed,
        version: z.string().nullable().describe("As it was read. Null for a new one."),
      }),
      response: schemas.team,
      handle: ({ client, params, body }) => client.catalog.save(kind, getName(params), body, body.version),
    }),
    route(`GET ${at}/uses`, {
      operation: `list${title}Uses`,
      summary: "Say what uses it, and what removing it would do to each",
      roles: ADMINS,
      response: z.object({
        version: z.string(),
        uses: z.array(use),
        refusal: z.string().nullable().describe("Why a removal would get 403."),
      }),
      handle: ({ client, params }) => client.catalog.listUses(kind, getName(params)),
    }),
    route(`DELETE ${at}`, {
      operation: `remove${title}`,
      summary: "Move its files and its tests aside. 409 if it is in use, or its file is not at `version`",
      roles: ADMINS,
      query: z.strictObject({ version: z.string().describe("As it was read.") }),
      response: moved,
      handle: ({ client, params, query }) => client.catalog.remove(kind, getName(params), query.version),
    }),
    route(`POST ${at}/restore`, {
      operation: `restore${title}`,
      summary: "Undo its last removal. 409 if its name is taken",
      roles: ADMINS,
      response: moved,
      handle: ({ client, params }) => client.catalog.restore(kind, getName(params)),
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
  ...defineRoutes("agent", "/agents/{name}", "Agent"),
  route("GET /departments", {
    operation: "listDepartments",
    summary: "List the departments",
    roles: READERS,
    query: search,
    response: z.object({ departments: listings }),
    handle: async ({ client, query }) => ({ departments: (await client.catalog.search(query.query)).departments }),
  }),
  ...defineRoutes("department", "/departments/{name}", "Department"),
  ...defineRoutes("trigger", "/triggers/{name}/definition", "TriggerDefinition"),
  route("GET /removed", {
    operation: "listRemoved",
    summary: "List the agents, departments and triggers that can be restored, newest first",
    roles: ADMINS,
    response: z.object({ removed: z.array(z.object({ kind: z.string(), name: z.string(), at: z.string() })) }),
    handle: async ({ client }) => ({ removed: await client.catalog.listRemoved() }),
  }),
  route("GET /project", {
    operation: "getProject",
    summary: "Give an id that tells this project from another at the same address",
    roles: READERS,
    response: z.object({ id: z.string() }),
    handle: async ({ client }) => ({ id: await client.catalog.identify() }),
  }),
];
