import { isRecord } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import { follows } from "../compile/step-order.ts";
import { usesModel } from "../compile/team.ts";
import { findTool, listTools } from "../kit.ts";
import { type Report, within } from "../parse/source.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";
import type { Step } from "../schemas/orchestration.ts";
import { describeArguments, type GatedTool, isAmong, listRequiredTools } from "../tool-traits.ts";

interface PlacedStep {
  step: Step;
  /** Its id, after those of its groups. */
  key: string;
  report: Report;
}

function placeSteps(steps: Step[], prefix: string, report: Report): PlacedStep[] {
  return steps.flatMap((step, index) => {
    const placed = { step, key: prefix + step.id, report: within(report, "steps", index) };
    return [placed, ...placeSteps(step.steps ?? [], `${placed.key}:`, placed.report)];
  });
}

/** The keys of an input that is one expression are known only in a run. */
function checkArguments({ input }: Step, tool: GatedTool, report: Report): void {
  if (input !== undefined && !isRecord(input)) return;
  const { known, required } = describeArguments(tool);
  const given = Object.keys(input ?? {});
  const unknown = given.filter((name) => known && !known.includes(name));
  for (const name of unknown) {
    const remedy = known?.length ? suggest(name, known) : "It takes none.";
    report.error(["input", name], `"${tool.name}" has no argument "${name}".`, remedy);
  }
  const missing = required.filter((name) => !given.includes(name));
  if (missing.length === 0 || unknown.length > 0) return;
  const remedy = `Add to the step's input: {${missing.map((name) => `${name}: <expression>`).join(", ")}}.`;
  report.error([input ? "input" : "tool"], `"${tool.name}" needs ${missing.join(" and ")}.`, remedy);
}

function checkRequiredSteps({ step, key, report }: PlacedStep, tool: GatedTool, all: PlacedStep[], top: Step[]): void {
  for (const name of listRequiredTools(tool)) {
    const mayCall = (other: Step): boolean => other.member === step.member && (other.tool ?? name) === name;
    if (all.some((other) => mayCall(other.step) && follows(top, key, other.key))) continue;
    const remedy = `Add a step {member: ${step.member}, tool: ${name}}, and make this one depend on it.`;
    report.error(["tool"], `"${tool.name}" requires ${name}, and no step before this one calls that.`, remedy);
  }
}

/** Reports the tool steps that could never make their call. `report` is at the department's `orchestration`. */
export function checkToolSteps(team: DepartmentDefinition, catalog: Catalog, report: Report): void {
  const top = team.orchestration?.steps ?? [];
  const all = placeSteps(top, "", report);
  for (const placed of all) {
    const { step, report: here } = placed;
    const { tool: name, member: alias } = step;
    const terms = team.members.find((member) => member.alias === alias);
    const agent = terms && catalog.agents.get(terms.agent)?.value;
    if (name === undefined || !agent) continue;
    const subject = { agent, slug: terms.agent, kits: catalog.kits };
    const tool = name.endsWith("*") ? undefined : findTool(subject, name);
    if (!usesModel(agent)) {
      const cause = `${alias} is a ${agent.remote ? "remote" : "coding"} agent, so a step cannot call its tools.`;
      here.error(["tool"], cause, "Remove tool, or name another member.");
    } else if (!tool) {
      const names = listTools(subject).map((one) => one.name.replace("*", "<tool>"));
      const remedy = names.length > 0 ? suggest(name, names) : `Add it to the tools of the agent ${terms.agent}.`;
      here.error(["tool"], `${alias} has no tool "${name}".`, remedy);
    } else if (tool.needsModel) {
      const cause = `What ${name} gives is only for the model of ${alias}, so a step cannot call it.`;
      here.error(["tool"], cause, "Remove tool, and ask the member in the step's input.");
    } else if (isAmong(name, [...(team.deny_tools ?? []), ...(terms.deny_tools ?? [])])) {
      here.error(["tool"], `deny_tools forbids ${alias} to call ${name}.`, "Remove this step, or that entry.");
    } else {
      checkArguments(step, tool, here);
      checkRequiredSteps(placed, tool, all, top);
    }
  }
}
