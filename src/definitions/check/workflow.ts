import { isRecord } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import { findCycle, flattenSteps, inOrder } from "../compile/dag.ts";
import { type Report, within } from "../parse/source.ts";
import { FEWER_STEPS, MAX_STEPS, type Orchestration, type Step } from "../schemas/orchestration.ts";
import { checkJsonSchema } from "./agent.ts";
import { checkMapping, type ExpressionContext, TEXT } from "./expression.ts";
import { checkAlias } from "./gates.ts";

/** The type of each member's answer, by alias. */
export type Answers = Map<string, unknown>;
/** The type of each step's output, by id. */
type Outputs = Map<string, unknown>;

const NUMBER = { type: "number" };
const KINDS = ["member", "ask", "approve", "steps"] as const;
/** A key that has a meaning only beside one of some others. */
const NEEDS: [keyof Step, (keyof Step)[]][] = [
  ["tool", ["member"]],
  ["prompt", ["member"]],
  ["retries", ["member"]],
  ["files", ["member"]],
  ["input", ["member", "ask", "approve"]],
  ["output", ["steps"]],
  ["max_concurrent", ["for_each"]],
  ["expires_secs", ["ask", "approve"]],
  ["by", ["ask", "approve"]],
];

const PLACEHOLDER = /\{\s*(input|steps|vars|item|index|round|previous)\b[^\s{}]*\s*\}/;

function checkKeys(step: Step, answers: Answers, report: Report): void {
  const kinds = KINDS.filter((kind) => step[kind] !== undefined);
  if (kinds.length === 0 && step.tool !== undefined) {
    report.error(["tool"], `The step "${step.id}" does not say whose tool it calls.`, "Add member: <alias>.");
    return;
  }
  if (kinds.length !== 1) {
    const has = kinds.length === 0 ? "nothing to do" : kinds.join(" and ");
    report.error([], `The step "${step.id}" has ${has}.`, `Give it exactly one of: ${KINDS.join(", ")}.`);
  }
  for (const [key, needed] of NEEDS) {
    if (step[key] === undefined || needed.some((other) => step[other] !== undefined)) continue;
    report.error([key], `"${key}" has no meaning in this step.`, `Remove it: it goes with ${needed.join(" or ")}.`);
  }
  for (const key of ["prompt", "files"] as const) {
    if (step[key] === undefined || step.tool === undefined) continue;
    report.error([key], `"${key}" has no meaning in a tool step.`, "Remove it: no model reads it.");
  }
  for (const key of ["prompt", "ask", "approve"] as const) {
    const [placeholder] = PLACEHOLDER.exec(step[key] ?? "") ?? [];
    if (placeholder)
      report.error([key], `${placeholder} is not filled in here.`, "Pass the value in the step's input.");
  }
  checkAlias(step.member, [...answers.keys()], within(report, "member"));
}

/** False when the steps have no order, so that their expressions cannot be checked. */
function checkStructure(steps: Step[], seen: Set<string>, answers: Answers, report: Report): boolean {
  const siblings = new Set(steps.map(({ id }) => id));
  let isSound = true;
  steps.forEach((step, index) => {
    const here = within(report, index);
    checkKeys(step, answers, here);
    if (seen.has(step.id)) here.error(["id"], `The step id "${step.id}" is repeated.`, "Make each id unique.");
    isSound &&= !seen.has(step.id);
    seen.add(step.id);
    step.depends_on?.forEach((id, at) => {
      if (siblings.has(id)) return;
      const remedy = `A step depends only on steps in its own list. ${suggest(id, [...siblings])}`;
      here.error(["depends_on", at], `There is no step "${id}" here.`, remedy);
    });
    if (step.steps && !checkStructure(step.steps, seen, answers, within(here, "steps"))) isSound = false;
  });
  const cycle = isSound ? findCycle(steps) : undefined;
  if (!cycle) return isSound;
  const path = [steps.findIndex(({ id }) => id === cycle[0]), "depends_on"];
  report.error(path, `The steps form a cycle: ${cycle.join(" > ")}.`, "Remove a dependency. To loop, use repeat.");
  return false;
}

