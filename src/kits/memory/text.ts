import { holdsPhrase } from "../../policy/rails/deny-stage.ts";
import { redactPii } from "../../policy/rails/pii/redact.ts";
import type { Task } from "../../policy/task.ts";
import type { Note } from "../../store/memories/in-runs.ts";

/** Characters that a model reads and a person does not see: tags, and those that turn the direction of writing. */
const HIDDEN = /[\u{e0000}-\u{e007f}\u202a-\u202e\u2066-\u2069]/gu;

/** A memory is one line, so it cannot pass for another note or for the end of them. Equal words give equal text. */
export function cleanText(text: string): string {
  return text
    .toWellFormed()
    .replace(HIDDEN, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .normalize();
}

/** A memory may be older than a secret or a rail, or come from another department. A rail withholds only that one. */
export function screenText({ run, member }: Task, text: string): string {
  const rails = member.rails.flatMap(({ input }) => input ?? []);
  if (rails.some(({ deny }) => deny && holdsPhrase(deny, text))) return "[A rail withholds this note.]";
  const masked = run.secrets.mask(text);
  return rails.some(({ redact_pii }) => redact_pii) ? redactPii(masked) : masked;
}

export function formatNote(task: Task, { id, text, kept_at }: Note): string {
  const day = kept_at ? ` (${new Date(kept_at).toISOString().slice(0, 10)})` : "";
  return `- ${id}${day}: ${JSON.stringify(screenText(task, text))}`;
}
