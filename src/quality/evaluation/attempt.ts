import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { sha256 } from "../../base/hash.ts";
import { tidy } from "../../base/money.ts";
import type { Team } from "../../definitions/compile/team.ts";
import type { Expectation } from "../../definitions/schemas/trial.ts";
import type { LoadedTeam } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { PUSH_TOOL } from "../../journal/commits.ts";
import type { RunState } from "../../journal/state.ts";
import { findMisses, listRoute, type Miss } from "../testing/expectations.ts";
import type { Case } from "./cases.ts";
import type { StoredTerms } from "./folder.ts";
import { parseVerdict, writeBrief } from "./judge.ts";
import type { Cast } from "./prepare.ts";
import { excerpt } from "./read.ts";
import { membersOf, pairsOf, specialistsIn, withoutMembers } from "./routing.ts";
import type { Place } from "./tally.ts";
import { driveTrial, reasonsIn, sharedLimitIn } from "./trial-run.ts";
import type { Attempt } from "./types.ts";

function costsOf({ spent }: RunState): Pick<Attempt, "cost_usd" | "assumed_usd"> {
  return { cost_usd: tidy(spent.usd), assumed_usd: tidy(spent.assumedUsd) || undefined };
}

export interface Stage {
  worker: Worker;
  terms: StoredTerms;
  cast: Cast;
}

type Finding = Pick<Attempt, "verdict"> & Partial<Attempt>;

function runIdOf({ id }: StoredTerms, place: Place, whose: "team" | "judge"): string {
  return `run_${sha256([id, place.case, place.arm, place.repeat, whose].join(" ")).slice(0, 20)}`;
}

/** A spreadsheet's cell is always text, and so is most output: 42 is "42", and an object is its JSON. */
function inKindOf(output: unknown, expect: Expectation): Expectation {
  const { output: expected } = expect;
  if (expected === undefined || (typeof output === "string") === (typeof expected === "string")) return expect;
  try {
    return { ...expect, output: typeof expected === "string" ? parseExactly(expected) : JSON.stringify(expected) };
  } catch {
    return expect;
  }
}

/** A builder's answer is held to the repository, and those after it are handed only what is really there. */
function unpushedIn({ calls }: RunState): string | undefined {
  const isHeldBack = [...calls.values()].some(({ part, result }) => part.tool === PUSH_TOOL && result?.stubbed);
  return isHeldBack ? "A push was held back, so its work could not be verified. Pass --allow-writes." : undefined;
}

/** Why the run says nothing of how good its team is, if that is so. */
function obstacleIn(state: RunState): Finding | undefined {
  const shared = sharedLimitIn(state);
  if (shared) return { verdict: state.status === "stopped" ? "not_run" : "unjudged", note: shared.message };
  const doubts = [...state.pendings.values()].flatMap(({ pending, decision }) =>
    pending.kind === "outcome_unknown" && decision?.verdict === "void" ? pending.tool : [],
  );
  const note =
    doubts.length > 0
      ? `${doubts.join(", ")} was really sent, and no answer came. Find out whether it took effect.`
      : (reasonsIn(state).find(({ code }) => code === "writes_refused")?.message ?? unpushedIn(state));
  if (note || state.status === "canceled") return { verdict: "unjudged", note: note ?? "The run was canceled." };
  return undefined;
}

async function check({ terms, cast }: Stage, one: Case, team: Team, state: RunState): Promise<Finding> {
  const expect = terms.skips_routes ? withoutMembers(one.expect) : one.expect;
  const misses: Miss[] = await findMisses(inKindOf(state.outcome?.output, expect), state);
  const named = one.route ?? one.expect.route?.flat();
  const expected = named && specialistsIn(named, cast.arms[0].team);
  const actual = specialistsIn(listRoute(state), team);
  if (one.route && !terms.skips_routes && !isDeepStrictEqual(expected, actual))
    misses.push({ check: "route", expected: expected?.join(", ") || "nobody", actual: actual.join(", ") || "nobody" });
  const members = membersOf(team);
  const couldRoute = members.length > 1 && expected?.every((alias) => members.includes(alias));
  return {
    verdict: misses.length > 0 ? "failed" : "passed",
    failures: misses.map((miss) => ({ ...miss, expected: excerpt(miss.expected), actual: excerpt(miss.actual) })),
    routed: expected && couldRoute ? pairsOf(expected, actual) : undefined,
    model_error: (misses.length > 0 && reasonsIn(state).some(({ code }) => code === "model_error")) || undefined,
  };
}

async function judge(stage: Stage, one: Case, place: Place, judged: RunState): Promise<Finding | undefined> {
  const { worker, terms, cast } = stage;
  const id = runIdOf(terms, place, "judge");
  const state = await driveTrial(worker, {
    ...{ id, listed: cast.judge, input: writeBrief(one, judged), options: { model: terms.judge_model }, retries: true },
    trial: { of: terms.id, reach: "reads", budget_usd: terms.budget_usd },
  }).catch((error) => {
    if (error instanceof DeptError && ["too_large", "usage"].includes(error.code)) return error;
    throw error;
  });
  if (!state) return undefined;
  if (state instanceof DeptError) return { verdict: "unjudged", note: `The judge was not asked. ${state.message}` };
  const given = parseVerdict(state);
  const judge = { run_id: id, reason: excerpt(given?.reason), ...costsOf(state) };
  const note = `The judge gave no verdict: ${excerpt(state.outcome?.reason?.message)}`;
  if (!given) return { verdict: "unjudged", note, ...obstacleIn(state), judge };
  const failures = given.pass ? [] : [{ check: "judge", expected: excerpt(one.judge), actual: judge.reason }];
  return { verdict: given.pass ? "passed" : "failed", failures, judge };
}

/** Runs one case on one arm, or takes up the runs that it has. Gives nothing when this process left one at work. */
export async function attempt(stage: Stage, one: Case, place: Place): Promise<Attempt | undefined> {
  const { worker, terms, cast } = stage;
  const listed = cast.arms[place.arm] as LoadedTeam;
  const id = runIdOf(terms, place, "team");
  const state = await driveTrial(worker, {
    ...{ id, listed, input: one.input },
    options: { vars: one.vars, model: terms.arms[place.arm]?.model, limits: terms.limits },
    trial: {
      ...{ of: terms.id, budget_usd: terms.budget_usd, stubs: one.tools, answer: one.answer },
      reach: terms.writes === "allowed" ? "everything" : "reads",
      refuses_writes: terms.writes === "refused" || undefined,
    },
  });
  if (!state) return undefined;
  const checked = obstacleIn(state) ?? (await check(stage, one, listed.team, state));
  // A case that has failed already is not worth a judge's cost.
  const found = checked.verdict === "passed" && one.judge ? await judge(stage, one, place, state) : checked;
  if (!found) return undefined;
  return {
    ...{ ...place, run_id: id, output: excerpt(state.outcome?.output), route: listRoute(state), failures: [] },
    ...{ ...costsOf(state), latency_ms: Math.round(state.workedMs) },
    ...{ scripted: state.scripted || undefined, unpriced: state.spent.unpriced || undefined },
    ...checked,
    ...found,
  };
}
