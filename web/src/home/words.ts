import type { Answer } from "../api.ts";

export type Overview = Answer<"GET /overview">;
export type Trouble = Overview["troubles"]["groups"][number];
export type Waiting = Overview["waiting"][number];

/** By a reason's or a gap's code. `$` stands for the member. */
const CAUSES = new Map(
  Object.entries({
    model_error: "The model of $ failed",
    context_overflow: "$ was given more than its model can read",
    context_window: "$ was given more than its model can read",
    content_filter: "The model's provider refused what $ sent",
    unsupported_file: "The model of $ cannot read an attached file",
    empty_reply: "$ gave no answer",
    output_schema: "The answer of $ was not in the required form",
    must_call: "$ did not make a call that it must make",
    invalid_calls: "$ kept calling its tools wrongly",
    guardrail: "A guardrail blocked a request or an answer",
    denied: "A person declined",
    approval_expired: "Nobody approved in time",
    unavailable: "Something that $ needs was not available",
    remote_error: "The remote agent $ could not be reached",
    remote_failed: "The remote agent $ failed",
    expression: "An expression in the workflow failed",
    set_aside: "The run kept crashing its server",
    max_daily_usd: "The day's spending cap was reached",
    quota: "A caller's or a trigger's quota for the day was reached",
    max_budget_usd: "The budget ran out",
    max_tokens: "The limit on tokens was reached",
    max_turns: "$ used all its turns",
    max_hops: "The work was handed on too often",
    max_no_progress: "$ kept repeating itself",
    timeout_secs: "Time ran out",
    incomplete: "$ did not finish its part",
    write_failed: "Something that $ tried to do failed",
    unauthorized: "A service did not accept the key of $",
    result_unread: "$ read only a part of a result",
    result_lost: "A part of a result for $ was lost",
    history_lost: "$ lost a part of the conversation",
  }),
);

const PROVIDER_ANSWERS = new Map([
  [401, "The model's provider did not accept the key"],
  [402, "The account at the model's provider is out of credit"],
  [403, "The model's provider denied access"],
  [404, "The provider does not know the model of $"],
  [429, "The model's provider is limiting requests"],
]);

const WITH_NO_CAUSE = { failed: "The work failed", stopped: "A limit was reached", degraded: "The answer has gaps" };

export function describeTrouble({ status, code = "", member, http_status = 0 }: Trouble): string {
  const answer = http_status >= 500 ? "The model's provider was down or overloaded" : PROVIDER_ANSWERS.get(http_status);
  const words = (code === "model_error" && answer) || (CAUSES.get(code) ?? WITH_NO_CAUSE[status]);
  return words.replace("$", (_mark, at) => member ?? (at === 0 ? "A member" : "a member"));
}

/** A reason may end with advice for the command line. The run's own view has the control for that. */
export const trimAdvice = (message: string): string => message.replace(/ Raise (it with|max_daily_usd) .*/s, "");

export function isAboutKey({ code, http_status }: Trouble): boolean {
  return code === "unauthorized" || (code === "model_error" && http_status === 401);
}

export const countOf = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export function describeWaiting({ kind, tool, count }: Waiting): string {
  if (kind === "approval") return `${countOf(count, "approval")} of ${tool}`;
  if (kind === "question") return countOf(count, "question");
  if (kind === "sign_in") return countOf(count, "call that needs a sign-in", "calls that need a sign-in");
  return `${countOf(count, "call")} of ${tool} with an unknown outcome`;
}
