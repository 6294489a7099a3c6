import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { refuseBadSettings } from "../definitions/catalog.ts";
import { findProjectFolder } from "../definitions/load.ts";
import { awaitsFirstTeam } from "../definitions/project-folder.ts";
import { getStoreFile, IN_MEMORY, isPostgres, openStore, peekAtSecrets } from "../store/open.ts";
import { getStoreAddress, Project, type ProjectOptions } from "./project.ts";
import { Reloader } from "./reloader.ts";
import { readUncopiedFiles } from "./secret-files.ts";
import { SecretWatch } from "./secret-watch.ts";
import { loadSecrets } from "./stored-secrets.ts";
import { Worker } from "./worker.ts";

export interface OpenOptions extends ProjectOptions {
  /** A SQLite file, a postgres:// URL or ":memory:". Default: DEPT_STORE, `store` in dept.yaml, .dept/dept.db; memory with no folder. */
  store?: string;
  /** @internal A first team can be made in the web UI, so a folder that awaits one needs a store that lasts. */
  isServed?: boolean;
}

/** Gives the secrets, of which nothing is stored or migrated. `hasStore` is false while the project has none. */
export async function peekAtProject({ catalog }: Project, address = getStoreAddress(catalog)) {
  const rows = await peekAtSecrets(catalog.dir ?? ".", address);
  return { hasStore: rows !== undefined, secrets: [...(rows ?? []), ...readUncopiedFiles(catalog.dir, rows ?? [])] };
}

async function watchSecrets({ project, store }: Worker, address: string | undefined): Promise<SecretWatch> {
  const { catalog } = project;
  if (address !== IN_MEMORY || catalog.dir === undefined) {
    return new SecretWatch(await loadSecrets(catalog.dir, store.secrets), store.secrets.list);
  }
  // No command can reach a store in memory, so its secrets are those on the project's own disk.
  const own = getStoreAddress(catalog);
  const read = async () => (await peekAtProject(project, isPostgres(own) || own === IN_MEMORY ? "" : own)).secrets;
  return new SecretWatch(await read(), read);
}

async function attachStore(project: Project, address: string | undefined, reloader?: Reloader): Promise<Worker> {
  const dir = project.catalog.dir ?? ".";
  if (!isPostgres(address) && address !== IN_MEMORY) project.host.storeFile = getStoreFile(dir, address);
  const worker = new Worker(project, await openStore(dir, address), reloader);
  try {
    const watch = await watchSecrets(worker, address);
    project.addSecrets(watch.rows);
    reloader?.followSecrets(watch);
    await Promise.all([worker.reconcile(), worker.learnTokens()]);
    return worker;
  } catch (error) {
    await worker.close();
    throw error;
  }
}

export async function openWorker(given: OpenOptions): Promise<Worker> {
  // The process may move to another folder later.
  const folder = findProjectFolder(given);
  const options = { ...given, dir: folder && resolve(folder) };
  const reloader = new Reloader(options);
  const project = await Project.load(options);
  const { dir, files } = project.catalog;
  refuseBadSettings(project.catalog);
  // Nothing can run in a folder that is no project, so no store is left behind there.
  const isProject = (at: string): boolean =>
    files.size > 0 || existsSync(join(at, ".dept")) || (options.isServed === true && awaitsFirstTeam(at));
  const hasNoPlace = dir === undefined || !isProject(dir);
  const address = options.store ?? getStoreAddress(project.catalog) ?? (hasNoPlace ? IN_MEMORY : undefined);
  return attachStore(project, address, reloader);
}

/** Gives nothing when the project has no store yet. */
export async function openExisting(project: Project): Promise<Worker | undefined> {
  const dir = project.catalog.dir ?? ".";
  const address = getStoreAddress(project.catalog);
  const isThere = isPostgres(address) || existsSync(getStoreFile(dir, address));
  return isThere ? attachStore(project, address) : undefined;
}
