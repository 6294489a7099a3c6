import { type Answer, type Outcome, REPEATED_TASK } from "../journal/events.ts";
import type { Notice } from "../journal/state.ts";
import type { Intent } from "../policy/gates/intent.ts";
import type { Blocked } from "../policy/gates/pass.ts";
import { wholeTaskTool } from "../policy/gates/whole-task.ts";
import { failure, Halt } from "../policy/halt.ts";
import { passRails } from "../policy/rails/rails.ts";
import type { Task } from "../policy/task.ts";
import { formatOutput, parseOutput } from "./answer.ts";
import type { Assignment } from "./assignment.ts";

// A remote or coding agent's task, as the gates see it.

export function describeWholeTask(task: Assignment): Intent {
  const { state, member, run, earlier } = task;
  const { text, files = [] } = state.history.findLast((entry) => entry.role === "user") as Notice;
  const { chat, request, run_id } = run.state.start;
  const { card_url, vars } = member.agent.remote ?? {};
  const said = [text, files.map(({ sha256 }) => sha256)];
  const place = [chat ? request?.digest : run_id, state.origin.task, state.history.length];
  // An agent that is given the conversation so far knows what it has done, and "go on" may well be said twice.
  const isFollowUp = state.history.length > 1 || earlier.some(({ remote }) => remote?.contextId);
  // The wiring sends what its author meant it to, so only a regenerated chat makes it repeat itself, in whatever words.
  const isWired = !state.call && state.history.length === 1;
  const identity = [card_url, vars, isWired ? place : isFollowUp ? [said, place] : said];
  const brief = member.agent.coding_agent ? (state.history[0] as Notice).text : text;
  return { task, tool: wholeTaskTool(member.agent), args: { text: brief }, identity };
}

/** It must pass today's rails and schema. Work that was pushed cannot stand in, since this task holds no commit. */
async function answerAgain(task: Task, earlier: Outcome | undefined, notice: string): Promise<Answer | undefined> {
  if (earlier?.status !== "completed" || earlier.commits) return undefined;
  const { files, degraded } = earlier;
  const text = await passRails(task, "output", formatOutput(earlier.output));
  const schema = task.member.agent.output_schema;
  if (!schema) return { output: task.state.call ? `${notice} Its answer then:\n\n${text}` : text, files, degraded };
  const parsed = await parseOutput(text, schema);
  return "value" in parsed ? { output: parsed.value, files, degraded } : undefined;
}

/** The earlier answer stands for a task that is not sent again. Throws a Halt when there is none. */
export async function answerForHeldTask(task: Task, { result, earlier }: Blocked): Promise<Answer> {
  const { alias, agent } = task.member;
  if (result.ends) throw new Halt(result.ends.status, result.ends.reason);
  const outcome = earlier?.task.outcome;
  const was = outcome?.status === "completed" ? "was already done" : "may already have been done";
  const notice = result.same_as
    ? `${alias} was not sent this task again, because it ${was}. If a second one is really wanted, send it again, and a person will decide.`
    : `A person chose not to send ${alias} this task again, because it ${was}.`;
  const answer = await answerAgain(task, outcome, notice);
  if (answer) return { ...answer, same_as: agent.remote && earlier?.task.origin.task };
  if (result.same_as) throw failure(REPEATED_TASK, alias, notice);
  const text = `${alias} was not sent its task. ${result.text}`;
  throw failure(result.refused === "expired" ? "approval_expired" : "denied", alias, text);
}
