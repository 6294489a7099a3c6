import { getMessage, refuse } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { isRecord } from "../base/input-limits.ts";
import { parseExpression } from "../definitions/expressions/steps.ts";
import type { Mapping } from "../definitions/schemas/orchestration.ts";
import type { TriggerDefinition } from "../definitions/schemas/trigger.ts";
import { formatOutput } from "../members/answer.ts";
import { section } from "../teams/graph/settled.ts";

/** An occurrence, a delivery or a message. */
export interface TriggerEvent {
  at: number;
  /** For a schedule. */
  previous?: number;
  /** What else expressions read: `body` and `headers`, or `message`. */
  variables?: Record<string, unknown>;
  /** These two stand where the trigger's file gives none. */
  input?: unknown;
  context?: string;
  /** These come before the file's. */
  vars?: Record<string, string>;
}

export interface TriggerRequest {
  input: unknown;
  context?: string;
  vars: Record<string, string>;
  /** From the file's `key`. */
  key?: string;
}

const PLAIN_NAME = /^[^\p{C}\s]{1,200}$/u;

/** Gives nothing when the trigger's `when` is false. Throws when an expression gives nothing that a run could use. */
export async function buildTriggerRequest(
  trigger: TriggerDefinition,
  event: TriggerEvent,
): Promise<TriggerRequest | undefined> {
  const at = new Date(event.at);
  const times = event.previous === undefined ? { at } : { at, previous: new Date(event.previous) };
  const variables = { ...event.variables, trigger: times, now: at };
  const fail = (key: string, cause: string): never =>
    refuse(`The trigger's ${key} ${cause}.`, "Correct it, or leave such events out with `when`.");

  async function evaluate(key: string, source: Exclude<Mapping, object>): Promise<unknown> {
    try {
      return (await parseExpression(String(source))).evaluate(variables);
    } catch (error) {
      return fail(key, `failed: ${getMessage(error)}`);
    }
  }

  /** A missing id must never become a name that different customers share. */
  async function evaluateName(key: string, source: Exclude<Mapping, object>): Promise<string> {
    const value = await evaluate(key, source);
    if (value === null || value === "") fail(key, "has no value");
    return typeof value === "object" ? fail(key, "is a list or a map, and not text") : String(value);
  }

  async function evaluateInput(input: Mapping): Promise<unknown> {
    if (typeof input !== "object") return evaluate("input", input);
    const entries = Object.entries(input).map(async ([key, source]) => [key, await evaluate(`input.${key}`, source)]);
    return Object.fromEntries(await Promise.all(entries));
  }

  const holds = trigger.when === undefined || (await evaluate("when", trigger.when));
  if (holds === false || holds === null) return undefined;
  if (holds !== true) fail("when", "is neither true nor false");

  const given = trigger.input === undefined ? event.input : await evaluateInput(trigger.input);
  const sections = [trigger.prompt, given != null && section("input", formatOutput(given))];
  const input = trigger.prompt === undefined ? given : sections.filter(Boolean).join("\n\n");
  if (input == null) fail("input", "has no value");
  const vars: [string, string][] = [];
  for (const [name, source] of Object.entries(trigger.vars ?? {})) {
    vars.push([name, await evaluateName(`vars.${name}`, source)]);
  }
  const context = trigger.context === undefined ? event.context : await evaluateName("context", trigger.context);
  return {
    input,
    context: context === undefined || PLAIN_NAME.test(context) ? context : sha256(context),
    vars: { ...Object.fromEntries(vars), ...event.vars },
    key: trigger.key === undefined ? undefined : await evaluateName("key", trigger.key),
  };
}

export const describeWebhookSource = (slug: string): string => `the payload of the webhook ${slug}`;

interface Simulation extends Pick<TriggerEvent, "at" | "previous"> {
  payload?: unknown;
  headers?: Record<string, string>;
  /** The author of a message that names none. */
  user: string;
}

/** The event of a test, or of a trigger that is fired by hand. Its payload is outside text, as a real one is. */
export function simulateEvent(
  slug: string,
  { schedule, webhook }: TriggerDefinition,
  { payload, headers = {}, user, ...times }: Simulation,
): TriggerEvent & { outside?: string } {
  if (schedule) return payload === undefined ? times : refuse("A schedule has no payload.", "Leave it out.");
  if (payload === undefined) {
    refuse(`The trigger ${slug} needs a payload.`, webhook ? "Give the body of a delivery." : "Give a message's text.");
  }
  if (webhook) {
    const lowered = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    const variables = { body: payload, headers: lowered };
    return { ...times, variables, input: payload, outside: describeWebhookSource(slug) };
  }
  const given = isRecord(payload) ? payload : { text: String(payload) };
  const message = { text: "", user, channel: "", thread: "", direct: false, ...given };
  return { ...times, variables: { message }, input: message.text, vars: { user: String(message.user) } };
}
