import { isRecord } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import { parseExpression } from "../../definitions/expressions/steps.ts";
import type { ToolResult } from "../../journal/events.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import { evaluateCondition, Unreadable } from "../expressions.ts";
import type { Attempt } from "../tool.ts";
import type { HttpCall, Unanswered } from "./exchange.ts";
import type { ServiceResponse } from "./response.ts";

const GRAPHQL_KEYS = ["errors", "data", "extensions"];
const MAX_CAUSE_LENGTH = 300;
/** Slack says of these that a part of the work may have been done. */
const SERVER_FAULTS: unknown[] = ["internal_error", "fatal_error"];
/** This shows even in a body that is cut, or too large to parse. */
const STARTS_AS_FAILURE = /^\s*\{\s*"(ok|success)"\s*:\s*false/;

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

function listGraphQlErrors(response: ServiceResponse): unknown[] {
  const body = response.peek(/"errors"/);
  return Array.isArray(body.errors) && Object.keys(body).every((key) => GRAPHQL_KEYS.includes(key)) ? body.errors : [];
}

/** Shopify, and the GraphQL services that follow it, refuse a mutation inside its data. */
function hasUserErrors(payload: unknown): boolean {
  const isFilled = ([name, value]: [string, unknown]): boolean =>
    /userErrors$/i.test(name) && Array.isArray(value) && value.length > 0;
  return isRecord(payload) && Object.entries(payload).some(isFilled);
}

/** Slack, GraphQL and many others report a failure with the status 200. */
function findFailureInBody({ action }: HttpCall, response: ServiceResponse): Attempt | undefined {
  const { ok, success, error, data } = response.peek(/"(ok|success|errors)"|userErrors"/i);
  const remark = "the service says that it failed";
  const isListed = action.no_effect?.includes(response.status);
  if (ok === false || success === false || STARTS_AS_FAILURE.test(response.text)) {
    const isFault = SERVER_FAULTS.includes(error) && !isListed;
    return fail(response, remark, isFault ? { isLost: true, isRetryable: true } : { hadNoEffect: true });
  }
  const results = isRecord(data) ? Object.values(data) : [data];
  const hasOnlyErrors = listGraphQlErrors(response).length > 0 && results.every((result) => result == null);
  // GraphQL leaves `data` out only when nothing has run.
  const hadNoEffect = data === undefined || isListed;
  return hasOnlyErrors || results.some(hasUserErrors) ? fail(response, remark, { hadNoEffect }) : undefined;
}

/** GraphQL gives the data that it could get, and errors for the rest. Whoever keeps only the data must hear of them. */
export function findHiddenErrors({ action }: HttpCall, response: ServiceResponse): Partial<ToolResult> | undefined {
  const errors = action.succeeds_when ? [] : listGraphQlErrors(response);
  if (errors.length === 0) return undefined;
  const lost = "the service gave errors in place of some of the data";
  return { lost, note: `[This is not whole: ${lost}. ${truncate(JSON.stringify(errors), MAX_CAUSE_LENGTH)}]` };
}

async function checkCondition(call: HttpCall, source: string, response: ServiceResponse): Promise<Attempt | undefined> {
  const inBody = findFailureInBody(call, response);
  try {
    if (await evaluateCondition(call.intent, "succeeds_when", source, response.variables)) return undefined;
    if (inBody?.isLost) return inBody;
    // The condition may have found a write that was done in part.
    const hadNoEffect = inBody?.hadNoEffect || call.action.no_effect?.includes(response.status);
    // A 303 that the condition does not expect can lead to a receipt or to a login.
    return fail(response, "succeeds_when does not hold", {
      hadNoEffect,
      isLost: response.status === 303 && !hadNoEffect,
    });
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
  // "See Other" is how a server says that a write was done.
  if (status < 300 || (status === 303 && call.isWrite)) {
    return condition ? checkCondition(call, condition, response) : findFailureInBody(call, response);
  }
  const byStatus = failByStatus(call, response);
  const mayPass = condition && !byStatus.isRetryable && status !== 401 && (await readsStatus(condition));
  return mayPass && !(await checkCondition(call, condition, response)) ? undefined : byStatus;
}
