import { canonicalJson, parseJsonOr } from "../../base/json-text.ts";
import { getProperties } from "../../definitions/schemas/json-schema.ts";
import { changesOutside, isAmong, listRequiredTools, listRequirements } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import { type CallState, listReplies } from "../../journal/state.ts";
import { MASK } from "../../net/secrets.ts";
import { findTrippedRail, hasOutputRails, type TrippedRail } from "../rails/rails.ts";
import { listLabelledTexts, listValues } from "../rails/values.ts";
import { record, type Task, type TaskView } from "../task.ts";
import type { Versions } from "./current.ts";
import type { Proposal } from "./intent.ts";
import { refuseByRule } from "./intent.ts";
import { listCallsOfEarlierSteps } from "./tool-steps.ts";

// The gates that refuse a call outright, with no person asked and no ledger read.

/** Hears of the rail that a call has tripped. */
type OnTrip = (rule: string) => void;

/** A model's calls are masked like all that it says, so the service would get the mask in place of what was meant. */
function checkMasked({ call, tool, args }: Proposal): ToolResult | undefined {
  if (!call || !changesOutside(tool) || !listLabelledTexts(args).some((text) => text.includes(MASK))) return undefined;
  return refuseByRule(
    "the masking of secrets",
    `the call was not made, because its arguments hold a secret, or the ${MASK} that stands for one. Call again without that, or say that it could not be sent.`,
  );
}

/** A write is refused and never redacted: a request that says "[email]" would do something that nobody asked for. */
async function checkArgumentRails(
  { task, call, tool, args }: Proposal,
  onTrip?: OnTrip,
): Promise<ToolResult | undefined> {
  // A brief has passed the rails of the member that wrote it.
  if (!call || !(changesOutside(tool) || tool.leavesLater) || !hasOutputRails(task.member)) return undefined;
  const read = Object.fromEntries(Object.entries(args).filter(([name]) => !tool.skip_rails?.includes(name)));
  const tripped = await findTrippedRail(task, listLabelledTexts(read), listValues(read));
  if (tripped) onTrip?.(tripped.rule);
  return tripped && refuseByRail(tripped);
}

export function refuseTripped(task: Task, tripped: TrippedRail): ToolResult {
  record(task, { type: "rail.blocked", rule: tripped.rule });
  return refuseByRail(tripped);
}

function refuseByRail({ rule, cause }: TrippedRail): ToolResult {
  return refuseByRule(
    rule,
    `the call was not made, because ${cause}. Call again without that, or say that it could not be sent.`,
  );
}

/** One tool may take an id as a number, and another as a string. */
const asText = (value: unknown): string => (typeof value === "string" ? value : canonicalJson(value ?? null));

/** A repeat that was answered from the record was never started, so only the model's own words have its arguments. */
function readCallArguments({ arguments: sent, part }: CallState): Record<string, unknown> {
  return sent ?? { ...Object(parseJsonOr(part.input, {})) };
}

/** Calls in the same reply do not count: the model wrote this one without having seen their results. */
function listCallsOfEarlierTurns({ state }: TaskView, call: CallState): CallState[] {
  const replies = listReplies(state.history);
  const turn = replies.findIndex(({ calls }) => calls.includes(call));
  return replies.slice(0, turn).flatMap(({ calls }) => calls);
}

function checkRequires({ task, call, tool, args }: Proposal): ToolResult | undefined {
  if (!tool.requires || !call) return undefined;
  const isStep = task.state.tool !== undefined;
  const before = isStep ? listCallsOfEarlierSteps(task, listRequiredTools(tool)) : listCallsOfEarlierTurns(task, call);
  const succeeded = before.filter(({ result }) => result?.ok);

  const missing = listRequirements(tool).flatMap(({ tool: name, match }) => {
    const earlier = succeeded.filter(({ part }) => part.tool === name).map(readCallArguments);
    const declared = getProperties(task.member.agent.tools?.find((one) => one.name === name)?.input_schema);
    const isShared = (key: string): boolean => [declared, ...earlier].some((keys) => Object.hasOwn(keys, key));
    const compared = match ?? Object.keys(args).filter(isShared);
    if (earlier.some((before) => compared.every((key) => asText(before[key]) === asText(args[key])))) return [];
    const wanted = JSON.stringify(Object.fromEntries(compared.map((key) => [key, args[key]])));
    return compared.length > 0 ? `${name} with ${wanted}` : name;
  });
  if (missing.length === 0) return undefined;
  const calls = missing.join(" and ");
  const text = isStep ? `no step before this one has called ${calls}.` : `call ${calls} first, and read the result.`;
  return refuseByRule(`requires in ${task.member.file}`, text);
}

export function checkDenied({ member, run }: TaskView, tool: string): ToolResult | undefined {
  if (!isAmong(tool, member.deniedTools)) return undefined;
  return refuseByRule(`deny_tools in ${run.team.file}`, `${tool} may not be called here.`);
}

export async function checkRules({ all }: Versions<TaskView>, onTrip?: OnTrip): Promise<ToolResult | undefined> {
  const railsRead = new Set<string>();
  for (const version of all) {
    const { task, call, tool } = version;
    const rails = JSON.stringify([task.member.rails, tool.skip_rails]);
    const refusal =
      (call && checkDenied(task, tool.name)) ??
      checkRequires(version) ??
      checkMasked(version) ??
      (railsRead.has(rails) ? undefined : await checkArgumentRails(version, onTrip));
    if (refusal) return refusal;
    railsRead.add(rails);
  }
  return undefined;
}
