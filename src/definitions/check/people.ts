import { isRecord } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import { flattenSteps } from "../compile/dag.ts";
import type { AgentWithKits } from "../kit.ts";
import { type Path, type Report, within } from "../parse/source.ts";
import { foldName, listApprovals, listGroups } from "../people.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";
import type { DeciderKeys, People } from "../schemas/people.ts";

/** Each name, and each Slack ID, must stand for one person. */
export function checkPeople(people: People = {}, report: Report): void {
  const names = new Map<string, string>();
  const slackIds = new Map<string, string>();
  for (const [name, { slack }] of Object.entries(people)) {
    const twin = names.get(foldName(name));
    if (twin)
      report.error([name], `"${name}" and "${twin}" differ only in their letters' form.`, "Rename one of them.");
    names.set(foldName(name), name);
    const owner = slack && slackIds.get(slack);
    if (owner)
      report.error([name, "slack"], `${slack} is also the Slack ID of ${owner}.`, "Give each person their own.");
    if (slack) slackIds.set(slack, name);
  }
  for (const [name, { groups = [] }] of Object.entries(people)) {
    groups.forEach((group, index) => {
      if (!names.has(foldName(group))) return;
      report.error([name, "groups", index], `"${group}" is the name of a person too.`, "Rename the group.");
    });
  }
}

function checkDeciders({ by, self }: DeciderKeys, people: People | undefined, report: Report): void {
  if (self !== undefined && !by) report.error(["self"], '"self" has no meaning without "by".', "Remove it, or add by.");
  const known = [...Object.keys(people ?? {}), ...listGroups(people)];
  by?.forEach((name, index) => {
    if (known.includes(name)) return;
    const remedy = known.length > 0 ? suggest(name, known) : `For example: people: {maria: {groups: [finance]}}`;
    report.error(
      ["by", index],
      `There is no person or group "${name}".`,
      `Name one from people in dept.yaml. ${remedy}`,
    );
  });
}

/** Kits keep approvals under keys of their own, so each is found where it was written. */
function* findPaths(value: unknown, wanted: Set<unknown>, path: Path = []): Generator<[DeciderKeys, Path]> {
  if (!isRecord(value) && !Array.isArray(value)) return;
  if (wanted.has(value)) yield [value as DeciderKeys, path];
  for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    yield* findPaths(inner, wanted, [...path, key]);
  }
}

function checkAll(definition: object, holders: DeciderKeys[], people: People | undefined, report: Report): void {
  const wanted = new Set(holders.filter(({ by, self }) => by || self !== undefined));
  if (wanted.size === 0) return;
  for (const [keys, path] of findPaths(definition, wanted)) checkDeciders(keys, people, within(report, ...path));
}

export function checkAgentDeciders(subject: AgentWithKits, people: People | undefined, report: Report): void {
  checkAll(subject.agent, listApprovals(subject), people, report);
}

export function checkStepDeciders(department: DepartmentDefinition, people: People | undefined, report: Report): void {
  checkAll(department, flattenSteps(department.orchestration?.steps), people, report);
}
