// A removal moves only files. The name's callers, keys and memories stay in the store, unreachable, so that restoring
// loses nothing. They are erased when another team is given the name.

import { DeptError } from "../../base/errors.ts";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import type { FileKind } from "../../definitions/parse/discover.ts";
import type { Worker } from "../../engine/worker.ts";
import { type DefinitionFile, findDefinition, readDefinition, refuseIfChanged } from "../definition-file.ts";
import { describeRefusal, getDir, refuseReserved } from "../drafts.ts";
import { findAgentFolder } from "../importing/lock.ts";
import { refuseReservedRemoval } from "../reserved.ts";
import { findUses } from "./find-uses.ts";
import { listTrash, moveToTrash, takeFromTrash } from "./trash.ts";
import type { Use } from "./use.ts";

async function refuseRemoval({ project: { catalog } }: Worker, onDisk: DefinitionFile): Promise<void> {
  refuseBadSettings(catalog);
  if (onDisk.kind !== "trigger") refuseReservedRemoval(catalog, onDisk);
}

function describeUse({ kind, name }: Use): string {
  if (kind === "setting") return `${name} in dept.yaml`;
  return kind === "peer" ? `the agent ${name}, which has a grant` : `the ${kind} ${name}`;
}

export async function previewRemoval(worker: Worker, kind: FileKind, slug: string) {
  await worker.refresh();
  const onDisk = await findDefinition(getDir(worker), kind, slug);
  return {
    version: onDisk.version as string,
    uses: await findUses(worker, getDir(worker), onDisk),
    refusal: await describeRefusal(refuseRemoval(worker, onDisk)),
  };
}

export async function removeDefinition(worker: Worker, kind: FileKind, slug: string, version: string) {
  await worker.refresh();
  const dir = getDir(worker);
  const onDisk = await findDefinition(dir, kind, slug);
  const { file } = onDisk;
  await refuseRemoval(worker, onDisk);
  const uses = await findUses(worker, dir, onDisk);
  const blocking = uses.filter(({ effect }) => effect === "blocks").map(describeUse);
  if (blocking.length > 0) {
    const remedy = "Nothing was removed. Change those first, and let its runs end or cancel them.";
    throw new DeptError("conflict", `${slug} is used by ${blocking.join(", ")}.`, remedy);
  }
  const own = (kind === "agent" && findAgentFolder({ kind, slug, file })) || file;
  const paths = [own, ...uses.flatMap(({ effect, name }) => (effect === "goes" ? name : []))];
  refuseIfChanged(dir, { file, version });
  moveToTrash(worker.project.host, { kind, slug, file, text: onDisk.text, paths });
  await worker.refresh();
  return { name: slug, files: paths };
}

export async function restoreDefinition(worker: Worker, kind: FileKind, slug: string, editors: string[]) {
  await worker.refresh();
  const { host } = worker.project;
  const trashed = listTrash(host).find((one) => one.kind === kind && one.slug === slug);
  if (!trashed) throw new DeptError("not_found", `No ${kind} "${slug}" has been removed.`, "See GET /removed.");
  const now = await readDefinition(getDir(worker), kind, slug);
  if (now.version) throw new DeptError("conflict", `There is a new ${now.file}.`, "Remove that first.");
  await refuseReserved(worker, { kind, slug, file: trashed.file, text: trashed.text, version: null }, editors);
  takeFromTrash(host, trashed);
  await worker.refresh();
  return { name: slug, files: trashed.paths };
}

/** The last removal of each name that is still free. */
export async function listRestorable(worker: Worker) {
  await worker.refresh();
  const { host, catalog } = worker.project;
  const all = listTrash(host);
  return all
    .filter((one) => all.find(({ kind, slug }) => kind === one.kind && slug === one.slug) === one)
    .filter(({ kind, slug }) => !(kind === "trigger" ? catalog.triggerFiles : catalog.files).has(slug))
    .map(({ kind, slug, at }) => ({ kind, name: slug, at }));
}
