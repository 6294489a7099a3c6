import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Catalog } from "../../definitions/catalog.ts";
import type { Pin } from "../../definitions/compile/pin.ts";
import type { Test } from "../../definitions/schemas/test.ts";
import type { ScriptedDecision } from "../../definitions/schemas/trial.ts";
import { saveFile, type Upload } from "../../engine/files.ts";
import { Project } from "../../engine/project.ts";
import { startRun } from "../../engine/start.ts";
import { Worker } from "../../engine/worker.ts";
import type { Decision, Pending } from "../../journal/events.ts";
import type { RunState } from "../../journal/state.ts";
import type { Kit } from "../../kits/kit.ts";
import type { Model } from "../../models/model.ts";
import { IN_MEMORY, openStore } from "../../store/open.ts";
import { decisionOn, seeThrough } from "./people.ts";

export interface Rehearsal {
  name: string;
  test: Test;
  /** It stands in for every model. */
  model: Model;
  files?: Upload[];
  /** In place of what the files say now. */
  pin?: Pin;
}

export interface Rehearsed {
  state: RunState;
  /** The decisions that nobody was asked for. */
  unasked: ScriptedDecision[];
}

/** The same in every run of a test, so that a reply can name it. */
export const attachmentId = (index: number): string => `file_${String(index + 1).padStart(20, "0")}`;

async function keepAttachment(worker: Worker, upload: Upload, index: number): Promise<string> {
  const id = attachmentId(index);
  await worker.store.saveFile({ ...(await saveFile(worker, upload, undefined)), id, owner: null }, upload.data);
  return id;
}

/** Runs a test on the real engine, with no key, no network, and a store and workspaces that are thrown away. */
export async function rehearse(
  catalog: Catalog<Kit>,
  { name, test, model, files = [], pin }: Rehearsal,
): Promise<Rehearsed> {
  const scratch = await mkdtemp(join(tmpdir(), "dept-test-"));
  const project = Project.offline(catalog, model, scratch);
  const worker = new Worker(project, await openStore(scratch, IN_MEMORY));
  const unasked = [...(test.decisions ?? [])];
  const choose = (pending: Pending): Decision | undefined => {
    const at = unasked.findIndex((scripted) => decisionOn(pending, scripted));
    return at < 0 ? undefined : decisionOn(pending, unasked.splice(at, 1)[0] as ScriptedDecision);
  };
  try {
    const { input, vars, limits, peers, tools: stubs, rail_blocks, recording } = test;
    const ids = await Promise.all(files.map((upload, index) => keepAttachment(worker, upload, index)));
    const run = await startRun(
      worker,
      name,
      input,
      { vars, limits, files: ids, model: test.model },
      {
        listed: await (pin ? project.loadPin(pin) : project.loadTeam(name, peers)),
        runId: recording?.run_id ?? "run_test",
        now: test.now === undefined ? undefined : Date.parse(test.now),
        trial: { of: "test", reach: "nothing", stubs, rail_blocks },
      },
    );
    return { state: await seeThrough(worker, run, choose), unasked };
  } finally {
    await worker.close();
    await rm(scratch, { recursive: true, force: true });
  }
}