const extendView = (view: ExpressionContext, types: Outputs): ExpressionContext => ({
  ...view,
  steps: (id) => types.get(id) ?? view.steps(id),
});

/** A tool's result may be any value. */
const getAnswerType = ({ member = "", tool }: Step, answers: Answers): unknown => (tool ? {} : answers.get(member));

/** Gives the type of the step's output. */
async function checkStep(step: Step, outside: ExpressionContext, answers: Answers, report: Report): Promise<unknown> {
  await checkMapping(step.when, outside, within(report, "when"), "bool");
  const list = await checkMapping(step.for_each, outside, within(report, "for_each"), "list");
  const variables = {
    ...outside.variables,
    ...(isRecord(list) && { item: list.items ?? {}, index: NUMBER }),
    ...(step.repeat && { round: NUMBER }),
  };
  const inRound = [step, ...(step.steps ?? [])];
  const repeated = new Map(inRound.map((one) => [one.id, getAnswerType(one, answers) ?? {}]));
  const view = { ...outside, variables, ...(step.repeat && { previous: (id: string) => repeated.get(id) }) };

  const input = await checkMapping(step.input, view, within(report, "input"));
  if (step.tool && isRecord(input) && (input.type ?? "object") !== "object") {
    report.error(["input"], "A tool's arguments have names.", `Write a map, as in {name: ${step.input}}.`);
  }
  const types = await checkSteps(step.steps ?? [], view, answers, within(report, "steps"));
  const chosen = await checkMapping(step.output, extendView(view, types), within(report, "output"));
  const [only, another] = step.depends_on ?? [];
  const approved = input ?? (only && !another && !list ? outside.steps(only) : undefined);
  const ofKind = step.ask ? TEXT : step.approve ? approved : getAnswerType(step, answers);
  const output = chosen ?? ofKind ?? types.get(step.steps?.at(-1)?.id ?? "") ?? {};
  types.set(step.id, output);
  await checkMapping(step.repeat?.until, extendView(view, types), within(report, "repeat", "until"), "bool");
  return list ? { type: "array", items: output } : output;
}

async function checkSteps(
  steps: Step[],
  outside: ExpressionContext,
  answers: Answers,
  report: Report,
): Promise<Outputs> {
  const indexes = new Map(steps.map(({ id }, index) => [id, index]));
  const toBit = (id: string): bigint => (indexes.has(id) ? 1n << BigInt(indexes.get(id) as number) : 0n);
  const ancestors = new Map<string, bigint>();
  const types = new Map<string, unknown>();
  for (const step of inOrder(steps)) {
    const own = (step.depends_on ?? []).reduce((bits, id) => bits | toBit(id) | (ancestors.get(id) ?? 0n), 0n);
    ancestors.set(step.id, own);
    const view = { ...outside, steps: (id: string) => (own & toBit(id) ? types.get(id) : outside.steps(id)) };
    types.set(step.id, await checkStep(step, view, answers, within(report, indexes.get(step.id) as number)));
  }
  return types;
}

export async function checkWorkflow(workflow: Orchestration, answers: Answers, report: Report): Promise<void> {
  const { steps = [], input_schema, output } = workflow;
  const count = flattenSteps(steps).length;
  if (count > MAX_STEPS) {
    return report.error(["steps"], `A workflow has at most ${MAX_STEPS} steps, and this has ${count}.`, FEWER_STEPS);
  }
  await checkJsonSchema(input_schema, within(report, "input_schema"));
  const ids = new Set<string>();
  if (!checkStructure(steps, ids, answers, within(report, "steps"))) return;
  const variables = { input: input_schema ?? { properties: { text: TEXT } }, vars: {} };
  const view = { variables, ids, steps: () => undefined };
  const types = await checkSteps(steps, view, answers, within(report, "steps"));
  await checkMapping(output, extendView(view, types), within(report, "output"));
}
