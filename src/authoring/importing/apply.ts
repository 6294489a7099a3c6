import { existsSync } from "node:fs";
import { join } from "node:path";
import { DeptError } from "../../base/errors.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { forgetAgents } from "./forget.ts";
import { differences, hashesOnDisk } from "./lock.ts";
import type { ImportStep, Preview } from "./plan.ts";
import { replaceEntries } from "./write.ts";

/** What a person has agreed to, beyond adding. */
export interface Consent {
  allowWider?: boolean;
  overwrite?: boolean;
}

export const listChanges = (steps: ImportStep[]): ImportStep[] =>
  steps.filter(({ preview }) => preview.change !== "none");

/** The slugs of the updates that need each kind of consent. */
export function listNeededConsent(steps: ImportStep[]): Record<keyof Consent, string[]> {
  const slugs = (key: keyof Pick<Preview, "widens" | "edited">): string[] =>
    listChanges(steps).flatMap(({ preview }) => (preview[key].length > 0 ? preview.slug : []));
  return { allowWider: slugs("widens"), overwrite: slugs("edited") };
}

export function refuseUnagreed(steps: ImportStep[], consent: Consent): void {
  const { allowWider, overwrite } = listNeededConsent(steps);
  if (allowWider.length > 0 && !consent.allowWider) {
    const cause = `The update gives ${allowWider.join(", ")} more access, so nothing was changed.`;
    throw new DeptError("conflict", cause, "Read what it gains, and agree with --allow-wider.");
  }
  if (overwrite.length > 0 && !consent.overwrite) {
    const cause = `The update would replace your edits to ${overwrite.join(", ")}, so nothing was changed.`;
    throw new DeptError("conflict", cause, "Give them up with --overwrite, or add it under another name with --as.");
  }
}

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
      const now = existsSync(folder) ? hashesOnDisk(folder) : undefined;
      if (now && onDisk ? differences(onDisk, now).length === 0 : now === onDisk) continue;
      throw new DeptError("conflict", `agents/${preview.slug} has changed meanwhile.`, "Nothing was added. Try again.");
    }
  };
  refuseChanged();
  // An earlier agent of this name may have been deleted by hand.
  const added = changes.flatMap(({ preview }) => (preview.change === "new" ? preview.slug : []));
  await forgetAgents(project.host, worker, added);
  refuseChanged();
  replaceEntries(dir, new Map(changes.map(({ preview, files }) => [preview.slug, files])));
}
