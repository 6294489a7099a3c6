import { existsSync } from "node:fs";
import { join } from "node:path";
import { DeptError } from "../../base/errors.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { type Consent, listChanges, refuseUnagreed } from "./consent.ts";
import { forgetAgents } from "./forget.ts";
import { hashFolder, listChangedFiles } from "./lock.ts";
import type { ImportStep } from "./plan.ts";
import { prepareSettings } from "./settings-file.ts";
import { replaceEntries } from "./write.ts";

/** Writes all of the steps or none. `worker` is absent while the project has no store. */
export async function applySteps(
  project: Project,
  worker: Worker | undefined,
  steps: ImportStep[],
  consent: Consent,
): Promise<void> {
  const { dir } = project.host;
  const changes = listChanges(steps);
  if (changes.length === 0) return;
  refuseUnagreed(steps, consent);
  const refuseChanged = (): void => {
    for (const { preview, onDisk } of changes) {
      const folder = join(dir, "agents", preview.slug);
      const now = existsSync(folder) ? hashFolder(folder) : undefined;
      if (now && onDisk ? listChangedFiles(onDisk, now).length === 0 : now === onDisk) continue;
      throw new DeptError("conflict", `agents/${preview.slug} has changed meanwhile.`, "Nothing was added. Try again.");
    }
  };
  refuseChanged();
  const servers = new Map(
    changes.flatMap(({ preview: { slug, server } }) => (server ? [[slug, server] as const] : [])),
  );
  const withSettings = await prepareSettings(project.catalog, dir, servers);
  // An earlier agent of this name may have been deleted by hand.
  const added = changes.flatMap(({ preview }) => (preview.change === "new" ? preview.slug : []));
  await forgetAgents(project.host, worker, added);
  refuseChanged();
  withSettings(() => replaceEntries(dir, new Map(changes.map(({ preview, files }) => [preview.slug, files]))));
}
