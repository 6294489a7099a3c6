import { z } from "zod";
import type { Kind } from "../../definitions/discover.ts";
import { DeptError } from "../../definitions/errors.ts";
import { checkProject } from "../../runtime/check.ts";
import { searchCatalog } from "../../runtime/search.ts";
import { EVERY_ROLE, READERS, type Route, route } from "./route.ts";
import * as schemas from "./schemas.ts";

const search = z.strictObject({ query: z.string().default("").describe("Only those that hold all these words.") });
const listings = z.array(schemas.listing);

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
      summary: `Read one ${kind}, with its problems and its pre-flight report`,
      roles: READERS,
      response: schemas.team,
      async handle({ worker, param }) {
        const { project } = worker;
        const name = param("name");
        const listed = project.catalog.files.get(name);
        if (listed?.kind !== kind) throw new DeptError("not_found", `There is no ${kind} "${name}".\nSee /${plural}.`);
        const { problems, teams } = await checkProject(project, name, await worker.peersOf(name));
        const definition = project.catalog[plural].get(name)?.value ?? null;
        return { name, kind, file: listed.file, definition, problems, report: teams[0] ?? null };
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
