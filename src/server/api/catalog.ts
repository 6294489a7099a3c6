import { z } from "zod";
import { examineDraft, examineSaved, saveDraft } from "../../authoring/editing/drafts.ts";
import { NAMING_KEYS } from "../../authoring/rewrite/renames.ts";
import { searchCatalog } from "../../authoring/search.ts";
import type { Kind } from "../../definitions/parse/discover.ts";
import { ADMINS, EVERY_ROLE, READERS, type Route, route } from "./route.ts";
import * as schemas from "./schemas.ts";

const search = z.strictObject({ query: z.string().default("").describe("Only those that hold all these words.") });
const listings = z.array(schemas.listing);
const definition = z.record(z.string(), z.unknown()).describe("The keys of its file.");
const renamed = z
  .array(z.strictObject({ key: z.enum(NAMING_KEYS), from: z.string(), to: z.string().nullable() }))
  .max(500)
  .optional()
  .describe("The items of lists that were renamed, or with `to: null` removed, in order. Their comments follow them.");

function routesOf(kind: Kind, title: string): Route[] {
  const plural = `${kind}s` as const;
  return [
    route({
      method: "get",
      path: `/${plural}`,
      operation: `list${title}s`,
      summary: `List the ${plural}`,
      roles: READERS,
      query: search,
      response: z.looseObject({ [plural]: listings }),
      handle: async ({ worker, query }) => ({ [plural]: searchCatalog(worker.project.catalog, query.query)[plural] }),
    }),
    route({
      method: "get",
      path: `/${plural}/{name}`,
      operation: `get${title}`,
      summary: `Read one ${kind} from disk, with its problems and its pre-flight report`,
      roles: READERS,
      response: schemas.team,
      handle: ({ worker, param }) => examineSaved(worker, kind, param("name")),
    }),
    route({
      method: "post",
      path: `/${plural}/{name}/check`,
      operation: `check${title}`,
      summary: "Check a definition as if it were saved, and change nothing",
      roles: ADMINS,
      body: z.strictObject({ definition, renamed }),
      response: schemas.team,
      handle: ({ worker, param, body }) => examineDraft(worker, kind, param("name"), body),
    }),
    route({
      method: "put",
      path: `/${plural}/{name}`,
      operation: `save${title}`,
      summary: "Write its file, keeping comments and order. 409 if the file is not at `version`, and 422 for errors",
      roles: ADMINS,
      body: z.strictObject({
        definition,
        renamed,
        version: z.string().nullable().describe("As it was read. Null for a new one."),
      }),
      response: schemas.team,
      async handle({ worker, param, body }) {
        const saved = await saveDraft(worker, kind, param("name"), body, body.version);
        await worker.refresh();
        return saved;
      },
    }),
  ];
}

export const catalogRoutes = [
  route({
    method: "get",
    path: "/catalog",
    operation: "getCatalog",
    summary: "List the agents and departments. A caller gets those that it can call",
    roles: EVERY_ROLE,
    response: z.looseObject({ agents: listings, departments: listings, problems: z.array(schemas.fileProblem) }),
    async handle({ worker, caller }) {
      const { catalog } = worker.project;
      const found = searchCatalog(catalog, "");
      if (!caller) return { ...found, problems: catalog.problems };
      const targets = await caller.targets();
      const [agents, departments] = [found.agents, found.departments].map((entries) =>
        entries.flatMap(({ slug, name, description }) => (targets.includes(slug) ? [{ slug, name, description }] : [])),
      );
      return { agents, departments, problems: [] };
    },
  }),
  ...routesOf("agent", "Agent"),
  ...routesOf("department", "Department"),
];
