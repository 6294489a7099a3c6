import { sha256 } from "../../base/hash.ts";
import type { JsonSchema } from "../../definitions/schemas/common.ts";
import { changesOutside, type GatedTool } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { CallState } from "../../journal/state.ts";
import type { Outgoing } from "../../net/egress.ts";
import type { Task, TaskView } from "../task.ts";

/** Something that a member is about to do, validated and rendered. */
export interface Intent<Of extends TaskView = Task> {
  task: Of;
  /** Absent when the whole task is the effect, as for a remote or coding agent. */
  call?: CallState;
  tool: GatedTool;
  args: Record<string, unknown>;
  /** What the journal holds in place of `args`, for a text that must stay erasable. */
  recordedArgs?: Record<string, unknown>;
  request?: Outgoing;
  /** What makes two of these the same write, when that is not the tool and its request. */
  identity?: unknown;
  /** The schema of `args`, when they are the call's own. An approver may then change them. */
  schema?: JsonSchema;
}

/** An intent that can be judged, but not acted on. */
export type Proposal = Intent<TaskView>;
export type CallProposal = Proposal & { call: CallState };

/** One call of a member's tool. */
export type CallIntent = Intent & { call: CallState };

/** Names the effect within its run. */
export function getIntentKey({ task, call }: Proposal): string {
  return call?.key ?? task.state.origin.task;
}

export function refuseByRule(rule: string, text: string): ToolResult {
  return { ok: false, refused: "rule", rule, text: `Refused by ${rule}: ${text}` };
}

/** What a write to the outside acts on. An HTTP action keeps it when its tool is renamed. */
export function hashTarget({ task, call, tool }: Proposal): string | undefined {
  if (!changesOutside(tool)) return undefined;
  const { action } = tool;
  const named = call ? tool.name : `agent ${task.member.slug}`;
  return sha256(action?.type === "http" ? `${action.method} ${action.url}` : named).slice(0, 16);
}
