import { parseJsonOr } from "../../base/json-text.ts";
import { findSlots } from "../../definitions/compile/slots.ts";
import type { Member, RailSet, Team } from "../../definitions/compile/team.ts";
import type { Rails } from "../../definitions/schemas/common.ts";
import type { Pending } from "../../journal/values.ts";
import { failure } from "../halt.ts";
import type { TaskView } from "../task.ts";
import { record, type Task } from "../task.ts";
import { isOffline } from "../trial.ts";
import { asShown, denyStage, holdsPhrase } from "./deny-stage.ts";
import { piiStage, redactPii } from "./pii/redact.ts";
import { lengthStage, type Stage, secretStage } from "./text-stages.ts";
import { cleanValue, listLabelledTexts, listValues } from "./values.ts";

type Direction = "input" | "output";

/** Text on its way into or out of a member. Both methods throw a Halt when a rail blocks it. */
export interface RailFilter {
  /** Gives the part that is now safe to show. */
  push(chunk: string): string;
  /** Gives the rest. */
  end(chunk?: string): Promise<string>;
}

export interface TrippedRail {
  rule: string;
  cause: string;
}

export function hasOutputRails({ rails }: Member): boolean {
  return rails.some(({ output }) => output !== undefined);
}

/** The message names the rule and never quotes the text, which would carry it past the rail. */
function block(task: Task, direction: Direction, key: keyof Rails, { file }: RailSet, detail = ""): never {
  const rule = `guardrails.${direction}.${key} in ${file}`;
  record(task, { type: "rail.blocked", rule });
  const { alias } = task.member;
  throw failure("guardrail", alias, `The ${direction} of ${alias} was blocked by ${rule}${detail}.`);
}

/** Anything but a clear yes is a refusal. Gives nothing for a yes, and otherwise what there is to add to the rule. */
async function askService(
  task: TaskView,
  direction: Direction,
  set: RailSet,
  text: string,
): Promise<string | undefined> {
  const service = set[direction]?.http;
  if (!service) return undefined;
  if (isOffline(task.run.state)) {
    return task.run.state.start.trial?.rail_blocks?.some((phrase) => text.includes(phrase)) ? "" : undefined;
  }
  const body = JSON.stringify({ direction, member: task.member.alias, text });
  const exchange = await task.run.egress.send(
    { method: "POST", url: service.url, headers: { "content-type": "application/json" }, body },
    {
      slots: findSlots(set.slots, service.auth_ref),
      isWrite: true,
      timeoutMs: (service.timeout_secs ?? 10) * 1000,
      maxBytes: 64 * 1024,
      signal: task.scope.signal,
    },
  );
  task.scope.signal.throwIfAborted();
  if (!exchange.answered) return `, whose service did not answer (${exchange.error})`;
  const { allow }: { allow?: unknown } = exchange.status < 300 ? Object(parseJsonOr(exchange.body, {})) : {};
  if (allow === true) return undefined;
  return allow === false ? "" : `, whose service gave no verdict (HTTP ${exchange.status})`;
}

/** Whoever gets the text sees through invisible characters, and through other forms of a digit or a letter. */
function holdsPii(text: string): boolean {
  return [...new Set([text, asShown(text).normalize("NFKC")])].some((reading) => redactPii(reading) !== reading);
}

/**
 * The first rail that one of these texts would trip. `values` are the same without their keys, since a phrase can
 * run from one into the next. `max_length` is about answers, and reads none of them.
 */
