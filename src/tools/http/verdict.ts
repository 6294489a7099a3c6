import { isRecord } from "../../base/input-limits.ts";
import { parseExpression } from "../../definitions/expressions/steps.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import { evaluateCondition, Unreadable } from "../expressions.ts";
import type { Attempt } from "../tool.ts";
import type { HttpCall, Unanswered } from "./exchange.ts";
import type { ServiceResponse } from "./response.ts";

const GRAPHQL_KEYS = ["errors", "data", "extensions"];

export function failUnanswered({ sent, refused, error, unauthorized }: Unanswered): Attempt {
  const text = `The request ${sent ? "failed" : "was not sent"}: ${error}`;
  return {
    result: { ok: false, text, unauthorized },
    isLost: sent,
    isRetryable: !refused,
    isInconclusive: true,
    hadNoEffect: true,
  };
}

function fail(response: ServiceResponse, remark: string, flags: Omit<Attempt, "result">): Attempt {
  const text = `HTTP ${response.status}${remark && ` (${remark})`}: ${response.text}`;
  // A refusal may be of the repeat, as in "already refunded".
  return {
    result: { ok: false, text, unauthorized: response.status === 401 || undefined },
    isInconclusive: true,
    ...flags,
  };
}

function failByStatus({ action, isWrite }: HttpCall, response: ServiceResponse): Attempt {
  const { status, headers } = response;
  const isListed = action.no_effect?.includes(status) === true;
  const unfollowed = isWrite
    ? "a write's redirects are not followed"
    : "only five redirects on one origin are followed";
  return fail(response, status < 400 ? unfollowed : "", {
    // A 5xx can come after the work was done, and a 302 can lead to a receipt or to a login.
    isLost: (status >= 500 || status === 302) && !isListed,
    isRetryable: status === 429 || status >= 500,
    waitMs: readRetryAfter(headers),
    hadNoEffect: isListed || [301, 307, 308].includes(status) || (status >= 400 && status < 500),
  });
}

/** Slack, GraphQL and many others report a failure with the status 200. */
function findFailureInBody({ action }: HttpCall, response: ServiceResponse): Attempt | undefined {
  const body = response.peek(/"(ok|success|errors)"/);
  const remark = "the service says that it failed";
  if (body.ok === false || body.success === false) return fail(response, remark, { hadNoEffect: true });
  const { errors, data } = body;
  const isGraphQl =
    Array.isArray(errors) && errors.length > 0 && Object.keys(body).every((key) => GRAPHQL_KEYS.includes(key));
  const hasData = isRecord(data) ? Object.values(data).some((value) => value !== null) : data != null;
  // GraphQL leaves `data` out only when nothing has run.
  const hadNoEffect = data === undefined || action.no_effect?.includes(response.status);
  return isGraphQl && !hasData ? fail(response, remark, { hadNoEffect }) : undefined;
}

async function checkCondition(call: HttpCall, source: string, response: ServiceResponse): Promise<Attempt | undefined> {
  const inBody = findFailureInBody(call, response);
  try {
    if (await evaluateCondition(call.intent, "succeeds_when", source, response.variables)) return undefined;
    // The condition may have found a write that was done in part.
    const hadNoEffect = inBody?.hadNoEffect || call.action.no_effect?.includes(response.status);
    return fail(response, "succeeds_when does not hold", { hadNoEffect });
  } catch (error) {
    if (error instanceof Unreadable) return inBody ?? fail(response, error.message, { isLost: true });
    throw error;
  }
}

async function readsStatus(source: string): Promise<boolean> {
  const { reads } = await parseExpression(source);
  return reads.some(([root, field]) => root === "response" && field === "status");
}

/** Gives nothing for a success. A condition can make one of a 3xx or 4xx, but only if it looks at the status. */
export async function findFailure(call: HttpCall, response: ServiceResponse): Promise<Attempt | undefined> {
  const { succeeds_when: condition } = call.action;
  const { status } = response;
  if (status < 300) return condition ? checkCondition(call, condition, response) : findFailureInBody(call, response);
  // "See Other" is how a server says that a write was done.
  if (status === 303 && call.isWrite) return undefined;
  const byStatus = failByStatus(call, response);
  const mayPass = condition && !byStatus.isRetryable && status !== 401 && (await readsStatus(condition));
  return mayPass && !(await checkCondition(call, condition, response)) ? undefined : byStatus;
}
