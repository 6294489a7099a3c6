import { foldName } from "../definitions/people.ts";
import type { Outcome, Pending } from "../journal/events.ts";

// Two columns let the overview count thousands of runs and pendings in SQL, with no journal read.

/** What the runs that went wrong in one way have in common. It holds no text of a user, a model or a service. */
export interface Cause {
  /** That of the run's reason, or of its first gap. */
  code: string;
  member?: string;
  /** What a model or a service answered. A refused key and an overload have one code, and need different remedies. */
  http_status?: number;
}

/** For `runs.cause`. A run that went well, or was canceled, has none. */
export function encodeCause({ status, reason, gaps }: Outcome): string | undefined {
  const source = status === "completed" ? gaps?.[0] : reason;
  if (!source || status === "canceled") return undefined;
  const [, answered] = /\bHTTP ([45]\d\d)\b/.exec(source.message) ?? [];
  const http_status = answered === undefined ? undefined : Number(answered);
  return JSON.stringify({ code: source.code, member: source.member ?? undefined, http_status } satisfies Cause);
}

/**
 * The columns of `pendings` that hold all that has a part in who may decide one. A lone starter is kept apart from the
 * terms, so that the pendings of an app's many users fall into one group.
 */
export function encodeTerms({ kind, member, path, tool, step, by, self, started_by }: Pending) {
  const [starter] = started_by?.length === 1 ? started_by : [];
  const terms = JSON.stringify({ kind, member, path, tool, step, by, self, started_by: starter ? [] : started_by });
  return { terms, starter: starter ? foldName(starter.trim()) : null };
}
