import { listKeys } from "../../authoring/keys/listing.ts";
import { groupBy } from "../../base/lists.ts";
import { isToolsOnly } from "../../definitions/compile/wiring.ts";
import { defaultModel } from "../../definitions/providers/providers.ts";
import type { Project } from "../../engine/project.ts";
import { readStatus } from "../../engine/sign-in.ts";
import type { Worker } from "../../engine/worker.ts";

/** Whether some agent could work: it has a model with its key, or needs none. */
export function hasUsableModel({ catalog, models }: Project): boolean {
  const byDefault = defaultModel(catalog.project.value, catalog.env);
  const isUsable = (model?: string): boolean => model !== undefined && !models.missingKey(model);
  const agents = [...catalog.agents.values()].map(({ value }) => value);
  return (
    isUsable(byDefault) ||
    agents.some((one) => one.remote || one.coding_agent || isToolsOnly(one) || isUsable(one.model))
  );
}

export function listMissingKeys(project: Project) {
  return listKeys(project).flatMap(({ status: { name, source, used_by, locked } }) =>
    source === null && used_by.length > 0 ? { name, used_by: used_by.map((user) => user.name), locked } : [],
  );
}

export async function listNeededSignIns(worker: Worker) {
  const slots = worker.project.slots.filter(({ oauth }) => oauth);
  const all = await Promise.all(slots.map((slot) => readStatus(worker, slot)));
  return all.flatMap(({ agent, slot, status, note }) => (status === "needs_sign_in" ? { agent, slot, note } : []));
}

/** Each with its first error, and with what it defines if that is known. */
export function listBrokenFiles({ catalog }: Project) {
  const owners = new Map<string, { kind: "agent" | "department" | "trigger"; name: string }>([
    ...[...catalog.files.values()].map(({ file, kind, slug }) => [file, { kind, name: slug }] as const),
    ...[...catalog.triggerFiles].map(([name, file]) => [file, { kind: "trigger", name }] as const),
  ]);
  const errors = catalog.problems.filter(({ severity }) => severity === "error");
  return [...groupBy(errors, ({ file }) => file)].map(([file, all]) => {
    const [{ line, message, remedy }] = all;
    return { file, ...owners.get(file), count: all.length, line, message, remedy };
  });
}
