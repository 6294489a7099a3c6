import { z } from "zod";
import type { Choice, ImportPlan, Preview } from "../../authoring/importing/plan.ts";
import { DeptError } from "../../base/errors.ts";
import { Project } from "../../engine/project.ts";
import { ADMINS, type Call, READERS, route } from "./route.ts";

export type Previewed = Omit<ImportPlan, "steps"> & { agents: Preview[] };

const LOOPBACK = ["127.0.0.1", "localhost", "::1"];

const source = z.string().min(1).max(2000).describe("A git URL, an A2A card's URL, or a path on the server.");
const as = z.string().max(64).optional().describe("The slug, for a single agent.");
const slug = z.string().max(64);
const strings = z.array(z.string());
const previewed = z.looseObject({
  source: z.string(),
  commit: z.string().optional(),
  agents: z.array(
    z.looseObject({
      slug,
      path: z.string(),
      change: z.enum(["new", "update", "none"]),
      wants: z.looseObject({ hosts: strings }),
      ...{ warnings: strings, left_out: strings, widens: strings, edited: strings },
      digest: z.string(),
    }),
  ),
  skipped: z.array(z.looseObject({ path: z.string(), reason: z.string() })),
});

/** The files as they are now, which may be newer than what the server has loaded. */
async function withFiles<T>({ worker }: Call, work: (project: Project) => Promise<T>): Promise<T> {
  const { dir, env } = worker.project.catalog;
  const project = await Project.load({ dir: dir ?? ".", env });
  return work(project).finally(() => project.close());
}

async function planOf({ c }: Call, project: Project, given: string, choice: Choice): Promise<ImportPlan> {
  const { openSource } = await import("../../authoring/importing/open-source.ts");
  const { planAdding } = await import("../../authoring/importing/plan.ts");
  const { dir, settings } = project.host;
  // An admin who comes from another machine has no say over this one's other files.
  const isConfined = !LOOPBACK.includes(c.var.site.host) || settings.server !== undefined;
  return planAdding(
    project,
    await openSource(project, given, { base: dir, isConfined, signal: c.req.raw.signal }),
    choice,
  );
}

const shown = ({ steps, ...about }: ImportPlan): Previewed => ({
  ...about,
  agents: steps.map(({ preview }) => preview),
});

export const addingRoutes = [
  route({
    method: "post",
    path: "/catalog/preview",
    operation: "previewSource",
    summary: "Read a source, say what each of its agents wants, and change nothing",
    roles: ADMINS,
    body: z.strictObject({ source, as, path: z.string().min(1).optional().describe("Only the agent in this file.") }),
    response: previewed,
    handle(call) {
      const { source, as, path } = call.body;
      const choice = { as, agents: path ? [path] : undefined };
      return withFiles(call, async (project) => shown(await planOf(call, project, source, choice)));
    },
  }),
  route({
    method: "post",
    path: "/catalog/add",
    operation: "addAgents",
    summary: "Add or update agents as they were previewed. 409 if the source or their files have changed since",
    roles: ADMINS,
    body: z.strictObject({
      source,
      as,
      agents: z
        .array(z.strictObject({ path: z.string(), digest: z.string() }))
        .min(1)
        .max(2000)
        .describe("From the preview."),
      allow_wider: z.boolean().optional().describe("Agrees to updates that widen access."),
      overwrite: z.boolean().optional().describe("Agrees to updates that replace local edits."),
    }),
    response: previewed,
    handle: (call) =>
      withFiles(call, async (project) => {
        const { worker, body } = call;
        const plan = await planOf(call, project, body.source, {
          as: body.as,
          agents: body.agents.map(({ path }) => path),
        });
        const seen = new Set(body.agents.map(({ digest }) => digest));
        if (!plan.steps.every(({ preview }) => seen.has(preview.digest))) {
          throw new DeptError(
            "conflict",
            "The source or the project has changed since the preview.",
            "Preview it again.",
          );
        }
        const { applySteps } = await import("../../authoring/importing/apply.ts");
        await applySteps(project, worker, plan.steps, { allowWider: body.allow_wider, overwrite: body.overwrite });
        await worker.refresh();
        return shown(plan);
      }),
  }),
  route({
    method: "get",
    path: "/agents/{name}/source",
    operation: "getAgentSource",
    summary: "Say where an agent was added from. `pin` is null for one that was written here",
    roles: READERS,
    response: z.looseObject({ pin: z.looseObject({ source: z.string(), sha256: z.string() }).nullable() }),
    async handle({ worker: { project }, param }) {
      const { readLock } = await import("../../authoring/importing/lock.ts");
      const listing = project.catalog.files.get(param("name"));
      return { pin: (listing && readLock(project.host.dir, listing)) ?? null };
    },
  }),
];
