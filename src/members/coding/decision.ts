import type { Ask, ToolResult } from "../../journal/events.ts";
import type { CallState } from "../../journal/state.ts";
import { waitForPerson } from "../../policy/pendings.ts";
import { record, type Task } from "../../policy/task.ts";

export function endCall(task: Task, { key, part, result: known }: CallState, result: ToolResult): void {
  if (!known) record(task, { type: "tool.ended", call: key, tool: part.tool, result });
}

/** Gives the denial, or nothing for an approval. The protocol has no room for a reason, so that follows as a note. */
export async function awaitPermission(
  task: Task,
  call: CallState,
  subject: string,
  ask: Ask,
): Promise<ToolResult | undefined> {
  const { verdict, text } = await waitForPerson(task, call, subject, ask);
  if (verdict === "approved") return undefined;
  const mail = `reason ${call.key}`;
  if (text && !task.run.state.mail.has(mail)) {
    record(task, { type: "task.noted", mail, text: `I denied your request (${ask.tool}), because: ${text}` });
  }
  return { ok: false, refused: "denied", rule: ask.rule, text: "A person denied this call, so it was not made." };
}
