import type { Team } from "../../definitions/compile/team.ts";
import type { Expectation } from "../../definitions/schemas/trial.ts";
import { listAliases } from "../testing/expectations.ts";
import type { Confusion } from "./types.ts";

const NOBODY = "(nobody)";

type Pair = [expected: string, actual: string];

/** A route can be asked of every arm only when they all have the same members. */
export function sharesMembers(teams: Team[]): boolean {
  return new Set(teams.map((team) => listAliases(team).sort().join(" "))).size === 1;
}

/** The checks that name no member, which can be applied to any team. */
export function withoutMembers({ route: _r, called: _c, not_called: _n, calls, ...rest }: Expectation): Expectation {
  return { ...rest, ...(calls && { calls: calls.map(({ member: _member, ...call }) => call) }) };
}

/** The members on a route, sorted and each once, without the entry, which is on every route. */
export function listSpecialists(route: string[], team: Team): string[] {
  const entry = team.driver.kind === "member" ? team.driver.entry : undefined;
  return [...new Set(route)].filter((alias) => alias !== entry && listAliases(team).includes(alias)).sort();
}

/** For the confusion table. An unexpected member is paired with those that were skipped, or else with all that were expected. */
export function pairRoutes(expected: string[], actual: string[]): Pair[] {
  const orNobody = (aliases: string[]): string[] => (aliases.length > 0 ? aliases : [NOBODY]);
  const missing = expected.filter((alias) => !actual.includes(alias));
  const extra = actual.filter((alias) => !expected.includes(alias));
  const right = expected.filter((alias) => actual.includes(alias)).map((alias): Pair => [alias, alias]);
  if (right.length > 0 && missing.length + extra.length === 0) return right;
  const rows = missing.length > 0 ? missing : orNobody(expected);
  return [...right, ...rows.flatMap((row) => orNobody(extra).map((column): Pair => [row, column]))];
}

/** `counts` goes by expected, then by actual. The columns start as the rows do, so right routes lie on a diagonal. */
export function buildConfusion(counts: Map<string, Map<string, number>>): Confusion | undefined {
  if (counts.size === 0) return undefined;
  const inOrder = (names: Iterable<string>): string[] =>
    [...names].sort((a, b) => Number(a === NOBODY) - Number(b === NOBODY) || a.localeCompare(b, "en"));
  const expected = inOrder(counts.keys());
  const actual = [...new Set([...expected, ...inOrder([...counts.values()].flatMap((row) => [...row.keys()]))])];
  return { expected, actual, counts: expected.map((row) => actual.map((column) => counts.get(row)?.get(column) ?? 0)) };
}
