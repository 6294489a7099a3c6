import type { Edit } from "../../authoring/drafts.ts";
import type { Choice } from "../../authoring/importing/choose.ts";
import { type Consent, previewPlan } from "../../authoring/importing/consent.ts";
import type { OpenSource } from "../../authoring/importing/open-source.ts";
import type { ImportStep } from "../../authoring/importing/plan.ts";
import { identifyProject } from "../../authoring/project-id.ts";
import { type Found, searchCatalog } from "../../authoring/search.ts";
import { DeptError, type Problem } from "../../base/errors.ts";
import type { FileKind } from "../../definitions/parse/discover.ts";
import { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { ADMINS, EVERY_ROLE, READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

export type FullCatalog = Found & { problems: Problem[] };
type CallerEntry = Pick<Found["agents"][number], "slug" | "name" | "description">;
type CallerCatalog = { agents: CallerEntry[]; departments: CallerEntry[]; problems: never[] };

export interface SourceRequest extends Choice {
  source: string;
  /** The contents of an uploaded file, whose name is `source`. */
  text?: string;
  /** Of this machine's files, only the project's may be read. */
  isConfined: boolean;
  signal: AbortSignal;
}

type SourceWork<T> = (opened: OpenSource, project: Project) => Promise<T>;

const loadPlan = () => import("../../authoring/importing/plan.ts");
const loadRemoving = () => import("../../authoring/removing/remove.ts");
const loadDrafts = () => import("../../authoring/drafts.ts");

/** Works on the files as they are now, which may be newer than those that the worker has loaded. */
async function withSource<T>(worker: Worker, request: SourceRequest, work: SourceWork<T>): Promise<T> {
  const { source, text: upload, isConfined, signal } = request;
  const { openSource } = await import("../../authoring/importing/open-source.ts");
  const project = await Project.load({ dir: (await loadDrafts()).getDir(worker), env: worker.project.catalog.env });
  try {
    const opened = await openSource(project, source, { base: project.host.dir, upload, isConfined, signal });
    return await work(opened, project);
  } finally {
    await project.close();
  }
}

async function refuseReservedSteps({ catalog }: Project, steps: ImportStep[]): Promise<void> {
  const { refuseReservedChanges } = await import("../../authoring/reserved.ts");
  const changed = steps.flatMap(({ preview }) => (preview.change === "none" ? [] : preview));
  const drafts = changed.map(({ slug, file, text }) => ({
    kind: "agent" as const,
    slug,
    file,
    text,
    replaces: catalog.files.get(slug)?.file,
  }));
  await refuseReservedChanges(
    catalog,
    drafts,
    changed.some(({ server }) => server),
  );
}

export function bindCatalog(scope: Scope) {
  const { worker, starters = [] } = scope;
  return {
    /** Throws unless the team can be called now. */
    admit: allow(scope, EVERY_ROLE, (team: string) => scope.admit(team)),

    /** One who can call only some teams is told their names and descriptions, and nothing else. */
    list: allow(scope, EVERY_ROLE, async (): Promise<FullCatalog | CallerCatalog> => {
      const { names } = await scope.narrow({});
      const { catalog } = worker.project;
      const found = searchCatalog(catalog, "");
      if (!names) return { ...found, problems: catalog.problems };
      const pick = (entries: CallerEntry[]): CallerEntry[] =>
        entries.flatMap(({ slug, name, description }) => (names.includes(slug) ? [{ slug, name, description }] : []));
      return { agents: pick(found.agents), departments: pick(found.departments), problems: [] };
    }),

    /** The names of the teams that can be called now. */
    listCallable: allow(scope, EVERY_ROLE, async () => {
      return (await scope.narrow({})).names ?? [...worker.project.catalog.files.keys()];
    }),

    search: allow(scope, READERS, async (query: string) => searchCatalog(worker.project.catalog, query)),

    /** One definition as it is on disk, with its problems and its pre-flight report. */
    read: allow(scope, READERS, async (kind: FileKind, name: string) =>
      (await loadDrafts()).examineSaved(worker, kind, name),
    ),

    /** Checks a definition as if it were saved, and changes nothing. */
    check: allow(scope, ADMINS, async (kind: FileKind, name: string, edit: Edit) =>
      (await loadDrafts()).examineDraft(worker, kind, name, edit, starters),
    ),

    /** `version` is that of the file that the edit started from. */
    save: allow(scope, ADMINS, async (kind: FileKind, name: string, edit: Edit, version: string | null) => {
      const saved = await (await loadDrafts()).saveDraft(worker, kind, name, edit, version, starters);
      await worker.refresh();
      return saved;
    }),

    /** What a removal would break, stop and take along. It changes nothing. */
    listUses: allow(scope, ADMINS, async (kind: FileKind, name: string) =>
      (await loadRemoving()).previewRemoval(worker, kind, name),
    ),

    /** `version` is that of the file as it was seen. */
    remove: allow(scope, ADMINS, async (kind: FileKind, name: string, version: string) =>
      (await loadRemoving()).removeDefinition(worker, kind, name, version),
    ),

    /** Undoes the last removal of this name. */
    restore: allow(scope, ADMINS, async (kind: FileKind, name: string) =>
      (await loadRemoving()).restoreDefinition(worker, kind, name, starters),
    ),

    listRemoved: allow(scope, ADMINS, async () => (await loadRemoving()).listRestorable(worker)),

    /** Tells this project from another that was served at the same address. */
    identify: allow(scope, READERS, async () => identifyProject(worker.project)),

    /** Where an agent was added from, or null for one that was written here. */
    readSource: allow(scope, READERS, async (name: string) => {
      const { readLock } = await import("../../authoring/importing/lock.ts");
      const listing = worker.project.catalog.files.get(name);
      return (listing && readLock(worker.project.host.dir, listing)) ?? null;
    }),

    /** For an API's description with no `only`, it gives the operations to choose from, and no agent. */
    preview: allow(scope, ADMINS, (request: SourceRequest) =>
      withSource(worker, request, async (opened, project) => {
        const { listOperations } = await import("../../authoring/importing/choose.ts");
        const api = request.only ? undefined : listOperations(project, opened, request.as);
        const { source, commit } = opened;
        const plan = api
          ? { source, commit, steps: [], skipped: [], notes: [] }
          : await (await loadPlan()).planAdding(project, opened, { ...request, showsTaken: !opened.api });
        return { ...previewPlan(plan), api };
      }),
    ),

    /** `digests` are those of the preview, so that nothing is added that the person has not seen. */
    add: allow(scope, ADMINS, (request: SourceRequest, digests: string[], consent: Consent) =>
      withSource(worker, request, async (opened, project) => {
        const plan = await (await loadPlan()).planAdding(project, opened, request);
        const seen = new Set(digests);
        if (!plan.steps.every(({ preview }) => seen.has(preview.digest))) {
          const cause = "The source or the project has changed since the preview.";
          throw new DeptError("conflict", cause, "Preview it again.");
        }
        await refuseReservedSteps(project, plan.steps);
        await (await import("../../authoring/importing/apply.ts")).applySteps(project, worker, plan.steps, consent);
        await worker.refresh();
        return previewPlan(plan);
      }),
    ),
  };
}
