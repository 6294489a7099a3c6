import { sha256 } from "../../base/hash.ts";
import { MAX_RESULT_BYTES } from "../../base/input-limits.ts";
import type { ResultPage, ToolResult } from "../../journal/events.ts";
import type { CallState } from "../../journal/state.ts";
import { listSiblingCalls } from "../../journal/state.ts";
import type { Task } from "../../policy/task.ts";

export const READ_TOOL_RESULT = "read_tool_result";

/** The most of one result that a model is sent at once. */
export const PAGE_BYTES = 192 * 1024;

/** What the results of one reply may put in the journal together. It is more than a model's window takes. */
const REPLY_BYTES = 4 * 2 ** 20;
const LEAST_PAGE_BYTES = 1024;

/** The most of a call's result that is recorded. It does not depend on which call ends first, so a replay has the same pages. */
export function measurePage({ state }: Task, call: CallState): number {
  const share = Math.floor(REPLY_BYTES / listSiblingCalls(state, call).length);
  return Math.min(PAGE_BYTES, Math.max(LEAST_PAGE_BYTES, share));
}

/** These give members' answers, which `read_result` reads on in. */
const GIVE_ANSWERS = ["delegate", "read_result", "collect_agents", "submit_plan"];

/** The start of a text, up to a size in UTF-8. It ends between characters. */
export function headOfBytes(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** A result's id comes from its text, so it is the same after a restart, in a fork and in a replay. */
export function identifyText(text: string): string {
  return `result_${sha256(text).slice(0, 10)}`;
}

export function canBePaged({ part, result }: CallState): boolean {
  return result !== undefined && !result.refused && !result.has_references && !GIVE_ANSWERS.includes(part.tool);
}

const wholePages = new WeakMap<ToolResult, ResultPage>();

/** The part that a recorded result holds. One that was not too large to record is its own only page. */
export function locatePage(result: ToolResult): ResultPage {
  const { text } = result;
  const page = result.page ??
    wholePages.get(result) ?? { of: identifyText(text), from: 0, to: text.length, total: text.length };
  wholePages.set(result, page);
  return page;
}

export function describeNextCall({ of, to }: Pick<ResultPage, "of" | "to">): string {
  return `Call ${READ_TOOL_RESULT} with id "${of}" and offset ${to}`;
}

export function markPage(page: ResultPage): string {
  const left = page.total - page.to;
  return left > 0
    ? `\n[Cut here: ${left} more characters. ${describeNextCall(page)} for the rest.]`
    : "\n[The result ends here.]";
}

/** The part of its result that a call's model was sent, when it had room for only `shown` characters. */
export function narrowPage(result: ToolResult, shown = Number.POSITIVE_INFINITY): ResultPage {
  const page = locatePage(result);
  return { ...page, to: Math.min(page.to, page.from + shown) };
}

export function showPart(result: ToolResult, shown: number): string {
  const page = narrowPage(result, shown);
  return result.text.slice(0, page.to - page.from) + markPage(page);
}

export function isInPages({ result, shown }: CallState): boolean {
  return shown !== undefined || result?.page !== undefined;
}

/** How much of a long text a kit's tool gives at once. A tool step cannot ask for the rest, so it gets all. */
export function choosePageSize({ state }: Task, forModel: number): number {
  return state.tool ? MAX_RESULT_BYTES : forModel;
}
