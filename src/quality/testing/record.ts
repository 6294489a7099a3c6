import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { DeptError, refuse } from "../../base/errors.ts";
import { formatSize } from "../../base/input-limits.ts";
import { isName, NAME_RULE } from "../../base/names.ts";
import type { Catalog } from "../../definitions/catalog.ts";
import { FILES_SUFFIX } from "../../definitions/parse/discover.ts";
import type { Recording, Test, TestFile } from "../../definitions/schemas/test.ts";
import { MAX_TEST_FILE_BYTES, TESTS_FOLDER } from "../../definitions/schemas/test.ts";
import type { Upload } from "../../engine/files.ts";
import { findRun } from "../../engine/handle.ts";
import type { Worker } from "../../engine/worker.ts";
import { getRunTime } from "../../journal/state.ts";
import type { Kit } from "../../kits/kit.ts";
import { type Model, ModelError } from "../../models/model.ts";
import { play } from "../../models/scripted.ts";
import { findMisses } from "./expectations.ts";
import { type OfflineRun, runOffline } from "./offline-run.ts";
import { createReplayModel, type Divergence, findDeparture, formatInstructions, formatNewMessages } from "./replay.ts";
import { toUpload } from "./test-files.ts";
import { collectReplies, type Original, type Replies, readOriginal, writeTest } from "./transcribe.ts";

const HEADER =
  "# Recorded from a real run. It holds no secret, but it does hold that run's request, replies and results.\n";

/** Plays the recorded replies, and writes down the requests that they answer. */
function createRecordingModel(replies: Replies, { instructions, tasks }: Recording): Model {
  const storeInstructions = (member: string, text: string): string => {
    let key = member;
    for (let number = 2; Object.hasOwn(instructions, key) && instructions[key] !== text; number++)
      key = `${member} ${number}`;
    instructions[key] = text;
    return key;
  };
  return {
    scripted: true,
    stream(request, onDelta) {
      const { task, member, turn } = request;
      const reply = replies.get(task)?.[turn];
      if (!reply) throw new ModelError("permanent", "the run holds no reply for this request", false);
      if (!Object.hasOwn(tasks, task))
        tasks[task] = { instructions: storeInstructions(member, formatInstructions(request)), turns: [] };
      tasks[task]?.turns.splice(turn, 1, { sent: formatNewMessages(request), reply });
      return play(reply, request, onDelta);
    },
  };
}

function writeTestFile(dir: string, file: string, text: string, test: Test, files: Upload[]): void {
  if (Buffer.byteLength(text) > MAX_TEST_FILE_BYTES) {
    const summary = `The recording is larger than ${formatSize(MAX_TEST_FILE_BYTES)}.`;
    throw new DeptError("too_large", summary, "Record a shorter run.");
  }
  const attached = files.map(({ data }, index) => [join(dirname(file), test.files?.[index] ?? ""), data] as const);
  for (const [path, content] of [...attached, [file, text] as const]) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/** Fills the recording in, and drops the decisions that only a fork asks for. Returns why it cannot be replayed, if so. */
async function checkReplay(
  catalog: Catalog<Kit>,
  original: Original,
  run: Omit<OfflineRun, "model">,
  recording: Recording,
): Promise<string | undefined> {
  const { test } = run;
  const { fork } = original.state.start;
  if (fork?.brief !== undefined) return `the brief of ${fork.task} was edited, and no file holds that`;
  const model = createRecordingModel(collectReplies(original), recording);
  const { state, unasked } = await runOffline(catalog, { ...run, model });
  const departure = findDeparture(original.state, state);
  if (departure) return departure;
  const [miss] = await findMisses(test.expect ?? {}, state);
  if (miss) return `its ${miss.check} comes out as ${JSON.stringify(miss.actual).slice(0, 300)}`;
  const asked = test.decisions?.filter((decision) => !unasked.includes(decision));
  test.decisions = asked?.length ? asked : undefined;

  const divergences: Divergence[] = [];
  await runOffline(catalog, { ...run, model: createReplayModel(recording, (one) => divergences.push(one)) });
  return divergences[0] && `${divergences[0].check} differs from one replay to the next`;
}

/** Why a replay of this run may go differently, and what to record in its place. */
function suggestRemedy({ state, events }: Original): string {
  const cause = events.findLast((event) => event.type === "run.reopened")?.cause;
  if (cause) return `It was ${cause === "retry" ? "retried" : "resumed"}, and a replay is one pass. Record a new run.`;
  if (state.start.fork) return "It is a fork, and a replay starts afresh. Record a new run.";
  return "Record one that no timeout, expiry, cancel, note or earlier run has shaped.";
}

/**
 * The journal holds no requests, so the run is replayed once on the definitions that it pinned, and they are taken from
 * that. A run that this replay does not reproduce is refused. Gives the file's path in the project.
 */
export async function recordTest(worker: Worker, id: string, as?: string): Promise<string> {
  const { store, project } = worker;
  const original = await readOriginal(store, (await findRun(worker, id)).run_id);
  const { state } = original;
  const { name, run_id, fork, files: attachments = [] } = state.start;
  const stem = as ?? `${name.slice(0, 50)}-${run_id.slice(-6)}`;
  const file = `${TESTS_FOLDER}/${stem}.yaml`;
  if (!isName(stem)) refuse(`"${stem}" is not a valid name for a test.`, NAME_RULE);
  if (existsSync(join(project.host.dir, file)))
    throw new DeptError("conflict", `${file} exists already.`, "Remove it, or choose another name with --as.");
  if (state.status === "working")
    throw new DeptError("conflict", `The run ${id} is at work.`, "Wait until it ends or waits.");

  const pin = { hash: state.definition, json: await store.definition(state.definition) };
  const files = await Promise.all(attachments.map(async (one) => toUpload(one.name, await store.readFile(one.id))));
  // Threads are named after the first run of a family.
  const recording: Recording = { run_id: fork?.family ?? run_id, instructions: {}, tasks: {} };
  const test: Test = {
    ...writeTest(original, JSON.parse(pin.json)),
    now: getRunTime(state).toISOString(),
    files: files.length > 0 ? files.map((one, index) => `${stem}${FILES_SUFFIX}/${index + 1}/${one.name}`) : undefined,
    recording,
  };
  const fault = await checkReplay(project.catalog, original, { name, test, files, pin }, recording);
  if (fault) throw new DeptError("conflict", `The run ${id} cannot be replayed: ${fault}.`, suggestRemedy(original));
  const document: TestFile = { run: name, tests: [test] };
  const text = stringify(document, { lineWidth: 0, aliasDuplicateObjects: false });
  // The journal is masked already. This covers the prompts too, and a secret that has been set since.
  writeTestFile(
    project.host.dir,
    file,
    HEADER + project.secrets(await worker.loadPinnedTeam(state)).mask(text),
    test,
    files,
  );
  return file;
}
