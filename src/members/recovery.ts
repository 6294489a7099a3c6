import type { Attachment, Charge, ModelFailed, ModelRequested, Reason } from "../journal/events.ts";
import type { ModelError } from "../models/model.ts";
import { MAX_WAIT_MS } from "../models/pacing.ts";
import { outOfRoom, type Reservation } from "../policy/budget.ts";
import { failure, type Halt } from "../policy/halt.ts";
import { stopAt } from "../policy/limits.ts";
import { type Assignment, modelsOf, type Prepared, prepare } from "./request.ts";

const MAX_RETRIES = { transient: 3, rate_limit: 6 };
const MAX_OVERFLOWS = 8;
const MIN_SHRUNK_OUTPUT = 512;
const ABOUT_FILES = /image|vision|multi-?modal|pdf|\bfile|document|content type|media type/i;

/** What to do after a failed attempt. An overflow is tried again only with a request that is really smaller. */
export function recovery(
  task: Assignment,
  prepared: Prepared,
  sent: ModelRequested,
  error: ModelError,
): Omit<ModelFailed, keyof Charge | "type" | "error" | "text"> {
  const { failures, overflows, fallback } = task.state.attempts;
  if ((error.kind === "overflow" || error.kind === "output_cap") && overflows < MAX_OVERFLOWS) {
    const max_bytes = Math.floor(prepared.bytes / 2);
    if (
      error.kind === "overflow" &&
      prepare(task, prepared.resolved, { limitBytes: max_bytes, covers: prepared.covers }).bytes < prepared.bytes * 0.95
    ) {
      return { next: "shrink", max_bytes };
    }
    const max_output_tokens = Math.floor(sent.reserved.output_tokens / 2);
    if (max_output_tokens >= MIN_SHRUNK_OUTPUT) return { next: "shrink", max_output_tokens };
  }
  const retries = error.kind === "transient" || error.kind === "rate_limit" ? MAX_RETRIES[error.kind] : 0;
  if (failures < retries && (error.retryAfterMs ?? 0) <= MAX_WAIT_MS) return { next: "retry" };
  // A test that runs off its script must never reach a live model.
  if (prepared.resolved.model.scripted) return { next: "end" };
  // With no fallback that could work, this error is the one to report.
  const later = modelsOf(task.run.team, task.member, task.run.state.start).slice(fallback + 1);
  return { next: later.some((name) => !task.models.missingKey(name)) ? "fallback" : "end" };
}

export function giveUp({ member }: Assignment, model: string, error: ModelError, files: Attachment[]): Halt {
  const { alias } = member;
  const { kind, retryAfterMs = 0 } = error;
  const message = `The model ${model} failed for ${alias}: ${error.message.replace(/\.$/, "")}.`;
  if (kind === "overflow") {
    const remedy = "Nothing more can be trimmed. Shorten the request, or use a model with a larger context window.";
    return failure("context_overflow", alias, `${message} ${remedy}`);
  }
  if (files.length > 0 && !error.billable && ABOUT_FILES.test(error.message)) {
    const names = files.map(({ name }) => `"${name}"`).join(", ");
    const remedy = `Use a model that takes such files, or say what this one takes with file_parts in ${member.file}.`;
    return failure("unsupported_file", alias, `${message} It was sent ${names}. ${remedy}`);
  }
  const asked = retryAfterMs > MAX_WAIT_MS ? ` It asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s.` : "";
  return failure("model_error", alias, message + asked);
}

/** Why a reply that ran into its output cap is the task's last. It names whatever really set that cap. */
export function truncation({ run, member }: Assignment, { squeezedBy, outputTokens }: Reservation): Reason {
  const { alias } = member;
  if (squeezedBy) return outOfRoom(squeezedBy, alias).reason;
  const limit = run.limits.output(member);
  if (outputTokens >= limit.value) return stopAt(limit, alias, outputTokens, "had its reply truncated").reason;
  const cause = `${alias} had its reply truncated at ${outputTokens} tokens, all that its model has room for.`;
  const message = `${cause} Raise context_window in its file if the model allows, or use a larger model.`;
  return { code: "context_window", message, member: alias, used: outputTokens, limit: outputTokens };
}
