import { DeptError } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import { type Catalog, getTrigger } from "../../definitions/catalog.ts";
import { openSchedule, readSchedule } from "../../definitions/schedule.ts";
import type { Test } from "../../definitions/schemas/test.ts";
import { buildTriggerRequest, simulateEvent } from "../../engine/trigger-request.ts";
import type { TaskState } from "../../journal/state.ts";
import { listCalls, type RunState } from "../../journal/state.ts";
import type { Kit } from "../../kits/kit.ts";
import { scriptedModel } from "../../models/scripted.ts";
import { UNSTUBBED } from "../../tools/stand-in.ts";
import { findMisses, type Miss } from "./expectations.ts";
import { runOffline } from "./offline-run.ts";
import { createReplayModel, type Divergence, findFirstDivergence } from "./replay.ts";
import { type LoadedTest, readAttachments } from "./test-files.ts";

export type TestResult = Awaited<ReturnType<typeof runTest>>;

function listRefusals(task: TaskState): string[] {
  return listCalls(task).flatMap(({ part, result }) =>
    result?.refused ? `${task.origin.member}, ${part.tool}: ${result.text}` : [],
  );
}

/** The test with the request that its trigger makes. Gives nothing when the trigger ignores the event. */
async function applyTrigger(catalog: Catalog<Kit>, slug: string, test: Test): Promise<Test | undefined> {
  const trigger = getTrigger(catalog, slug);
  const at = test.now === undefined ? Date.now() : Date.parse(test.now);
  const written = readSchedule(catalog, slug);
  const previous = written ? (await openSchedule(written)).schedule.findPrevious(at) : undefined;
  const { payload, headers } = test;
  const { outside, ...event } = simulateEvent(slug, trigger, { payload, headers, at, previous, user: "a user" });
  const request = await buildTriggerRequest(trigger, event);
  return request && { ...test, input: request.input, vars: { ...test.vars, ...request.vars }, outside };
}

/** A gap in the script fails the test even when the team copes with it, and whatever was expected. */
async function runAndCheck(catalog: Catalog<Kit>, loaded: LoadedTest): Promise<{ failures: Miss[]; state?: RunState }> {
  const { name, trigger } = loaded;
  const test = trigger === undefined ? loaded.test : await applyTrigger(catalog, trigger, loaded.test);
  const [isIgnored, expected] = [test === undefined, loaded.test.ignored ?? false];
  if (isIgnored !== expected) return { failures: [{ check: "ignored", expected, actual: isIgnored }] };
  if (!test) return { failures: [] };
  const { recording, replies = {} } = test;
  const divergences: Divergence[] = [];
  const gaps: Miss[] = [];
  const model = recording
    ? createReplayModel(recording, (divergence) => divergences.push(divergence))
    : scriptedModel({ replies }, (cause) =>
        gaps.push({ check: "replies", expected: "a reply for every turn", actual: cause }),
      );
  const { state, unasked, misjudged } = await runOffline(catalog, {
    name,
    test,
    model,
    files: readAttachments(catalog, loaded),
  });
  for (const { result } of state.calls.values()) {
    if (result?.ends?.reason.code === UNSTUBBED)
      gaps.push({ check: "tools", expected: "a stub for every call", actual: result.text });
  }
  const first = recording && findFirstDivergence(divergences, recording);
  if (first && gaps.length === 0) return { state, failures: [first] };
  const unused = unasked.map((expected) => ({ check: "decisions", expected, actual: "nobody was asked" }));
  return { state, failures: [...gaps, ...misjudged, ...unused, ...(await findMisses(test.expect ?? {}, state))] };
}

export async function runTest(catalog: Catalog<Kit>, loaded: LoadedTest) {
  const { file, line, test } = loaded;
  const began = performance.now();
  const { failures, state } = await runAndCheck(catalog, loaded).catch((error) => {
    if (!(error instanceof DeptError) || error.code === "store") throw error;
    const miss: Miss = { check: "start", expected: "a run", actual: error.message };
    return { failures: [miss], state: undefined };
  });
  const passed = failures.length === 0;
  return {
    file,
    line,
    name: test.name,
    passed,
    failures,
    /** For a test that failed: the calls that were refused, which often say why. */
    refusals: passed || !state ? [] : [...state.tasks.values()].flatMap(listRefusals),
    /** What the scripted replies would cost at their models' prices. */
    cost_usd: roundUsd(state?.spent.usd ?? 0),
    duration_ms: Math.round(performance.now() - began),
  };
}
