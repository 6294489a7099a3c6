import { isDeepStrictEqual } from "node:util";
import { getMessage } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import { suggest } from "../../base/suggest.ts";
import { runWithTimeout } from "../../base/time-limit.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { compileExpression, TIMESTAMP } from "../../definitions/expressions/cel.ts";
import type { Path, Report } from "../../definitions/parse/source.ts";
import { compileSchema } from "../../definitions/schemas/json-schema.ts";
import type { Expectation } from "../../definitions/schemas/trial.ts";
import { isAmong } from "../../definitions/tool-traits.ts";
import { getRunTime, listCalls, type RunState } from "../../journal/state.ts";
import { formatOutput } from "../../members/answer.ts";
import { matchesPartially } from "../../policy/trial.ts";

/** One way in which a run was not as expected. */
export interface Miss {
  /** The key under `expect`, or what else was looked at. */
  check: string;
  expected: unknown;
  actual: unknown;
}

const MAX_MATCH_MS = 1000;
const CEL_VARIABLES = { output: "dyn", input: "dyn", status: "string", route: "list", cost_usd: "dyn", now: TIMESTAMP };

/** The member of each task, in the order that they started. */
export function listRoute({ tasks }: RunState): string[] {
  return [...tasks.values()].map(({ origin }) => origin.member);
}

function listSentCalls({ tasks }: RunState): { member: string; tool: string; arguments: object }[] {
  return [...tasks.values()].flatMap((task) =>
    listCalls(task).flatMap(({ sends, part, arguments: args = {} }) =>
      sends > 0 ? { member: task.origin.member, tool: part.tool, arguments: args } : [],
    ),
  );
}

function followsRoute(route: string[], expected: NonNullable<Expectation["route"]>): boolean {
  const rest = [...route];
  const stages = expected.map((stage) => [stage].flat().sort());
  return stages.every((stage) => isDeepStrictEqual(rest.splice(0, stage.length).sort(), stage)) && rest.length === 0;
}

/** Returns whether the check held, or the message of the error that it threw. */
async function applyCheck(judge: () => unknown): Promise<boolean | string> {
  try {
    return (await judge()) === true;
  } catch (error) {
    return getMessage(error).split("\n")[0] as string;
  }
}

async function findOutputMisses(expect: Expectation, state: RunState): Promise<Miss[]> {
  const output = state.outcome?.output ?? null;
  // An accent may be written with its letter or apart from it, and nobody can see which.
  const text = formatOutput(output).normalize();
  const normalize = (value: unknown): unknown => (typeof value === "string" ? value.trim().normalize() : value);
  const { cel, schema } = expect;
  const facts = {
    output,
    input: state.start.input,
    status: state.status,
    route: listRoute(state),
    cost_usd: state.spent.usd,
    now: getRunTime(state),
  };
  const verdicts = {
    output: () => isDeepStrictEqual(normalize(output), normalize(expect.output)),
    contains: () => [expect.contains ?? []].flat().every((part) => text.includes(part.normalize())),
    not_contains: () => ![expect.not_contains ?? []].flat().some((part) => text.includes(part.normalize())),
    // A model's output can make a pattern backtrack for ever, so the match has a time limit.
    matches: () => runWithTimeout(() => new RegExp(expect.matches?.normalize() ?? "", "u").test(text), MAX_MATCH_MS),
    schema: async () => (await compileSchema(schema ?? {}))(output) === undefined,
    cel: async () => (await compileExpression(cel ?? "", CEL_VARIABLES)).evaluate(facts),
  };
  const misses: Miss[] = [];
  for (const [check, judge] of Object.entries(verdicts)) {
    const expected = expect[check as keyof typeof verdicts];
    const verdict = expected === undefined || (await applyCheck(judge));
    if (verdict !== true) misses.push({ check, expected, actual: verdict ? `${verdict}, for: ${text}` : output });
  }
  return misses;
}

function findCallMisses(expected: Expectation["calls"] = [], state: RunState): Miss[] {
  const made = listSentCalls(state);
  return expected.flatMap(({ times, ...wanted }) => {
    const count = made.filter((call) => matchesPartially(call, wanted)).length;
    const isMet = times === undefined ? count > 0 : count === times;
    const actual = made.filter(({ tool }) => tool === wanted.tool);
    return isMet ? [] : { check: "calls", expected: { ...wanted, times }, actual };
  });
}

/** It looks at the journal alone. Unless told otherwise, it expects a run that completed and is not degraded. */
export async function findMisses(expect: Expectation, state: RunState): Promise<Miss[]> {
  const { status = "completed", degraded = false, called = [], not_called = [] } = expect;
  const { reason, degraded: isDegraded = false, gaps = [] } = state.outcome ?? {};
  const route = listRoute(state);
  const short = gaps.map(({ message }) => message);
  const waits = [...state.pendings.values()].flatMap(({ pending, decision }) => (decision ? [] : pending.tool));
  const why = reason?.message ?? (waits.length > 0 ? `for a person, about ${waits.join(", ")}` : undefined);
  const usd = roundUsd(state.spent.usd);
  const { calls } = state.spent;
  const checks: [isMet: boolean, check: keyof Expectation, expected: unknown, actual: unknown][] = [
    [state.status === status, "status", status, why ? `${state.status}: ${why}` : state.status],
    [isDegraded === degraded, "degraded", degraded, isDegraded && `true: ${short.join(" ")}`],
    [(expect.reason ?? reason?.code) === reason?.code, "reason", expect.reason, reason?.code ?? null],
    [!expect.route || followsRoute(route, expect.route), "route", expect.route, route],
    [called.every((alias) => route.includes(alias)), "called", called, route],
    [!not_called.some((alias) => route.includes(alias)), "not_called", not_called, route],
    [usd <= (expect.max_cost_usd ?? usd), "max_cost_usd", expect.max_cost_usd, usd],
    [calls <= (expect.max_model_calls ?? calls), "max_model_calls", expect.max_model_calls, calls],
  ];
  return [
    ...checks.flatMap(([isMet, check, expected, actual]) => (isMet ? [] : { check, expected, actual })),
    ...(await findOutputMisses(expect, state)),
    ...findCallMisses(expect.calls, state),
  ];
}

export const listAliases = ({ members, departments }: Team): string[] => [...members.keys(), ...departments.keys()];

export function checkAlias(alias: string, team: Team, path: Path, report: Report): void {
  const aliases = listAliases(team);
  if (!aliases.includes(alias)) report.error(path, `"${alias}" is not a member.`, suggest(alias, aliases));
}

/** Reports what could never be judged, and what could never fail, such as a misspelt member that must not be called. */
export async function checkExpectation(
  expect: Expectation,
  team: Team,
  tools: string[],
  report: Report,
): Promise<void> {
  const tries = {
    matches: () => new RegExp(expect.matches ?? "", "u"),
    schema: () => compileSchema(expect.schema ?? {}),
    cel: () => compileExpression(expect.cel ?? "", CEL_VARIABLES),
  };
  for (const [key, attempt] of Object.entries(tries)) {
    const fault = expect[key as keyof typeof tries] !== undefined && (await applyCheck(attempt));
    if (typeof fault === "string") report.error([key], `"${key}" is not valid: ${fault}.`, "Correct it.");
  }
  for (const [index, alias] of (expect.not_called ?? []).entries())
    checkAlias(alias, team, ["not_called", index], report);
  expect.calls?.forEach(({ tool, member }, index) => {
    if (!isAmong(tool, tools)) report.error(["calls", index], `No member has a tool "${tool}".`, suggest(tool, tools));
    if (member) checkAlias(member, team, ["calls", index], report);
  });
}
