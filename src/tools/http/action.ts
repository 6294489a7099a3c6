import { truncate } from "../../base/text.ts";
import type { ToolResult } from "../../journal/events.ts";
import { evaluate, Unreadable } from "../expressions.ts";
import type { Attempt } from "../tool.ts";
import { type HttpCall, type HttpIntent, startHttpCall } from "./exchange.ts";
import { findNextLink, hasNextPage } from "./next-page.ts";
import { readPages } from "./paging.ts";
import { ServiceResponse } from "./response.ts";
import { failUnanswered, findFailure, findHiddenErrors } from "./verdict.ts";

const MAX_HEADER_LENGTH = 2000;
const SHOWN_HEADERS = ["Location", "Retry-After"];

async function selectResult(call: HttpCall, response: ServiceResponse): Promise<ToolResult> {
  const { intent, action } = call;
  if (!action.select) return { ok: true, text: response.text || `HTTP ${response.status}`, lost: response.cut };
  const value = await evaluate(intent, "select", action.select, response.variables);
  const text = typeof value === "string" && value !== "" ? value : JSON.stringify(value);
  return { ok: true, text, ...findHiddenErrors(call, response) };
}

/** Whatever goes wrong here, a write has been done. And what `select` was to leave out is never shown. */
async function readSuccess(call: HttpCall, response: ServiceResponse): Promise<ToolResult> {
  const { paging } = call.action;
  try {
    return await (typeof paging === "object" ? readPages(call, paging, response) : selectResult(call, response));
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const text = `HTTP ${response.status}${call.isWrite ? ", so it was done" : ""}, but ${error.message}.`;
    return call.isWrite ? { ok: true, text, lost: error.message } : { ok: false, text };
  }
}

/** Adds what a model cannot see in the body. */
function addNotes({ intent, action, isWrite }: HttpCall, response: ServiceResponse, result: ToolResult): ToolResult {
  const show = (header: string): string => truncate(intent.task.run.secrets.mask(header), MAX_HEADER_LENGTH);
  const hasMore = result.ok && !isWrite && typeof action.paging !== "object" && hasNextPage(response);
  const link = hasMore && findNextLink(response);
  const notes = [
    result.note,
    response.cut && result.text.endsWith(response.text) && `[The response is cut here: ${response.cut}.]`,
    hasMore && `[This is not the whole list. There is a next page${link ? `: ${show(link)}` : "."}]`,
    ...SHOWN_HEADERS.map((name) => {
      const value = response.headers[name.toLowerCase()];
      return value && `[${name}: ${show(value)}]`;
    }),
  ];
  return {
    ...result,
    note: notes.filter(Boolean).join("\n") || undefined,
    more: (hasMore && !action.paging) || undefined,
  };
}

async function attemptCall(call: HttpCall): Promise<Attempt> {
  const response = await call.send(call.intent.request);
  if (!(response instanceof ServiceResponse)) return failUnanswered(response);
  const attempt = (await findFailure(call, response)) ?? { result: await readSuccess(call, response) };
  return { ...attempt, result: addNotes(call, response, attempt.result) };
}

export async function sendHttpAction(intent: HttpIntent, signal: AbortSignal): Promise<Attempt> {
  const call = startHttpCall(intent, signal);
  const attempt = await attemptCall(call);
  return call.isStubbed ? { ...attempt, result: { ...attempt.result, stubbed: true } } : attempt;
}
