import type { Stub, Stubs } from "../definitions/schemas/trial.ts";
import { getEffect, writesOutside } from "../definitions/tool-traits.ts";
import type { HttpResult } from "../net/egress.ts";
import type { CallIntent } from "../policy/gates/intent.ts";
import { matchesPartially } from "../policy/trial.ts";
import type { Attempt } from "./tool.ts";

/** The code of a task's failure at a call that its test has no stub for. */
export const UNSTUBBED = "unstubbed";

function findStub({ task, call, tool, args }: CallIntent, stubs: Stubs = {}): Stub | undefined {
  const written = Object.hasOwn(stubs, tool.name) ? stubs[tool.name] : undefined;
  const choices = typeof written === "string" ? [{ result: written }] : [written ?? []].flat();
  return choices.find(
    ({ when = {}, member = task.member.alias, call: key = call.key }: Stub) =>
      member === task.member.alias && key === call.key && matchesPartially(args, when),
  );
}

function toAttempt({ result = "Done.", error, lost, note, cut, more }: Stub): Attempt {
  if (lost) return { result: { ok: false, text: "No answer came.", stubbed: true }, isLost: true };
  const text = error ?? (typeof result === "string" ? result : JSON.stringify(result));
  return {
    result: { ok: error === undefined, text, note, lost: cut, more, stubbed: true },
    hadNoEffect: error !== undefined,
  };
}

/** In a trial, gives what stands in for the service behind an HTTP action: each of the stub's responses in turn. */
export function findStubbedService(intent: CallIntent): (() => HttpResult) | undefined {
  const { response } = findStub(intent, intent.task.run.state.start.trial?.stubs) ?? {};
  if (!response) return undefined;
  const left = [response].flat();
  return () => {
    const next = left.shift();
    if (!next)
      return {
        answered: false,
        sent: false,
        refused: true,
        error: "the stub has no more responses. To end a list that is counted, add one with body: []",
      };
    const { status = 200, body = "" } = next;
    const headers = Object.fromEntries(
      Object.entries(next.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
    );
    return { answered: true, status, headers, body: typeof body === "string" ? body : JSON.stringify(body) };
  };
}

/**
 * How a call goes in a test or an evaluation, unless it is really to be made. The terms are in the run's first event,
 * so whichever process takes the run up keeps to them.
 */
export function findStubbedAttempt(intent: CallIntent): Attempt | undefined {
  const { task, tool, args } = intent;
  const { trial } = task.run.state.start;
  if (!trial) return undefined;
  const stub = findStub(intent, trial.stubs);
  if (stub?.response && intent.request) return undefined;
  if (stub?.response)
    return toAttempt({ error: `${tool.name} is no HTTP action, so its stub needs a result in place of a response.` });
  if (stub) return toAttempt(stub);
  if (trial.reach === "everything" || getEffect(tool) === "none") return undefined;
  if (trial.reach === "reads") {
    if (!writesOutside(tool)) return undefined;
    if (!trial.refuses_writes) return toAttempt({});
    const refusal = toAttempt({ error: "The call was not made: this is an evaluation." });
    return { ...refusal, result: { ...refusal.result, refused: "rule" } };
  }
  if (tool.isLocal && !writesOutside(tool)) return undefined;
  const { alias } = task.member;
  const message = `${alias} called ${tool.name} with ${JSON.stringify(args)}, and the test has no stub for that.`;
  const { result } = toAttempt({ error: message });
  return { result: { ...result, ends: { status: "failed", reason: { code: UNSTUBBED, member: alias, message } } } };
}
