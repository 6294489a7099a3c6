import { formatOutput } from "../../members/answer.ts";
import type { CallerResult } from "../caller-view.ts";

/**
 * A reply that leaves its run unfinished ends with this line. Clients send replies back as history, so it is how the
 * next message finds that run: after a restart too, and among chats that read the same.
 */
const REFERENCE = /\n\n\(Reference: (run_\w+)(?:, (p_\w+))?\)\s*$/;

const COME_BACK = "Send any message here later to get the result. It is not passed on to the team.";

const WAITS = Object.entries({
  approval: "This waits for a person's approval, which cannot be given in this chat.",
  outcome_unknown: "This waits for a person to find out whether an action took effect.",
  sign_in: "This waits for a person to sign in to a service, which cannot be done in this chat.",
});

export interface Reference {
  run: string;
  /** The pending that the reply asked about. */
  question?: string;
}

export function findReference(text: string): Reference | undefined {
  const [, run, question] = REFERENCE.exec(text) ?? [];
  return run === undefined ? undefined : { run, question };
}

export const withoutReference = (text: string): string => text.replace(REFERENCE, "");

/** Says what a run waits for, given the kinds of its pendings. */
export function describeWait(kinds: string[]): string {
  return WAITS.find(([kind]) => kinds.includes(kind))?.[1] ?? "This waits for a person.";
}

/** What a run that completed or was stopped has left undone, if anything. */
export function describeShortfall({ status, degraded, partial, reason }: CallerResult): string {
  return [
    degraded && "[Some of the work did not complete, so this answer may have gaps.]",
    status === "stopped" && `[${partial ? "This answer is partial." : "There is no answer."} ${reason?.message}]`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function unfinished({ run_id, status, pending }: CallerResult): string {
  const asked = pending.find(({ kind }) => kind === "question");
  if (asked) return `${asked.question}\n\n(Reference: ${run_id}, ${asked.id})`;
  const waiting = describeWait(pending.map(({ kind }) => kind));
  const cause = status === "working" ? "The work is not finished yet." : waiting;
  return `${cause} ${COME_BACK}\n\n(Reference: ${run_id})`;
}

export function failureText({ reason, run_id, pending }: CallerResult): string {
  const doubt =
    pending.length > 0 ? " An action was cut short, and a person will find out whether it took effect." : "";
  return `${reason?.message} What ${run_id} had already done is not undone.${doubt}`;
}

/** What the assistant says of a run that has come to rest. A completed structured answer is its JSON alone. */
export function formatReply(result: CallerResult, baseUrl: string): string {
  const { status, output, files } = result;
  if (status === "working" || status === "waiting") return unfinished(result);
  if (status === "failed" || status === "canceled") return failureText(result);
  if (status === "completed" && typeof output !== "string") return formatOutput(output);
  return [
    formatOutput(output),
    ...files.map((file) => `${file.name}: ${"url" in file ? file.url : `${baseUrl}/api/v1/files/${file.id}`}`),
    describeShortfall(result),
  ]
    .filter(Boolean)
    .join("\n\n");
}
