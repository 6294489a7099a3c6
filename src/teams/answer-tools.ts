import { z } from "zod";
import { listCallees, type Member } from "../definitions/compile/team.ts";
import type { ToolResult } from "../journal/events.ts";
import { type CallState, listSiblingCalls, type TaskState } from "../journal/state.ts";
import { formatOutput } from "../members/answer.ts";
import { passRails } from "../policy/rails/rails.ts";
import type { Task } from "../policy/task.ts";
import { builtIn, recordStart } from "../tools/built-in.ts";
import { invalid, type Tool } from "../tools/tool.ts";
import { oneOf } from "./briefs.ts";
import { passFileOn } from "./file-tools.ts";
import { renderPage } from "./results.ts";
import { listOrderedTasks } from "./threads.ts";

interface Reference {
  agent: string;
  context_id?: string;
  offset?: number;
}

const GIVE_RESULTS = ["delegate", "submit_plan", "collect_agents"];

/** Only what the model had seen when it wrote this call, so the choice never depends on which task ends first. */
async function findReferredTask(task: Task, call: CallState, reference: Reference): Promise<TaskState | undefined> {
  const { agent, context_id } = reference;
  if (context_id !== undefined) await task.run.conversation.findThread(context_id);
  const beside = listSiblingCalls(task.state, call).flatMap(({ tasks }) => tasks);
  const listSeen = (thread?: string): TaskState[] =>
    listOrderedTasks(task.run, task.state, agent, thread).filter((callee) => !beside.includes(callee));
  const seen = listSeen();
  // An id that the model has made up does no harm where there is only one task that it can mean.
  const isOnlyOne = seen.every(({ thread }) => thread === seen[0]?.thread);
  return listSeen(context_id).at(-1) ?? (isOnlyOne ? seen.at(-1) : undefined);
}

async function forward(task: Task, call: CallState, reference: Reference): Promise<ToolResult> {
  const calls = listSiblingCalls(task.state, call);
  if (calls.find(({ part }) => part.tool === call.part.tool) !== call) {
    return invalid("Not forwarded: only the first forward_answer in a reply counts.");
  }
  if (calls.some(({ part }) => GIVE_RESULTS.includes(part.tool))) {
    return invalid("Not forwarded: read the results of this reply's other calls first.");
  }
  const outcome = (await findReferredTask(task, call, reference))?.outcome;
  if (outcome?.status !== "completed")
    return invalid(`${reference.agent} has given you no completed answer to forward. Give it the work first.`);
  recordStart(task, call, reference);
  await task.scope.hold();
  const answer = await passRails(task, "output", formatOutput(outcome.output));
  const files = outcome.files && (await Promise.all(outcome.files.map((file) => passFileOn(task, call, file))));
  return { ok: true, text: "Forwarded.", answer, files };
}

async function read(task: Task, call: CallState, reference: Reference): Promise<ToolResult> {
  const text = formatOutput((await findReferredTask(task, call, reference))?.outcome?.output);
  const { offset = 0 } = reference;
  if (!text) return invalid(`${reference.agent} has given you no answer to read. Give it the work first.`);
  if (offset >= text.length) return invalid(`That answer of ${reference.agent} has ${text.length} characters.`);
  recordStart(task, call, reference);
  return { ok: true, text: renderPage(text, offset) };
}

/** For a member that is given other members' answers, by whichever route. */
export function answerTools(member: Member): Tool[] {
  const callees = listCallees(member);
  if (callees.length === 0) return [];
  // A model that is not told what must come first takes these for ways to look something up.
  const after = member.routes.length > 0 ? "delegate" : "a member's work";
  const reference = { agent: oneOf(callees), context_id: z.string().optional() };
  return [
    builtIn({
      name: "forward_answer",
      description: `After ${after}: end with its answer.`,
      input: z.object(reference),
      run: forward,
    }),
    builtIn({
      name: "read_result",
      description: `After ${after}: read more of it.`,
      input: z.object({ ...reference, offset: z.int().min(0).meta({ minimum: undefined }).optional() }),
      run: read,
    }),
  ];
}
