import type { Writable } from "node:stream";
import { findSlot, listSlots, removeSecret, setSecret } from "../authoring/agent-secrets.ts";
import type { Choice } from "../authoring/importing/choose.ts";
import type { Consent } from "../authoring/importing/consent.ts";
import type { OpenSource } from "../authoring/importing/open-source.ts";
import type { ImportPlan } from "../authoring/importing/plan.ts";
import type { Removal } from "../authoring/importing/remove.ts";
import { searchCatalog } from "../authoring/search.ts";
import { DeptError } from "../base/errors.ts";
import { refuseBadSettings } from "../definitions/catalog.ts";
import type { OwnedSlot } from "../definitions/compile/slots.ts";
import { loadCatalog } from "../definitions/load.ts";
import type { Env } from "../definitions/providers/providers.ts";
import { describeReuse } from "../engine/listings.ts";
import { describeMissingKeys, preflight, refuseAll } from "../engine/preflight.ts";
import { Project } from "../engine/project.ts";
import type { RunOptions } from "../engine/start.ts";
import type { Worker } from "../engine/worker.ts";
import { KITS } from "../kits/index.ts";
import type { TestResult } from "../quality/testing/run-test.ts";
import type { PruneOptions } from "./upkeep/prune.ts";

export { listEvaluations, readCases, readEvaluation } from "../quality/evaluation/read.ts";

export type Folder = Awaited<ReturnType<typeof openFolder>>;

const loadRemoval = () => import("../authoring/importing/remove.ts");
const loadExport = () => import("./upkeep/export.ts");

/** The files can be checked where their store cannot be reached, as in CI. */
const ignoreStoreFailure = (error: unknown) =>
  error instanceof DeptError && error.code === "store" ? [] : Promise.reject(error);

/**
 * What only the operator does, with the project's folder itself. Opening it makes no store and accepts files with
 * errors, and each operation is loaded when it is first used.
 */
export async function openFolder(dir: string, warn: (text: string) => void, env?: Env) {
  const project = await Project.load({ dir, env });

  /** `work` gets no worker while the project has no store. */
  async function withStore<T>(work: (worker: Worker | undefined) => Promise<T>): Promise<T> {
    const worker = await (await import("../engine/open.ts")).openExisting(project);
    if (worker) worker.onNameReused = (name) => warn(describeReuse(name));
    return work(worker).finally(() => worker?.store.close());
  }

  async function listSignIns(hasStore?: boolean) {
    const slots = project.slots.filter(({ oauth }) => oauth);
    if (slots.length === 0) return [];
    const { readStatus } = await import("../engine/sign-in.ts");
    const read = (worker?: Worker) => Promise.all(slots.map((slot) => readStatus(worker, slot)));
    return hasStore ? withStore(read) : read();
  }

  /** Gives the project its stored secrets, and says whether it has a store. */
  async function readSecrets(): Promise<boolean> {
    const { hasStore, secrets } = await (await import("../engine/open.ts")).peekAtProject(project);
    project.addSecrets(secrets);
    return hasStore;
  }

  /** For what is useful with no store too. `failure` says why it cannot be read. */
  async function tryStore(isNeeded: boolean): Promise<{ hasStore?: boolean; failure?: DeptError }> {
    try {
      return { hasStore: isNeeded && (await readSecrets()) };
    } catch (failure) {
      if (failure instanceof DeptError) return { failure };
      throw failure;
    }
  }

  const { mayUseStoredKeys } = project;
  return {
    catalog: project.catalog,
    async search(query: string) {
      const { failure } = await tryStore(mayUseStoredKeys);
      if (failure) warn(`${failure.summary}\nStored secrets are shown as not set.`);
      return searchCatalog(project.catalog, query);
    },

    /** An agent's peers come from its grants, which are in the store. */
    async check(name?: string) {
      const { checkProject } = await import("../authoring/check.ts");
      const isAgent = name !== undefined && project.catalog.agents.has(name);
      const { hasStore, failure } = await tryStore(isAgent || mayUseStoredKeys);
      const peers = isAgent && hasStore ? await withStore(async (worker) => worker?.findPeers(name)) : undefined;
      const signIns = failure ? [] : await listSignIns(hasStore).catch(ignoreStoreFailure);
      return checkProject(project, name, peers, { isThorough: true, signIns, storeFailure: failure });
    },

    /** Throws what a run would lack, before its request is known. A context may bring its own vars. */
    async requireRunnable(name: string, options: RunOptions) {
      if (mayUseStoredKeys || options.model) await readSecrets();
      const { team, vars } = await project.loadTeam(name);
      const { errors, missingKeys, missingFunctions } = await preflight(project, team, { model: options.model });
      const missing = options.context ? [] : vars.filter((needed) => !options.vars?.[needed]);
      const flags = missing.map((needed) => `The run needs a value for ${needed}.\nPass --var ${needed}=<value>.`);
      refuseAll([...errors, ...missingFunctions, ...describeMissingKeys(missingKeys), ...flags]);
    },

    /** `text` is what was piped in. */
    async openSource(source: string, text?: string) {
      const { openSource } = await import("../authoring/importing/open-source.ts");
      return openSource(project, source, { base: ".", isOperator: true, text, signal: new AbortController().signal });
    },
    listOperations: async (source: OpenSource, as?: string) =>
      (await import("../authoring/importing/choose.ts")).listOperations(project, source, as),
    planAdding: async (source: OpenSource, choice: Choice) =>
      (await import("../authoring/importing/plan.ts")).planAdding(project, source, choice),
    async add({ steps }: ImportPlan, consent: Consent) {
      const { applySteps } = await import("../authoring/importing/apply.ts");
      return withStore((worker) => applySteps(project, worker, steps, consent));
    },
    planRemoval: async (slug: string) => (await loadRemoval()).planRemoval(project, slug),
    remove: (removal: Removal) =>
      withStore(async (worker) => (await loadRemoval()).removeAgent(project, worker, removal)),

    listSlots: async () => listSlots(project, await listSignIns(project.slots.length > 0 && (await readSecrets()))),
    findSlot: (agent: string, ref: string) => findSlot(project, agent, ref),
    async setSecret(slot: OwnedSlot, value: string) {
      const warning = await setSecret(project, slot, value);
      if (warning) warn(warning);
    },
    async removeSecret(agent: string, ref: string) {
      refuseBadSettings(project.catalog);
      await withStore((worker) => removeSecret(project, worker?.store, agent, ref));
    },

    exportToFile: async (path: string, isMove: boolean) => (await loadExport()).exportToFile(project, path, isMove),
    exportToStream: async (stream: Writable) => (await loadExport()).exportToStream(project, stream),
    import: async (path: string, restore?: boolean) =>
      (await import("./upkeep/import.ts")).importProject(project, path, restore),
    prune: async (options: PruneOptions) => (await import("./upkeep/prune.ts")).pruneProject(project, options),

    close: () => project.close(),
  };
}

/** Runs the tests whose file, team and name hold all the words. It reads no stored secret. */
export async function* runTests(dir: string, words: string[]): AsyncIterable<TestResult> {
  const { loadTests } = await import("../quality/testing/test-files.ts");
  const { runTest } = await import("../quality/testing/run-test.ts");
  const catalog = await loadCatalog({ dir, kits: KITS });
  refuseBadSettings(catalog);
  for (const test of await loadTests(catalog, words)) yield await runTest(catalog, test);
}
