import { withScratchFolder } from "../../base/scratch.ts";
import type { Catalog } from "../../definitions/catalog.ts";
import type { Pin } from "../../definitions/compile/pin.ts";
import type { Test } from "../../definitions/schemas/test.ts";
import type { ScriptedDecision } from "../../definitions/schemas/trial.ts";
import { decide } from "../../engine/decide.ts";
import { saveFile, type Upload } from "../../engine/files.ts";
import type { Run } from "../../engine/handle.ts";
import { Project } from "../../engine/project.ts";
import { startRun } from "../../engine/start.ts";
import { Worker } from "../../engine/worker.ts";
import type { Decision, Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { RunState } from "../../journal/state.ts";
import type { Kit } from "../../kits/kit.ts";
import type { Model } from "../../models/model.ts";
import { matchesPartially } from "../../policy/trial.ts";
import { IN_MEMORY, openStore } from "../../store/open.ts";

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
function matchDecision(pending: Pending, scripted: ScriptedDecision): Decision | undefined {
  const { approve, deny, answer, resolve, as = "done", reason: text, member = pending.member, when = {} } = scripted;
  const { kind, tool } = pending;
  if (member !== pending.member || !matchesPartially(pending.arguments, when)) return undefined;
  if (kind === "outcome_unknown") return resolve === tool ? { verdict: as, text } : undefined;
  if (deny === tool) return { verdict: "denied", text };
  if (kind === "question") return answer === undefined ? undefined : { verdict: "answered", text: answer };
  return approve === tool ? { verdict: "approved" } : undefined;
}

/** Drives the run until it ends, or waits for something that the test does not decide. Takes what it uses out of `unasked`. */
async function playDecisions(worker: Worker, run: Run, unasked: ScriptedDecision[]): Promise<RunState> {
  for (const pending of (await run.result()).pending) {
    for (const [index, scripted] of unasked.entries()) {
      const decision = matchDecision(pending, scripted);
      if (!decision) continue;
      unasked.splice(index, 1);
      // One at a time, since a decision can make the others void.
      return playDecisions(
        worker,
        await decide(worker, pending.id, { ...decision, via: "test" }, { name: "a script", standing: "operator" }),
        unasked,
      );
    }
  }
  return fold(await worker.store.read(run.id));
}

/**
 * Runs a test on the real engine, with no key, no network, and a store and workspaces that are thrown away.
 * Returns the run's state, and the test's decisions that nobody was asked for.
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
      return { state: await playDecisions(worker, run, unasked), unasked };
    } finally {
      await worker.close();
    }
  });
}
