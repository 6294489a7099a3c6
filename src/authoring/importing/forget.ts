import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../definitions/parse/discover.ts";
import { type ForgottenAccess, removeAccess } from "../../engine/listings.ts";
import { forgetSecrets } from "../../engine/stored-secrets.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Host } from "../../policy/host.ts";

export interface Forgotten extends ForgottenAccess {
  secrets: number;
  memories: number;
  /** Moved to .dept/removed. */
  workspaces: number;
}

const listEntries = (folder: string): string[] => (isFolder(folder) ? readdirSync(folder) : []);

/** They are moved and not deleted, since they may hold the only copy of some work. `openWorkspace` gives their names. */
function setWorkspacesAside({ stateDir }: Host, slugs: Set<string>): number {
  const root = join(stateDir, "workspaces");
  const time = Date.now();
  let count = 0;
  for (const context of listEntries(root)) {
    for (const place of listEntries(join(root, context))) {
      const slug = place.normalize().replace(/-[0-9a-f]{8}$/, "");
      if (!slugs.has(slug)) continue;
      const aside = join(stateDir, "removed", `${slug}-${time}`, context);
      mkdirSync(aside, { recursive: true, mode: 0o700 });
      renameSync(join(root, context, place), join(aside, place));
      count += 1;
    }
  }
  return count;
}

/** Takes away all that later agents of these names would otherwise inherit. `worker` is absent with no store. */
export async function forgetAgents(host: Host, worker: Worker | undefined, slugs: string[]): Promise<Forgotten> {
  const gone = { exposure: false, grants: 0, secrets: 0, memories: 0, workspaces: 0 };
  for (const slug of slugs) {
    const access = worker && (await removeAccess(worker.store.access, slug));
    gone.exposure ||= access?.exposure ?? false;
    gone.grants += access?.grants ?? 0;
    gone.secrets += await forgetSecrets(host.dir, worker?.store.secrets, slug);
    gone.secrets += (await worker?.store.signIns.remove(slug)) ?? 0;
    if (worker && (await worker.store.memories.list({ agent: slug }, 1)).length > 0) {
      gone.memories += await worker.store.memories.erase({ agent: slug });
    }
    await worker?.store.workspaces.remove(slug);
  }
  return { ...gone, workspaces: setWorkspacesAside(host, new Set(slugs)) };
}
