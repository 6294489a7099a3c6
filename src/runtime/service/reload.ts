import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import { SCRIPTED } from "../../definitions/providers.ts";
import { Project, type ProjectOptions } from "../project.ts";
import { SECRETS_FOLDER } from "../stored-secrets.ts";
import type { Worker } from "../worker.ts";

const FOLDERS = ["agents", "departments", SCRIPTED, SECRETS_FOLDER];

/** Files are looked at and not watched, because mounted volumes and swapped links raise no events. */
async function stampOf(path: string, depth: number): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return `${path} ${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`;
  const entries = depth > 0 ? await readdir(path).catch(() => []) : [];
  return (await Promise.all(entries.map((entry) => stampOf(join(path, entry), depth - 1)))).join();
}

export async function stampOfProject(dir: string): Promise<string> {
  const settings = (await readdir(dir).catch(() => [])).filter((entry) => /^(dept\.\w+|\.env)$/i.test(entry));
  const stamps = [
    ...settings.map((file) => stampOf(join(dir, file), 0)),
    ...FOLDERS.map((f) => stampOf(join(dir, f), 2)),
  ];
  return (await Promise.all(stamps)).join();
}

const reloads = new WeakMap<Worker, Promise<unknown>>();

/** Reloads take turns, so that an older reading never replaces a newer one. */
export function reload(worker: Worker, options: ProjectOptions): Promise<void> {
  const reloading = (reloads.get(worker) ?? Promise.resolve()).then(async () => {
    const project = await Project.load(options);
    refuseBadSettings(project.catalog);
    worker.replaceProject(project);
  });
  reloads.set(
    worker,
    reloading.catch(() => {}),
  );
  return reloading;
}

/**
 * Gives a function that reads the files again once they have changed and then stood still, and says whether it did.
 * It throws for bad settings, and the earlier ones stay in force.
 */
export function reloader(
  worker: Worker,
  options: ProjectOptions & { dir: string },
  stamp: string,
): () => Promise<boolean> {
  let loaded = stamp;
  let seen = stamp;
  return async () => {
    const before = seen;
    seen = await stampOfProject(options.dir);
    if (seen === loaded || seen !== before) return false;
    loaded = seen;
    await reload(worker, options);
    return true;
  };
}
