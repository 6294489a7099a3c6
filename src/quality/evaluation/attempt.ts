import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { sha256 } from "../../base/hash.ts";
import { roundUsd } from "../../base/money.ts";
import { getConnectCommand } from "../../definitions/compile/slots.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { getCallTraits } from "../../definitions/kit.ts";
import type { Expectation } from "../../definitions/schemas/trial.ts";
import type { LoadedTeam } from "../../engine/project.ts";
import type { RunState } from "../../journal/state.ts";
import { KITS } from "../../kits/index.ts";
import { findMisses, listAliases, listRoute } from "../testing/expectations.ts";
import type { Case } from "./cases.ts";
import type { StoredTerms } from "./folder.ts";
import { loadJudge } from "./judge.ts";
import type { Evaluation } from "./prepare.ts";
import { excerpt } from "./read.ts";
import { listSpecialists, pairRoutes, withoutMembers } from "./routing.ts";
import type { Place } from "./tally.ts";
import { driveTrial, findSharedLimit, listReasons } from "./trial-run.ts";
import type { Attempt } from "./types.ts";

function getCosts({ spent }: RunState): Pick<Attempt, "cost_usd" | "assumed_usd"> {
  return { cost_usd: roundUsd(spent.usd), assumed_usd: roundUsd(spent.assumedUsd) || undefined };
}

type Result = Pick<Attempt, "verdict"> & Partial<Attempt>;

function getRunId({ id }: StoredTerms, place: Place, whose: "team" | "judge"): string {
  return `run_${sha256([id, place.case, place.arm, place.repeat, whose].join(" ")).slice(0, 20)}`;
}

/** A spreadsheet's cell is always text, and so is most output: 42 is "42", and an object is its JSON. */
function coerceExpected(output: unknown, expect: Expectation): Expectation {
  const { output: expected } = expect;
  if (expected === undefined || (typeof output === "string") === (typeof expected === "string")) return expect;
  try {
    return { ...expect, output: typeof expected === "string" ? parseExactly(expected) : JSON.stringify(expected) };
  } catch {
    return expect;
  }
}

function describeHeldCall({ calls }: RunState): string | undefined {
  const held = [...calls.values()].filter(({ result }) => result?.stubbed);
  const [why] = held.flatMap(({ part }) => getCallTraits(KITS, part.tool).ifHeldBack ?? []);
  return why && `${why} Pass --allow-writes.`;
}

/** The result for a run that was cut off or held back, and so says nothing of how good its team is. */
function findObstacle(state: RunState): Result | undefined {
  const shared = findSharedLimit(state);
  if (shared) return { verdict: state.status === "stopped" ? "not_run" : "unjudged", note: shared.message };
  const [signIn] = [...state.pendings.values()].flatMap(({ pending }) => pending.sign_in ?? []);
  if (signIn) return { verdict: "unjudged", note: `It needs a sign-in. Run \`${getConnectCommand(signIn)}\`.` };
  const doubts = [...state.pendings.values()].flatMap(({ pending, decision }) =>
    pending.kind === "outcome_unknown" && decision?.verdict === "void" ? pending.tool : [],
  );
  const note =
    doubts.length > 0
      ? `${doubts.join(", ")} was really sent, and no answer came. Find out whether it took effect.`
      : (listReasons(state).find(({ code }) => code === "writes_refused")?.message ?? describeHeldCall(state));
  if (note || state.status === "canceled") return { verdict: "unjudged", note: note ?? "The run was canceled." };
  return undefined;
}

async function checkRun({ terms, teams }: Evaluation, one: Case, team: Team, state: RunState): Promise<Result> {
  const expect = terms.skips_routes ? withoutMembers(one.expect) : one.expect;
  const misses = await findMisses(coerceExpected(state.outcome?.output, expect), state);
  const named = one.route ?? one.expect.route?.flat();
  const expected = named && listSpecialists(named, teams[0].team);
  const actual = listSpecialists(listRoute(state), team);
  if (one.route && !terms.skips_routes && !isDeepStrictEqual(expected, actual))
    misses.push({ check: "route", expected: expected?.join(", ") || "nobody", actual: actual.join(", ") || "nobody" });
  const members = listAliases(team);
  const couldRoute = members.length > 1 && expected?.every((alias) => members.includes(alias));
  return {
    verdict: misses.length > 0 ? "failed" : "passed",
    failures: misses.map((miss) => ({ ...miss, expected: excerpt(miss.expected), actual: excerpt(miss.actual) })),
    routed: expected && couldRoute ? pairRoutes(expected, actual) : undefined,
    model_error: (misses.length > 0 && listReasons(state).some(({ code }) => code === "model_error")) || undefined,
  };
}

async function askJudge(evaluation: Evaluation, one: Case, place: Place, run: RunState): Promise<Result | undefined> {
  const { worker, terms } = evaluation;
  const id = getRunId(terms, place, "judge");
  const state = await driveTrial(worker, {
    id,
    listed: await loadJudge(worker.project),
    // As JSON, the answer cannot break out of its place. The judge is not told which arm gave it.
    input: { criteria: one.judge, request: one.input, answer: run.outcome?.output ?? null },
    options: { model: terms.judge_model },
    retries: true,
    trial: { of: terms.id, reach: "reads", budget_usd: terms.budget_usd },
  }).catch((error) => {
    if (error instanceof DeptError && ["too_large", "usage"].includes(error.code)) return error;
    throw error;
  });
  if (!state) return undefined;
  if (state instanceof DeptError) return { verdict: "unjudged", note: `The judge was not asked. ${state.message}` };
  const given = state.status === "completed" ? (state.outcome?.output as { pass: boolean; reason: string }) : undefined;
  const judge = { run_id: id, reason: excerpt(given?.reason), ...getCosts(state) };
  const note = `The judge gave no verdict: ${excerpt(state.outcome?.reason?.message)}`;
  if (!given) return { verdict: "unjudged", note, ...findObstacle(state), judge };
  const failures = given.pass ? [] : [{ check: "judge", expected: excerpt(one.judge), actual: judge.reason }];
  return { verdict: given.pass ? "passed" : "failed", failures, judge };
}

/** Runs one case on one arm, or resumes its runs. Returns undefined when this process left one unfinished. */
export async function runAttempt(evaluation: Evaluation, one: Case, place: Place): Promise<Attempt | undefined> {
  const { worker, terms, teams } = evaluation;
  const listed = teams[place.arm] as LoadedTeam;
  const id = getRunId(terms, place, "team");
  const state = await driveTrial(worker, {
    id,
    listed,
    input: one.input,
    options: { vars: one.vars, model: terms.arms[place.arm]?.model, limits: terms.limits },
    trial: {
      of: terms.id,
      budget_usd: terms.budget_usd,
      stubs: one.tools,
      memories: one.memories,
      answer: one.answer,
      reach: terms.writes === "allowed" ? "everything" : "reads",
      refuses_writes: terms.writes === "refused" || undefined,
    },
  });
  if (!state) return undefined;
  const checked = findObstacle(state) ?? (await checkRun(evaluation, one, listed.team, state));
  // A case that has failed already is not worth a judge's cost.
  const found = checked.verdict === "passed" && one.judge ? await askJudge(evaluation, one, place, state) : checked;
  if (!found) return undefined;
  return {
    ...place,
    run_id: id,
    output: excerpt(state.outcome?.output),
    route: listRoute(state),
    failures: [],
    ...getCosts(state),
    latency_ms: Math.round(state.workedMs),
    scripted: state.scripted || undefined,
    unpriced: state.spent.unpriced || undefined,
    ...checked,
    ...found,
  };
}
