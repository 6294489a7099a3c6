import { getMessage } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import type { AgentWithKits } from "../kit.ts";
import { listTools } from "../kit.ts";
import { type Report, within } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import { getProperties } from "../schemas/json-schema.ts";
import {
  compileCondition,
  type GatedTool,
  getAmountRule,
  getSummedArgument,
  isAmong,
  listRequiredTools,
  listRequirements,
} from "../tool-traits.ts";

export function checkAlias(alias: string | undefined, aliases: string[], report: Report): void {
  if (alias === undefined || aliases.includes(alias)) return;
  report.error([], `"${alias}" is not the alias of a member.`, suggest(alias, aliases));
}

/** With `takesPatterns`, a name may end in `*`. */
export function checkToolNames(names: string[], known: string[], report: Report, takesPatterns = false): void {
  names.forEach((name, index) => {
    const isKnown = name.endsWith("*")
      ? takesPatterns && known.some((one) => isAmong(one, [name]) || isAmong(name, [one]))
      : isAmong(name, known);
    if (!isKnown) report.error([index], `There is no tool "${name}" here.`, suggest(name, known));
  });
}

const listParameters = ({ input_schema }: GatedTool): string[] => Object.keys(getProperties(input_schema));

/** A misspelt name would guard nothing. A schema that names no argument may take any. */
function checkArgumentNames(names: string[] = [], tool: GatedTool | undefined, report: Report): void {
  const parameters = tool ? listParameters(tool) : [];
  names.forEach((name, index) => {
    if (parameters.length === 0 || parameters.includes(name)) return;
    report.error([index], `"${tool?.name}" has no argument "${name}".`, suggest(name, parameters));
  });
}

/** The names that `requires` and `must_call` may give. */
export function listCallable(subject: AgentWithKits): string[] {
  return [...listTools(subject).map(({ name }) => name), ...(subject.agent.ask_user ? ["ask_user"] : [])];
}

function requiresItself(tool: GatedTool, tools: GatedTool[]): boolean {
  const needed = new Set(listRequiredTools(tool));
  for (const name of needed) {
    for (const next of listRequiredTools(tools.find((one) => one.name === name) ?? {})) needed.add(next);
  }
  return needed.has(tool.name);
}

export function checkRequirements(tool: GatedTool, tools: GatedTool[], callable: string[], report: Report): void {
  checkToolNames(listRequiredTools(tool), callable, within(report, "requires"));
  if (requiresItself(tool, tools)) {
    report.error(["requires"], `"${tool.name}" requires itself, so it can never run.`, "Break the cycle.");
  }
  for (const [index, { tool: name, match }] of listRequirements(tool).entries()) {
    for (const one of [tool, tools.find((other) => other.name === name)]) {
      checkArgumentNames(match, one, within(report, "requires", index, "match"));
    }
  }
}

function checkSum(tool: GatedTool, key: string, what: string, report: Report): void {
  const arg = getSummedArgument(tool);
  const parameters = listParameters(tool);
  const summed = getProperties(tool.input_schema)[arg];
  if (!parameters.includes(arg)) {
    const remedy = `Name the argument, as in max_amount: {arg: price, per_context: 200}. ${suggest(arg, parameters)}`;
    report.error([key], `${what} sums "${arg}", which is not in the tool's input_schema.`, remedy);
  } else if (isRecord(summed) && summed.type && !/number|integer/.test(JSON.stringify(summed.type))) {
    report.error([key], `${what} sums "${arg}", which is not a number.`, "Give it type: number.");
  }
}

/** Says whether the condition reads `total`. */
async function checkCondition(tool: GatedTool, report: Report): Promise<boolean> {
  try {
    const condition = await compileCondition(tool);
    if (condition && !["bool", "dyn"].includes(condition.type)) throw new Error("it does not give true or false");
    return condition?.reads.some(([name]) => name === "total") ?? false;
  } catch (error) {
    const args = listParameters(tool).map((name) => `args.${name}`);
    const remedy = `Write a CEL condition over total, vars and ${args.join(", ") || "args"}.`;
    report.error(["approval", "when"], `The condition is not valid: ${getMessage(error)}.`, remedy);
    return false;
  }
}

/** Without `knowsArguments`, as for a tool that only its server can describe, the summed argument is taken on trust. */
export async function checkGates(tool: GatedTool, report: Report, knowsArguments = true): Promise<void> {
  const cap = getAmountRule(tool);
  const readsTotal = await checkCondition(tool, report);
  if (knowsArguments && cap) checkSum(tool, "max_amount", "max_amount", report);
  else if (knowsArguments && readsTotal) checkSum(tool, "approval", "total", report);
  if (cap && !readsTotal && (cap.per_call ?? cap.per_context ?? cap.per_day) === undefined) {
    report.error(["max_amount"], "max_amount sets no cap.", "Add per_call, per_context or per_day.");
  }
  checkArgumentNames(tool.skip_rails, tool, within(report, "skip_rails"));
}

/** The `approval` keys that stand outside the agent's tools. */
export async function checkOtherApprovals(agent: AgentDefinition, report: Report): Promise<void> {
  const { approval, remote, coding_agent } = agent;
  if (approval !== undefined && !remote && !coding_agent) {
    const remedy = "Put it on each tool that it is meant for.";
    report.error(["approval"], "Only a remote or coding agent takes approval as a whole.", remedy);
  } else if (approval !== undefined && remote?.approval !== undefined) {
    report.error(["approval"], "approval is also set under remote.", "Keep one of them.");
  }
  await checkGates({ name: "", approval }, report);
  for (const key of ["remote", "workspace"] as const) {
    await checkGates({ name: "", approval: agent[key]?.approval }, within(report, key));
  }
}
