import { plural } from "../../base/text.ts";
import type { DoctorPlan } from "../../quality/doctor/doctor.ts";
import { type Check, type DoctorReport, findFaults, type ModelReport } from "../../quality/doctor/types.ts";
import { formatCost, oneLine, usd } from "../output.ts";

const MARKS = { ok: "ok", warning: "warn", fault: "FAIL", unchecked: "-" };
const MARK_WIDTH = 6;
const TOPIC_WIDTH = 12;

/** A bound is rounded up, so that what is shown is still a bound. */
function roundUp(amount: number): number {
  const scale = amount < 1 ? 10_000 : 100;
  return Math.ceil(amount * scale - 1e-6) / scale;
}

export function describeSpending({ calls, maxUsd }: DoctorPlan): string {
  if (calls.length === 0) return "No model will be called, so this spends nothing.";
  const start = `Making one small call to ${calls.length > 1 ? "each of " : ""}${plural(calls.length, "model")}.`;
  return `${start} This spends at most ${usd(roundUp(maxUsd))}.`;
}

/** A server's words stay on their own line, so that they cannot pass for another line of the report. */
function formatRow(mark: string, topic: string, text: string): string {
  return `  ${mark.padEnd(MARK_WIDTH)}${topic.padEnd(TOPIC_WIDTH)}${oneLine(text)}`;
}

function describeCheck([topic, { level, text, remedy }]: [string, Check]): string[] {
  return [formatRow(MARKS[level], topic.replace("_", " "), text), ...(remedy ? [formatRow("", "", remedy)] : [])];
}

function describeModel(report: ModelReport): string {
  const { model, used_by, scripted, settings_from, checks, run_id } = report;
  const users = used_by.length > 0 ? `, used by ${used_by.join(", ")}` : "";
  return [
    oneLine(model + users),
    ...(scripted ? ["  It is scripted, so it was not called."] : []),
    ...Object.entries(checks).flatMap(describeCheck),
    ...(settings_from ? [formatRow("", "settings", `sent as in ${settings_from}`)] : []),
    ...(run_id ? [formatRow("", "cost", `${formatCost(report.cost_usd, report.assumed_usd)}, in ${run_id}`)] : []),
  ].join("\n");
}

export function describeDoctorReport({ models, problems, cost_usd, assumed_usd }: DoctorReport): string {
  const faults = problems.length + models.flatMap(findFaults).length;
  const warnings = models.flatMap(({ checks }) => Object.values(checks)).filter(({ level }) => level === "warning");
  const counts = `${plural(faults, "fault")}, ${plural(warnings.length, "warning")}`;
  const summary = `Checked ${plural(models.length, "model")}: ${counts}. Spent ${formatCost(cost_usd, assumed_usd)}.`;
  return [...models.map(describeModel), ...problems, summary].join("\n\n");
}
