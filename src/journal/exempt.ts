import type { Attachment, CallPart, Commit, FileLink, Gap, Outcome, Pending, Reason, ToolResult } from "./values.ts";

// Secrets are masked in all of an event's text, at any depth. An exemption names the strings that are not text, and
// that must survive a secret which happens to be a common word.

/** An id, a name or a code of Dept's own. It is never masked. */
export const EXACT = "exact";

/**
 * An id, a name or a signature from a model or a service, which expects it back unchanged. It is masked only if it has
 * the shape of text, or holds a secret that is too long to be there by chance.
 */
export const TOKEN = "token";

/** Stands for every key of a map. The keys themselves are taken as tokens. */
export const ANY_KEY = "*";

/** For an object, it names the exempt fields and keeps all its keys. For a list, it applies to each item. */
export type Exemption = typeof EXACT | typeof TOKEN | { [field: string]: Exemption | undefined };

/** The part of an object's exemption that applies to one of its fields. */
export function narrowExemption(exemption: Exemption | undefined, field: string): Exemption | undefined {
  if (typeof exemption !== "object") return exemption;
  return exemption[Object.hasOwn(exemption, field) ? field : ANY_KEY];
}

type Item<Value> = Exclude<Value extends (infer One)[] ? One : Value, null | undefined>;
type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;
type Field<Union, Key> = Union extends unknown ? (Key extends keyof Union ? Item<Union[Key]> : never) : never;

/** Masking would break a literal such as "failed", and the keys of an interface. */
type NeedsExemption<Value> = Value extends string
  ? string extends Value
    ? never
    : true
  : Value extends object
    ? string extends keyof Value
      ? never
      : true
    : never;

type RequiredFields<Value> = {
  [Key in KeyOfAny<Value>]: true extends NeedsExemption<Field<Value, Key>> ? Key : never;
}[KeyOfAny<Value>];

type ExemptionOf<Value> = [Value] extends [string]
  ? typeof EXACT | typeof TOKEN
  : string extends keyof Value
    ? typeof TOKEN | { [ANY_KEY]: Exemption }
    : Exemptions<Value>;

/** The exemptions of a type's fields. It does not compile without those of the fields that masking would break. */
export type Exemptions<Value> = { [Key in KeyOfAny<Value>]?: ExemptionOf<Field<Value, Key>> } & {
  [Key in RequiredFields<Value> & PropertyKey]: unknown;
};

export const REASON: Exemptions<Reason> = { code: EXACT, member: EXACT, setting: EXACT };
export const FILE: Exemptions<Attachment | FileLink> = { id: EXACT, sha256: EXACT, media_type: TOKEN };
export const PART: Exemptions<CallPart> = { type: EXACT, id: TOKEN, tool: TOKEN, opaque: TOKEN };
export const ENDING: Exemptions<Required<ToolResult>["ends"]> = { status: EXACT, reason: REASON };
const GAP: Exemptions<Gap> = { code: EXACT, task: EXACT, member: EXACT };

export const COMMIT: Exemptions<Commit> = {
  repository: EXACT,
  branch: EXACT,
  commit: EXACT,
  base: EXACT,
  member: EXACT,
  pushed_at: EXACT,
};

export const OUTCOME: Exemptions<Outcome> = { ...ENDING, gaps: GAP, same_as: EXACT, files: FILE, commits: COMMIT };

export const RESULT: Exemptions<ToolResult> = {
  page: { of: EXACT, file: FILE },
  refused: EXACT,
  same_as: EXACT,
  thread: EXACT,
  files: FILE,
  pushed: COMMIT,
  ends: ENDING,
  limit: REASON,
};

export const PENDING: Exemptions<Pending> = {
  id: EXACT,
  run_id: EXACT,
  kind: EXACT,
  member: EXACT,
  path: EXACT,
  step: EXACT,
  tool: TOKEN,
  request: { method: EXACT },
  causes: { code: EXACT, writes: { run_id: EXACT, member: EXACT, tool: TOKEN, arguments: {}, outcome: EXACT } },
  sign_in: { agent: EXACT, slot: EXACT, id: EXACT },
  expires_at: EXACT,
  by: EXACT,
  started_by: EXACT,
};
