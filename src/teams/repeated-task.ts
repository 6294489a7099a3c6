import type { Outcome } from "../journal/events.ts";
import type { Notice, TaskState } from "../journal/state.ts";
import { outputText, parseOutput } from "../members/answer.ts";
import { SEND_MESSAGE } from "../members/remote/reach.ts";
import { failure } from "../policy/halt.ts";
import { waitForPerson } from "../policy/pendings.ts";
import { passRails } from "../policy/rails.ts";
import { earlierTasks, ruleOf } from "../policy/repeats.ts";
import type { Task } from "../policy/task.ts";

type Answer = Pick<Outcome, "output" | "files" | "degraded">;

/** It must pass today's rails and schema. Work that was pushed cannot stand in, since this task holds no commit. */
async function answerAgain(task: Task, earlier: Outcome | undefined, notice: string): Promise<Answer | undefined> {
  if (earlier?.status !== "completed" || earlier.commits) return undefined;
  const { files, degraded } = earlier;
  const text = await passRails(task, "output", outputText(earlier.output));
  const schema = task.member.agent.output_schema;
  if (!schema) return { output: task.state.call ? `${notice} Its answer then:\n\n${text}` : text, files, degraded };
  const parsed = await parseOutput(text, schema);
  return "value" in parsed ? { output: parsed.value, files, degraded } : undefined;
}

/** Whether the agent is about to be set to work: for the first time, or after a retry. Work under way is only followed. */
function isUnsent({ remote, coding, history }: TaskState): boolean {
  if (remote) return remote.phase === "unsent" && !remote.taskId && !remote.ends && history.at(-1)?.role === "user";
  return !coding || (coding.phase === "stopped" && coding.stop?.reason === "interrupted");
}

/**
 * A remote or coding agent may do anything with a brief, so among forks its whole task is one write. Gives nothing when
 * the brief may be sent. After a denial it gives the earlier answer, or throws a Halt when there is none.
 */
export async function unlessRepeated(task: Task): Promise<Answer | undefined> {
  const { state, member } = task;
  const repeat = isUnsent(state) ? await earlierTasks(task) : undefined;
  if (!repeat) return undefined;
  const { text } = state.history[0] as Notice;
  const ask = { kind: "approval", tool: SEND_MESSAGE, arguments: { text }, rule: ruleOf(repeat) } as const;
  const { verdict, text: reason } = await waitForPerson(task, undefined, repeat.subject, ask);
  if (verdict === "approved") {
    const now = await earlierTasks(task);
    return now && now.subject !== repeat.subject ? unlessRepeated(task) : undefined;
  }
  const earlier = repeat.deeds.find((deed) => deed.task.origin.member === member.alias)?.task.outcome;
  const was = earlier?.status === "completed" ? "was already done" : "may already have been done";
  const notice = `A person chose not to send ${member.alias} this task again, because it ${was} in another run.`;
  const answer = await answerAgain(task, earlier, notice);
  if (answer) return answer;
  throw failure("denied", member.alias, reason ? `${notice} Their reason: ${reason}` : notice);
}
