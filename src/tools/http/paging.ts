import { pause } from "../../base/abort.ts";
import { sha256 } from "../../base/hash.ts";
import { formatSize, isRecord, MAX_RESULT_BYTES } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import { DEFAULT_MAX_ITEMS, DEFAULT_MAX_PAGES, type PagingRule } from "../../definitions/schemas/tool.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { Outgoing } from "../../net/egress.ts";
import { Absent, evaluate, evaluateCondition, Unreadable } from "../expressions.ts";
import { findRetryWait } from "../perform.ts";
import { type HttpCall, resolveOnOrigin } from "./exchange.ts";
import { findNextLink, hasNextPage, saysMore } from "./next-page.ts";
import { readParameter, setParameter } from "./page-request.ts";
import { ServiceResponse } from "./response.ts";
import { failUnanswered, findFailure, findHiddenErrors } from "./verdict.ts";

const MAX_CAUSE_LENGTH = 300;

/** The rest of a list cannot be had. The message says why, and reaches callers. `answer` is only for the model. */
class CutShort extends Error {
  readonly answer?: string;

  constructor(message: string, answer?: string) {
    super(message);
    this.answer = answer;
  }
}

interface Page {
  request: Outgoing;
  response: ServiceResponse;
}

function holdsItems(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : isRecord(value) && Object.values(value).some(holdsItems);
}

/**
 * Many services leave an empty list out. If the page holds some other list, the name is more likely wrong. An error, or
 * a 202 while the list is being made, says nothing about it.
 */
function mayBeEmpty({ status, variables: { response } }: ServiceResponse): boolean {
  const { body } = response;
  if (status === 202 || !isRecord(body) || holdsItems(body)) return false;
  return !Object.entries(body).some(
    ([name, value]) => /^(error|message)/i.test(name) && value && !Array.isArray(value),
  );
}

async function evaluateList(
  { intent }: HttpCall,
  key: string,
  source: string,
  response: ServiceResponse,
): Promise<unknown> {
  try {
    return (await evaluate(intent, key, source, response.variables)) ?? [];
  } catch (error) {
    if (error instanceof Absent && mayBeEmpty(response)) return [];
    throw error;
  }
}

async function listItems(call: HttpCall, { items }: PagingRule, response: ServiceResponse): Promise<unknown[]> {
  const { body } = response.variables.response;
  const isBlank = response.text === "" || (isRecord(body) && !Object.values(body).some(Boolean));
  if (isBlank && response.status !== 202) return [];
  const lists = isRecord(body) ? Object.values(body).filter(Array.isArray) : [body ?? []];
  const list = items ? await evaluateList(call, "paging.items", items, response) : lists.length === 1 && lists[0];
  if (Array.isArray(list)) return list;
  throw new Unreadable(items ? "paging.items gave no list" : "the response is not one list, so paging needs `items`");
}

async function selectItems(call: HttpCall, rule: PagingRule, response: ServiceResponse): Promise<unknown[]> {
  const { select } = call.action;
  if (!select || response.text === "") return listItems(call, rule, response);
  return [await evaluateList(call, "select", select, response)].flat();
}

async function findCursor({ intent }: HttpCall, source: string, response: ServiceResponse): Promise<unknown> {
  try {
    return await evaluate(intent, "paging.next", source, response.variables);
  } catch (error) {
    if (error instanceof Absent && !hasNextPage(response)) return undefined;
    throw error;
  }
}

async function countOn(call: HttpCall, rule: PagingRule, { request, response }: Page): Promise<Outgoing | undefined> {
  const { length } = await listItems(call, rule, response);
  const name = rule.param ?? (rule.by as string);
  const current = Number(readParameter(request, name) ?? (rule.by === "page" ? 1 : 0));
  if (!Number.isSafeInteger(current)) throw new CutShort(`the request's ${name} is not a whole number`);
  return length > 0 ? setParameter(request, name, current + (rule.by === "page" ? 1 : length)) : undefined;
}

/** Gives nothing at the end of the list. */
async function findNextRequest(call: HttpCall, rule: PagingRule, page: Page): Promise<Outgoing | undefined> {
  const { request, response } = page;
  if (rule.until && (await evaluateCondition(call.intent, "paging.until", rule.until, response.variables)))
    return undefined;
  if (rule.by === "page" || rule.by === "offset") return countOn(call, rule, page);
  const next = rule.next ? await findCursor(call, rule.next, response) : findNextLink(response);
  if (!next && !rule.next && hasNextPage(response)) {
    throw new CutShort("the service has more and gave no Link header, so paging needs `next`");
  }
  if (!next && saysMore(response)) throw new CutShort("the service has more, and paging.next gave nothing");
  if (!next) return undefined;
  if (rule.param) return setParameter(request, rule.param, next);
  if (typeof next !== "string" || !(rule.by || /^(https?:\/\/|[/?])/.test(next))) {
    throw new CutShort("paging.next gave no URL, so paging needs `param`");
  }
  const url = resolveOnOrigin(next, response.url);
  if (!url) throw new CutShort(`its next page is on another origin, ${URL.parse(next, response.url)?.origin}`);
  return { ...request, url };
}

