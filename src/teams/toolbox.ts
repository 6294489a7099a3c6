import { listCallees, type Member } from "../definitions/compile/team.ts";
import { listThreadFiles } from "../journal/task-files.ts";
import type { FileKit } from "../kits/kit.ts";
import type { Task } from "../policy/task.ts";
import { askUser } from "../tools/built-in.ts";
import { manifestTools } from "../tools/declared-tools.ts";
import type { Tool } from "../tools/tool.ts";
import { answerTools } from "./answer-tools.ts";
import { mayReadInPages } from "./attachments.ts";
import { withWorkspaceFiles } from "./brief-files.ts";
import { delegationTools } from "./delegation.ts";
import { attachFile, createAttachWorkspaceFile, readAttachment } from "./file-tools.ts";
import { plannerTools } from "./planner.ts";
import { subagentTools } from "./subagents.ts";

/** By member, then by what it has to do with files. */
const toolboxes = new WeakMap<Member, Map<string, Tool[]>>();

/** A member's own tools and its routes. The team gives it nothing else. */
export function listOwnTools(task: Task, fileKit?: FileKit): Tool[] {
  const { run, state, member } = task;
  const mayBeHanded =
    listCallees(member).length > 0 &&
    [...run.team.members.values()].some(({ agent }) => agent.output_files || agent.remote);
  // Its own files count from the start, so that a task is offered the same tools after a restart.
  const held = member.agent.output_files || mayBeHanded ? undefined : listThreadFiles(run, state);
  const hasFiles = fileKit !== undefined || held?.length !== 0;
  const mustRead = held === undefined || (held.length > 0 && mayReadInPages(task, held));
  const key = `${hasFiles} ${mustRead}`;
  const known = toolboxes.get(member) ?? new Map<string, Tool[]>();
  const tools = known.get(key) ?? [
    ...[delegationTools, plannerTools, subagentTools]
      .flatMap((createTools) => createTools(member, hasFiles))
      .map((tool) => (fileKit && tool.delegates ? withWorkspaceFiles(tool, fileKit) : tool)),
    ...answerTools(member),
    ...(mustRead ? [readAttachment] : []),
    ...(member.agent.output_files ? [fileKit ? createAttachWorkspaceFile(fileKit) : attachFile] : []),
    ...(member.agent.ask_user ? [askUser] : []),
    ...manifestTools(member),
  ];
  toolboxes.set(member, known.set(key, tools));
  return tools;
}
