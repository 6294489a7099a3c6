import { DeptError } from "../../base/errors.ts";
import { withScratchFolder } from "../../base/scratch.ts";
import type { Catalog } from "../../definitions/catalog.ts";
import type { Pin } from "../../definitions/compile/pin.ts";
import type { Test } from "../../definitions/schemas/test.ts";
import type { ScriptedDecision } from "../../definitions/schemas/trial.ts";
import type { Choice } from "../../engine/decide.ts";
import { decide } from "../../engine/decide.ts";
import { saveFile, type Upload } from "../../engine/files.ts";
import type { Run } from "../../engine/handle.ts";
import { Project } from "../../engine/project.ts";
import { startRun } from "../../engine/start.ts";
import { Worker } from "../../engine/worker.ts";
import type { Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { Kit } from "../../kits/kit.ts";
import type { Model } from "../../models/model.ts";
import type { Decider } from "../../policy/deciders.ts";
import { matchesPartially } from "../../policy/trial.ts";
import { IN_MEMORY, openStore } from "../../store/open.ts";
import type { Miss } from "./expectations.ts";

export interface OfflineRun {
  name: string;
  test: Test;
  /** It stands in for every model. */
  model: Model;
  files?: Upload[];
  /** In place of what the files say now. */
  pin?: Pin;
}

/** The same in every run of a test, so that a reply can name it. */
export const getAttachmentId = (index: number): string => `file_${String(index + 1).padStart(20, "0")}`;

async function keepAttachment(worker: Worker, upload: Upload, index: number): Promise<string> {
  const id = getAttachmentId(index);
  await worker.store.saveFile({ ...(await saveFile(worker, upload, undefined)), id, owner: null }, upload.data);
  return id;
}

/** The decision that a test's entry gives, if the entry is about this pending. */
function matchDecision(pending: Pending, scripted: ScriptedDecision): Choice | undefined {
  const { approve, deny, answer, resolve, as = "done", reason: text, member = pending.member, when = {} } = scripted;
  const { kind, tool } = pending;
  if (member !== pending.member || !matchesPartially(pending.arguments, when)) return undefined;
  if (kind === "outcome_unknown") return resolve === tool ? { verdict: as, text } : undefined;
  if (deny === tool) return { verdict: "denied", text };
  if (kind === "question") return answer === undefined ? undefined : { verdict: "answered", text: answer };
  return approve === tool ? { verdict: "approved" } : undefined;
}

/** Gives the run as the decision left it, or else why the decision was refused. */
function makeDecision(
  worker: Worker,
  { id }: Pending,
  choice: Choice,
  scripted: ScriptedDecision,
): Promise<Run | string> {
  const { by, arguments: changed } = scripted;
  const decider: Decider =
    by === undefined ? { name: "a script", standing: "operator" } : { name: by, standing: "person" };
  return decide(worker, id, { ...choice, arguments: changed, via: "test" }, decider).catch((error) => {
    if (error instanceof DeptError && ["forbidden", "usage"].includes(error.code)) return error.summary;
    throw error;
  });
}

/**
 * Drives the run until it ends, or waits for something that the test does not decide. Takes what it uses out of `unasked`,
 * and gives the decisions that were refused, or were not, against the test's word.
 */
async function playDecisions(worker: Worker, run: Run, unasked: ScriptedDecision[]): Promise<Miss[]> {
  for (const pending of (await run.result()).pending) {
    for (const [index, scripted] of unasked.entries()) {
      const choice = matchDecision(pending, scripted);
      if (!choice) continue;
      unasked.splice(index, 1);
      const made = await makeDecision(worker, pending, choice, scripted);
      const isRefused = typeof made === "string";
      const miss = { check: "decisions", expected: scripted, actual: isRefused ? made : "it was accepted" };
      // One at a time, since a decision can make the others void.
      const later = await playDecisions(worker, isRefused ? run : made, unasked);
      return isRefused === (scripted.refused ?? false) ? later : [miss, ...later];
    }
  }
  return [];
}

/**
 * Runs a test on the real engine, with no key, no network, and a store and workspaces that are thrown away.
 * Returns the run's state, the test's decisions that nobody was asked for, and those that did not go as it says.
 */
export function runOffline(catalog: Catalog<Kit>, { name, test, model, files = [], pin }: OfflineRun) {
  return withScratchFolder("dept-test-", async (scratch) => {
    const project = Project.offline(catalog, model, scratch);
    const worker = new Worker(project, await openStore(scratch, IN_MEMORY));
    try {
      const ids = await Promise.all(files.map((upload, index) => keepAttachment(worker, upload, index)));
      const options = { vars: test.vars, limits: test.limits, files: ids, model: test.model };
      const run = await startRun(worker, name, test.input, options, {
        listed: await (pin ? project.loadPin(pin) : project.loadTeam(name, test.peers)),
        lineage: { outside: test.outside },
        startedBy: test.started_by,
        runId: test.recording?.run_id ?? "run_test",
        now: test.now === undefined ? undefined : Date.parse(test.now),
        trial: {
          of: "test",
          reach: "nothing",
          stubs: test.tools,
          memories: test.memories,
          rail_blocks: test.rail_blocks,
        },
      });
      const unasked = [...(test.decisions ?? [])];
      const misjudged = await playDecisions(worker, run, unasked);
      return { state: fold(await worker.store.read(run.id)), unasked, misjudged };
    } finally {
      await worker.close();
    }
  });
}