/** A later page is tried again by itself, so that a passing fault does not cost those before it. */
async function fetchPage(call: HttpCall, request: Outgoing, number: number): Promise<ServiceResponse> {
  for (let sends = 1; ; sends++) {
    const answer = await call.send(request);
    const failure = answer instanceof ServiceResponse ? await findFailure(call, answer) : failUnanswered(answer);
    if (!failure) return answer as ServiceResponse;
    const waitMs = failure.isRetryable ? findRetryWait(sends, failure.waitMs) : undefined;
    if (waitMs === undefined) {
      const how = answer instanceof ServiceResponse ? `failed with HTTP ${answer.status}` : "got no answer";
      throw new CutShort(`page ${number} ${how}`, truncate(failure.result.text, MAX_CAUSE_LENGTH));
    }
    await pause(waitMs, call.signal);
  }
}

/** The items of a list as JSON, within its limits. Only these are kept of a page. */
class JoinedList {
  readonly items: string[] = [];
  readonly #maxItems: number;
  #bytes = "[]".length;

  constructor(maxItems = DEFAULT_MAX_ITEMS) {
    this.#maxItems = maxItems;
  }

  add(items: unknown[]): void {
    for (const item of items) {
      if (this.items.length === this.#maxItems) throw new CutShort(`it has more than max_items (${this.#maxItems})`);
      const json = JSON.stringify(item);
      this.#bytes += Buffer.byteLength(json) + 1;
      if (this.#bytes > MAX_RESULT_BYTES) throw new CutShort(`it is larger than ${formatSize(MAX_RESULT_BYTES)}`);
      this.items.push(json);
    }
  }

  toString(): string {
    return `[${this.items.join(",")}]`;
  }
}

/** Gives the pages after the first, and throws CutShort if they cannot all be had. */
async function* followPages(call: HttpCall, rule: PagingRule, first: ServiceResponse): AsyncIterable<ServiceResponse> {
  const { max_pages = DEFAULT_MAX_PAGES } = rule;
  const isCounted = rule.by === "page" || rule.by === "offset";
  const tooLong = new CutShort(`it has more than max_pages (${max_pages})`);
  // A cursor can lead in a circle, and a service that ignores a counting parameter gives one page for ever.
  const identify = async ({ request, response }: Page): Promise<string> =>
    sha256(isCounted ? JSON.stringify(await listItems(call, rule, response)) : `${request.url} ${request.body}`);
  let page = { request: call.intent.request, response: first };
  const seen = new Set([await identify(page)]);
  for (let number = 2; ; number++) {
    const request = await findNextRequest(call, rule, page);
    if (!request) return;
    if (number > max_pages && !isCounted) throw tooLong;
    page = { request, response: await fetchPage(call, request, number) };
    // Only an empty page shows that a counted list has ended, so that one is not held against the limit.
    if (number > max_pages && (await countOn(call, rule, page))) throw tooLong;
    const identity = await identify(page);
    if (seen.has(identity)) throw new CutShort(`page ${number} repeats an earlier one`);
    seen.add(identity);
    yield page.response;
  }
}

/** Joins the pages of a list. One that is cut short is still JSON, and says why in `lost`. A first page that is no list throws. */
export async function readPages(call: HttpCall, rule: PagingRule, first: ServiceResponse): Promise<ToolResult> {
  const firstItems = await selectItems(call, rule, first);
  const list = new JoinedList(rule.max_items);
  let hidden = findHiddenErrors(call, first);
  try {
    list.add(firstItems);
    for await (const response of followPages(call, rule, first)) {
      hidden ??= findHiddenErrors(call, response);
      list.add(await selectItems(call, rule, response));
    }
    return { ok: true, text: list.toString(), ...hidden };
  } catch (error) {
    if (!(error instanceof CutShort || error instanceof Unreadable)) throw error;
    const answer = error instanceof CutShort && error.answer ? ` ${error.answer}` : "";
    const note = `[The list is cut after ${list.items.length} items: ${error.message}.${answer}]`;
    return { ok: true, text: list.toString(), lost: error.message, note };
  }
}
