import { z } from "zod";
import { memberOf } from "../definitions/team.ts";
import type { Reason, ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import type { Task } from "../policy/task.ts";
import { invalid } from "../tools/tool.ts";
import { findHeld } from "./attachments.ts";
import type { Order } from "./run-task.ts";
import { newThread, tasksOrdered } from "./threads.ts";

/** Models write a list where text is asked for often enough that both are taken. */
const words = (description: string) =>
  z
    .preprocess((value) => (Array.isArray(value) ? value.join("\n") : value), z.string())
    .optional()
    .describe(description);

/** Routing is closed: every tool that names a member takes only the aliases that its caller may reach. */
export function oneOf(aliases: string[]): z.ZodEnum<Record<string, string>> {
  return z.enum(aliases, `not a member that you can call. Choose from: ${aliases.join(", ")}`);
}

export interface Brief {
  agent: string;
  goal: string;
  scope?: string;
  constraints?: string;
  deliverable?: string;
  stop_condition?: string;
  files?: string[];
  context_id?: string;
}

/** Offered only to a task that can have files, so that no other request pays for it. */
export function filesKey(hasFiles: boolean): { files?: z.ZodType<string[] | undefined> } {
  return hasFiles
    ? { files: z.array(z.string()).optional().describe("Names or ids of your files, to hand over.") }
    : {};
}

export function briefSchema(aliases: string[], hasFiles: boolean): z.ZodType<Brief> {
  return z.object({
    agent: oneOf(aliases),
    goal: z.string().describe("What to do, with every fact that is needed."),
    scope: words("What to cover, and what to leave alone."),
    constraints: words("Rules to keep."),
    deliverable: words("What to send back, and in what form."),
    stop_condition: words("When to stop."),
    ...filesKey(hasFiles),
    context_id: z.string().optional().describe("From an earlier result of this member, to continue that task."),
  }) as z.ZodType<Brief>;
}

export function briefText({ goal, scope, constraints, deliverable, stop_condition }: Brief): string {
  const sections = { Scope: scope, Constraints: constraints, Deliverable: deliverable, "Stop when": stop_condition };
  const given = Object.entries(sections).flatMap(([label, text]) => (text ? [`${label}: ${text}`] : []));
  return [goal, ...given].join("\n\n");
}

/** The refusal of a brief that names a file that its writer lacks, or a task that cannot be continued. */
export function checkBrief(task: Task, call: CallState, { agent, context_id, files }: Brief): ToolResult | undefined {
  const { run, state } = task;
  if (call.tasks.length > 0) return undefined;
  const held = findHeld(task, files);
  if (typeof held === "string") return invalid(held);
  if (context_id === undefined) return undefined;
  const continued = tasksOrdered(run, state, agent, context_id).at(-1);
  if (!continued)
    return invalid(`You have started no task of ${agent} with that context_id. Leave it out to start one.`);
  return continued.outcome ? undefined : invalid("That task has not finished, so it cannot be continued yet.");
}

export function orderOf(task: Task, call: CallState, brief: Brief, text = briefText(brief)): Order {
  const { run, state } = task;
  const held = findHeld(task, brief.files);
  return {
    id: call.key,
    member: memberOf(run.team, brief.agent),
    thread: brief.context_id ?? newThread(run, brief.agent, call.key),
    brief: () => text,
    files: typeof held === "string" ? [] : held,
    caller: { task: state, call },
  };
}

export function refusedBy(limit: Reason): ToolResult {
  const text = `Refused: the limit ${limit.setting} (${limit.limit}) is reached. Do not try again. Answer with what you have.`;
  return { ok: false, refused: "limit", limit, text };
}
