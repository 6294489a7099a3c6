import type { Team } from "../../definitions/compile/team.ts";
import type { Expectation } from "../../definitions/schemas/trial.ts";
import type { Confusion } from "./types.ts";

const NOBODY = "(nobody)";

type Pair = [expected: string, actual: string];

export const membersOf = ({ members, departments }: Team): string[] => [...members.keys(), ...departments.keys()];

const keyOf = (team: Team): string => membersOf(team).sort().join(" ");

/** A route can be asked of every arm only when they all have the same members. */
export function sharesMembers(teams: Team[]): boolean {
  return new Set(teams.map(keyOf)).size === 1;
}

/** What can fairly be asked of any team. */
export function withoutMembers({ route: _r, called: _c, not_called: _n, calls, ...rest }: Expectation): Expectation {
  return { ...rest, ...(calls && { calls: calls.map(({ member: _member, ...call }) => call) }) };
}

/** Each once and sorted, without the member that always starts. */
export function specialistsIn(route: string[], team: Team): string[] {
  const entry = team.driver.kind === "member" ? team.driver.entry : undefined;
  return [...new Set(route)].filter((alias) => alias !== entry && membersOf(team).includes(alias)).sort();
}

/** One who was not expected is set against those who were passed over, or else against all who were expected. */
export function pairsOf(expected: string[], actual: string[]): Pair[] {
  const orNobody = (aliases: string[]): string[] => (aliases.length > 0 ? aliases : [NOBODY]);
  const missing = expected.filter((alias) => !actual.includes(alias));
  const extra = actual.filter((alias) => !expected.includes(alias));
  const right = expected.filter((alias) => actual.includes(alias)).map((alias): Pair => [alias, alias]);
  if (right.length > 0 && missing.length + extra.length === 0) return right;
  const rows = missing.length > 0 ? missing : orNobody(expected);
  return [...right, ...rows.flatMap((row) => orNobody(extra).map((column): Pair => [row, column]))];
}

/** `counts` goes by expected, then by actual. The columns start as the rows do, so right routes lie on a diagonal. */
export function confusionOf(counts: Map<string, Map<string, number>>): Confusion | undefined {
  if (counts.size === 0) return undefined;
  const inOrder = (names: Iterable<string>): string[] =>
    [...names].sort((a, b) => Number(a === NOBODY) - Number(b === NOBODY) || a.localeCompare(b, "en"));
  const expected = inOrder(counts.keys());
  const actual = [...new Set([...expected, ...inOrder([...counts.values()].flatMap((row) => [...row.keys()]))])];
  return { expected, actual, counts: expected.map((row) => actual.map((column) => counts.get(row)?.get(column) ?? 0)) };
}
