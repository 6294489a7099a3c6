import { canonicalJson } from "../../base/json-text.ts";
import { getProperties } from "../../definitions/schemas/json-schema.ts";
import { listRequirements } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import { type CallState, listReplies } from "../../journal/state.ts";
import { type Intent, refuseByRule } from "./intent.ts";

/** One tool may take an id as a number, and another as a string. */
const asText = (value: unknown): string => (typeof value === "string" ? value : canonicalJson(value ?? null));

/** A repeat that was answered from the record was never started, so only the model's own words have its arguments. */
function readCallArguments({ arguments: sent, part }: CallState): Record<string, unknown> {
  try {
    return sent ?? { ...JSON.parse(part.input) };
  } catch {
    return {};
  }
}

/** Calls in the same reply do not count: the model wrote this one without having seen their results. */
export function checkRequires({ task, call, tool, args }: Intent): ToolResult | undefined {
  if (!tool.requires || !call) return undefined;
  const replies = listReplies(task.state.history);
  const turn = replies.findIndex(({ calls }) => calls.includes(call));
  const succeeded = replies.slice(0, turn).flatMap(({ calls }) => calls.filter(({ result }) => result?.ok));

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
  return refuseByRule(`requires in ${task.member.file}`, `call ${missing.join(" and ")} first, and read the result.`);
}
