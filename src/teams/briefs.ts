import { z } from "zod";
import { getMember } from "../definitions/compile/team.ts";
import type { Reason, ToolResult } from "../journal/events.ts";
import type { CallState, TaskState } from "../journal/state.ts";
import type { Task } from "../policy/task.ts";
import { builtIn } from "../tools/built-in.ts";
import { findHeld } from "../tools/held-files.ts";
import { invalid, type Tool } from "../tools/tool.ts";
import type { Order } from "./run-task.ts";
import { listOrderedTasks, newThread } from "./threads.ts";

/** Models write a list where text is asked for often enough that both are taken. */
const words = z.preprocess((value) => (Array.isArray(value) ? value.join("\n") : value), z.string()).optional();

/** A goal can say all of this, so they are taken from a script or a prompt that names them, and not offered. */
const BRIEF_SECTIONS = ["scope", "constraints", "deliverable", "stop_condition"];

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
  if (!hasFiles) return {};
  return { files: z.array(z.string()).optional().describe("Names or ids of your files, to hand over.") };
}

function briefSchema(aliases: string[], hasFiles: boolean): z.ZodType<Brief> {
  return z.object({
    agent: oneOf(aliases),
    goal: z.string().describe("The whole request, with all names and numbers."),
    ...Object.fromEntries(BRIEF_SECTIONS.map((key) => [key, words])),
    ...filesKey(hasFiles),
    context_id: z.string().optional().describe("Omit, or copy from an earlier result."),
  }) as z.ZodType<Brief>;
}

export function briefText({ goal, scope, constraints, deliverable, stop_condition }: Brief): string {
  const sections = { Scope: scope, Constraints: constraints, Deliverable: deliverable, "Stop when": stop_condition };
  const given = Object.entries(sections).flatMap(([label, text]) => (text ? [`${label}: ${text}`] : []));
  return [goal, ...given].join("\n\n");
}

/** The task that a brief continues. Its writer can continue only what it ordered from that member. */
function findContinued({ run, state }: Task, call: CallState, { agent, context_id }: Brief): TaskState | undefined {
  if (context_id === undefined) return undefined;
  return listOrderedTasks(run, state, agent, context_id).findLast((ordered) => ordered.call !== call);
}

/** The refusal of a brief that names a file that its writer lacks, or a task that cannot be continued yet. */
export function checkBrief(task: Task, call: CallState, brief: Brief): ToolResult | undefined {
  if (call.tasks.length > 0) return undefined;
  const held = findHeld(task, brief.files);
  if (typeof held === "string") return invalid(held);
  const continued = findContinued(task, call, brief);
  if (!continued || continued.outcome) return undefined;
  return invalid("That task has not finished, so it cannot be continued yet.");
}

/** Models fill in any id that they have, such as an order's. That starts a new task, and the result says so. */
function noteIgnoredContext(result: ToolResult, { context_id }: Brief): ToolResult {
  if (context_id === undefined || result.thread === undefined || result.thread === context_id) return result;
  const note = " [Your context_id named no task and was ignored.]";
  return { ...result, text: result.text.replace(/$/m, note) };
}

interface BriefTool extends Pick<Tool, "name" | "description"> {
  aliases: string[];
  hasFiles: boolean;
  run(task: Task, call: CallState, brief: Brief): Promise<ToolResult>;
}

/** A tool that gives a brief to one of these members. */
export function briefTool({ aliases, hasFiles, run, ...tool }: BriefTool): Tool {
  return builtIn({
    ...tool,
    input: briefSchema(aliases, hasFiles),
    unlisted: BRIEF_SECTIONS,
    speaks: true,
    delegates: true,
    async run(task, call, brief) {
      if (brief.context_id !== undefined) await task.run.conversation.findThread(brief.context_id);
      return noteIgnoredContext(await run(task, call, brief), brief);
    },
  });
}

export function createOrder(task: Task, call: CallState, brief: Brief, text = briefText(brief)): Order {
  const { run, state } = task;
  const held = findHeld(task, brief.files);
  return {
    id: call.key,
    member: getMember(run.team, brief.agent),
    thread: findContinued(task, call, brief)?.thread ?? newThread(run, brief.agent, call.key),
    brief: () => text,
    files: typeof held === "string" ? [] : held,
    caller: { task: state, call },
  };
}

export function toLimitRefusal(limit: Reason): ToolResult {
  const text = `Refused: the limit ${limit.setting} (${limit.limit}) is reached. Do not try again. Answer with what you have.`;
  return { ok: false, refused: "limit", limit, text };
}