export async function findTrippedRail(
  task: TaskView,
  texts: string[],
  values: string[],
  direction: Direction = "output",
): Promise<TrippedRail | undefined> {
  for (const set of task.member.rails) {
    const { deny, redact_pii } = set[direction] ?? {};
    const trip = (key: keyof Rails, cause: string) => ({
      rule: `guardrails.${direction}.${key} in ${set.file}`,
      cause,
    });
    if (deny && [texts, values].some((parts) => holdsPhrase(deny, parts.join("\n"))))
      return trip("deny", "its arguments hold a forbidden phrase");
    if (redact_pii && texts.some(holdsPii)) {
      return trip("redact_pii", "its arguments hold personal data, such as an email address or a card number");
    }
    const detail = texts.length > 0 ? await askService(task, direction, set, texts.join("\n")) : undefined;
    if (detail !== undefined) return trip("http", `its arguments were not allowed by the rail${detail}`);
  }
  return undefined;
}

/** For showing a value outside. A rail that is a service is not asked, and counts as hiding any text. */
export function isHiddenByRails(members: Member[], value: unknown, { trustsService = false } = {}): boolean {
  const [texts, values] = [listLabelledTexts(value), listValues(value)];
  if (texts.length === 0) return false;
  return members.some(({ rails }) =>
    rails.some(({ output: { deny, redact_pii, http } = {} }) => {
      const isDenied = deny && [texts, values].some((parts) => holdsPhrase(deny, parts.join("\n")));
      return isDenied || (redact_pii && texts.some(holdsPii)) || (http && !trustsService);
    }),
  );
}

/** The members whose rails hold for a pending. A step is nobody's, even if its id is also an alias, so all of them do. */
export function listRailedMembers({ members }: Team, { member, step }: Pending): Member[] {
  const asker = step ? undefined : members.get(member);
  return asker ? [asker] : [...members.values()];
}

export function openRails(task: Task, direction: Direction): RailFilter {
  const sets = task.member.rails.filter((set) => set[direction]);
  const stages: Stage[] = [secretStage(task.run.secrets)];
  for (const set of sets) {
    const { deny, max_length } = set[direction] as Rails;
    if (max_length) stages.push(lengthStage(max_length, () => block(task, direction, "max_length", set)));
    if (deny) stages.push(denyStage(deny, () => block(task, direction, "deny", set)));
  }
  if (sets.some((set) => set[direction]?.redact_pii)) stages.push(piiStage());
  const filter = (chunk: string, isLast: boolean): string => stages.reduce((text, stage) => stage(text, isLast), chunk);

  // A service judges the whole text, so under one nothing is shown before the end.
  const holdsAll = sets.some((set) => set[direction]?.http);
  let held = "";
  return {
    push(chunk) {
      const safe = filter(chunk, false);
      if (holdsAll) held += safe;
      return holdsAll ? "" : safe;
    },
    async end(chunk = "") {
      const text = held + filter(chunk, true);
      for (const set of holdsAll && text ? sets : []) {
        const detail = await askService(task, direction, set, text);
        if (detail !== undefined) block(task, direction, "http", set, detail);
      }
      return text;
    },
  };
}

export function passRails(task: Task, direction: Direction, text: string): Promise<string> {
  return openRails(task, direction).end(text);
}

/**
 * For a tool step's arguments and its result. Arguments are never redacted, since a request that says "[email]" would do
 * something that nobody asked for. `max_length` is about a model's words, and reads neither.
 */
export async function passValue(task: Task, direction: Direction, value: unknown): Promise<unknown> {
  const sets = task.member.rails.filter((set) => set[direction]);
  for (const set of sets) {
    const { deny } = set[direction] as Rails;
    const readings = deny ? [listLabelledTexts(value), listValues(value)] : [];
    if (deny && readings.some((parts) => holdsPhrase(deny, parts.join("\n")))) block(task, direction, "deny", set);
  }
  const redacted = sets.some((set) => set[direction]?.redact_pii) ? cleanValue(value, redactPii) : value;
  for (const set of sets.filter((one) => one[direction]?.http)) {
    const text = listLabelledTexts(redacted).join("\n");
    const detail = text ? await askService(task, direction, set, text) : undefined;
    if (detail !== undefined) block(task, direction, "http", set, detail);
  }
  return direction === "output" ? redacted : value;
}
