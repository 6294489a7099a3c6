import { flattenSteps } from "../../../src/definitions/compile/dag.ts";
import type { DepartmentDefinition as Department } from "../../../src/definitions/schemas/department.ts";
import type { Step } from "../../../src/definitions/schemas/orchestration.ts";
import { withRenaming } from "../editing/model/notes.ts";
import { type Path, valueAt, withValue } from "../editing/paths.ts";
import { uniqueName } from "./names.ts";

const TOP: Path = ["orchestration", "steps"];

/** Where a step stands in the file. */
export interface Place {
  step: Step;
  path: Path;
  siblings: Step[];
  /** The group that it is in. */
  group?: Place;
}

export function listPlaces(team: Department, group?: Place): Place[] {
  const siblings = (group ? group.step.steps : team.orchestration?.steps) ?? [];
  return siblings.flatMap((step, index) => {
    const place = { step, siblings, group, path: [...locateSteps(group), index] };
    return [place, ...listPlaces(team, place)];
  });
}

export const locateSteps = (group?: Place): Path => (group ? [...group.path, "steps"] : TOP);

export const listStepIds = (team: Department): string[] => flattenSteps(team.orchestration?.steps).map(({ id }) => id);

export function listAncestors({ depends_on }: Step, siblings: Step[]): Step[] {
  const byId = new Map(siblings.map((step) => [step.id, step]));
  const ids = new Set(depends_on);
  for (const id of ids) for (const next of byId.get(id)?.depends_on ?? []) ids.add(next);
  return siblings.filter(({ id }) => ids.has(id));
}

function mapLists(team: Department, change: (steps: Step[]) => Step[]): Department {
  const within = (steps: Step[]): Step[] =>
    change(steps.map((step) => (step.steps ? { ...step, steps: within(step.steps) } : step)));
  const steps = team.orchestration?.steps;
  return steps ? withValue(team, TOP, within(steps)) : team;
}

export function mapSteps(team: Department, change: (step: Step) => Step): Department {
  return mapLists(team, (steps) => steps.map(change));
}

function withDependencies(step: Step, ids: string[]): Step {
  return withValue(step, ["depends_on"], ids.length > 0 ? [...new Set(ids)] : undefined);
}

function replaceDependency(step: Step, old: string, replacements: string[]): Step {
  if (!step.depends_on?.includes(old)) return step;
  const ids = step.depends_on.flatMap((id) => (id === old ? replacements : id));
  return withDependencies(step, ids);
}

/** What waited for a removed step waits for that step's own dependencies. */
export function withoutSteps(team: Department, isGone: (step: Step) => boolean): Department {
  const without = (steps: Step[], { id: goneId }: Step): Step[] => {
    const inherited = steps.find(({ id }) => id === goneId)?.depends_on ?? [];
    return steps.filter(({ id }) => id !== goneId).map((step) => replaceDependency(step, goneId, inherited));
  };
  return mapLists(team, (steps) => steps.filter(isGone).reduce(without, steps));
}

/** When its id was repeated, the other step keeps all that waits for it. */
export function withoutStep(team: Department, { step, path }: Place): Department {
  const rest = withValue(team, path, undefined);
  return listStepIds(rest).includes(step.id) ? rest : withoutSteps(team, ({ id }) => id === step.id);
}

export function withDependency(team: Department, from: string, to: string, isOn: boolean): Department {
  return mapSteps(team, (step) => {
    const others = (step.depends_on ?? []).filter((id) => id !== from);
    return step.id === to ? withDependencies(step, isOn ? [...others, from] : others) : step;
  });
}

/** It goes last in its list, and waits for the step that was last. */
export function withStep(team: Department, wanted: Step, group?: Place): Department {
  const siblings = (valueAt(team, locateSteps(group)) ?? []) as Step[];
  const id = uniqueName(wanted.id.replace(/[.-]/g, "_"), listStepIds(team), "_");
  const before = siblings.at(-1)?.id;
  const step = { ...wanted, id, ...(before && { depends_on: [before] }) };
  return withValue(team, locateSteps(group), [...siblings, step]);
}

export function formatField(root: string, key: string): string {
  return /^[A-Za-z_]\w*$/.test(key) ? `${root}.${key}` : `${root}[${JSON.stringify(key)}]`;
}

/** A reference to a step, or a quoted text, which is matched only so that it is passed over. */
const REFERENCE =
  /(?<![\w.])(steps|previous)(?:\.(\w+)|\[\s*["']([^"']*)["']\s*\])|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g;

export function withStepId(team: Department, { step: { id: from }, path }: Place, to: string): Department {
  const named = withValue(team, [...path, "id"], to);
  if (listStepIds(named).includes(from)) return named;
  const renamed = (value: unknown): unknown => {
    if (value instanceof Object)
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, renamed(inner)]));
    if (typeof value !== "string") return value;
    return value.replace(REFERENCE, (all, root, plain, quoted) =>
      (plain ?? quoted) === from ? formatField(root, to) : all,
    );
  };
  const renamedAt = <Root>(root: Root, at: Path): Root =>
    valueAt(root, at) === undefined ? root : withValue(root, at, renamed(valueAt(root, at)));
  const expressions = [["when"], ["input"], ["output"], ["for_each"], ["repeat", "until"]];
  const noted = withRenaming(named, { key: "id", from, to });
  const edit = (step: Step): Step => expressions.reduce(renamedAt, replaceDependency(step, from, [to]));
  return mapSteps(renamedAt(noted, ["orchestration", "output"]), edit);
}
