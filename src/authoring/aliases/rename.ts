// Renames aliases in tests and scripts, in just the places where a value is known to be an alias.

import { isRecord } from "../../base/input-limits.ts";

export type Rename = (alias: string) => string;
type Edit = (value: unknown) => unknown;

const editKeys =
  (edits: Record<string, Edit>): Edit =>
  (value) =>
    isRecord(value)
      ? Object.fromEntries(
          Object.entries(value).map(([key, inner]) => [key, Object.hasOwn(edits, key) ? edits[key]?.(inner) : inner]),
        )
      : value;

/** Edits a value, or each item of a list, however deep. */
const editEach =
  (edit: Edit): Edit =>
  (value) =>
    Array.isArray(value) ? value.map(editEach(edit)) : edit(value);

const editNames = (rename: Rename): Edit => editEach((name) => (typeof name === "string" ? rename(name) : name));

const TEAM_TOOLS = ["delegate", "forward_answer", "read_result", "submit_plan"];
/** How a delegation's result begins, which a reply's `when` often waits for. */
const RESULT = /^(\S+)(?=: (?:completed|failed|stopped|canceled))/;

function editCalls(rename: Rename): Edit {
  const names = editNames(rename);
  const args = editKeys({ agent: names, steps: editEach(editKeys({ member: names })) });
  return editEach((call) => {
    const isToMember = isRecord(call) && TEAM_TOOLS.includes(String(call.tool));
    return editKeys({ member: names, ...(isToMember && { arguments: args }) })(call);
  });
}

/** The replies of one member. */
export function renameInTurns(turns: unknown, rename: Rename): unknown {
  const when: Edit = (text) => (typeof text === "string" ? text.replace(RESULT, rename) : text);
  return editEach(editKeys({ calls: editCalls(rename), when }))(turns);
}

const editEntries =
  (edit: (key: string, value: unknown) => [string, unknown]): Edit =>
  (value) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, inner]) => edit(key, inner))) : value;

export function renameInTests(file: Record<string, unknown>, rename: Rename): Record<string, unknown> {
  const names = editNames(rename);
  const members = editEach(editKeys({ member: names }));
  const tools = editEntries((tool, stubs) => [tool, members(stubs)]);
  const test = editKeys({
    replies: editEntries((alias, turns) => [rename(alias), renameInTurns(turns, rename)]),
    tools,
    decisions: members,
    expect: editKeys({ route: names, called: names, not_called: names, calls: editCalls(rename) }),
  });
  return editKeys({ tools, tests: editEach(test) })(file) as Record<string, unknown>;
}
