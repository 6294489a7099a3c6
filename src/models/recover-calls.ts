import type { CallPart } from "../journal/events.ts";
import type { ModelRequest } from "./model.ts";
import { createCopyDetector, isInQuote, listIncomingTexts } from "./quoting.ts";
import { CALL_OPENER, readCalls } from "./text-calls.ts";

export interface Recovered {
  /** What remains of the text. */
  text: string;
  calls: CallPart[];
  /** Why a call that the model tried to write cannot be read. */
  malformed?: string;
}

/** How a reply starts that is nothing but a call in JSON, with or without a code fence. */
export const BARE_CALL =
  /^\s*(?:```(?:json|tool_call)?\s*)?(?=(?:\[\s*)?\{\s*"(?:name|type|function|arguments|parameters)")/;
/** Each place can take a scan of the whole text. */
const MAX_PLACES = 32;
const LEAD_LENGTH = 80;

function recoverBare(text: string, request: ModelRequest): Recovered | undefined {
  const lead = BARE_CALL.exec(text)?.[0];
  const found = lead === undefined ? undefined : readCalls(text, lead.length);
  if (!found || text.slice(found.end).trim() !== (lead?.includes("```") ? "```" : "")) return undefined;
  const isOffered = found.calls.every(({ tool }) => request.tools.some(({ name }) => name === tool));
  return isOffered && !found.calls.some(createCopyDetector(request)) ? { text: "", calls: found.calls } : undefined;
}

const startsLine = (before: string): boolean => !before.slice(before.lastIndexOf("\n") + 1).trim();

/** Whether markup that cannot be read was meant as a call, and does not just mention the tag or copy a text. */
function isBrokenCall(before: string, opener: string, rest: string, request: ModelRequest): boolean {
  const lead = rest.slice(0, LEAD_LENGTH);
  const [firstName] = /^\s*(?:[[{<].*?name"?\s*[:=]\s*"?|<function=)?([\w.-]*)/s.exec(lead)?.slice(1) ?? [];
  const isAttempt =
    request.tools.some(({ name }) => name === firstName) || (startsLine(before) && /^\s*[[{<]/.test(lead));
  return isAttempt && !listIncomingTexts(request).some((text) => text.includes(opener + lead.trimEnd()));
}

/**
 * Finds the calls that a model wrote as text. A call in the middle of a sentence, in quotes, or copied from
 * something that the model read is not its own, and stays text.
 */
export function recoverCalls(text: string, request: ModelRequest): Recovered | undefined {
  const bare = recoverBare(text, request);
  if (bare) return bare;
  let isCopy: ReturnType<typeof createCopyDetector> | undefined;
  let calls: CallPart[] = [];
  // `kept` is the text that stays of all before `taken`, and the markup before `read` has been dealt with.
  let kept = "";
  let taken = 0;
  let read = 0;
  let places = 0;
  for (const { index, 0: opener } of text.matchAll(CALL_OPENER)) {
    if (index < read) continue;
    const before = kept + text.slice(taken, index);
    if (++places > MAX_PLACES) {
      if (calls.length === 0) return undefined;
      return { text: before, calls: [], malformed: "the reply has too many calls among its words" };
    }
    const found = readCalls(text, index);
    read = found?.end ?? read;
    if (isInQuote(before)) continue;
    if (!found) {
      if (!isBrokenCall(before, opener, text.slice(index + opener.length), request)) continue;
      return { text: before, calls: [], malformed: "it is not a tool's name with complete JSON arguments" };
    }
    const endsLine =
      found.end === text.length || /\n\s*$/.test(text.slice(Math.max(index, found.end - LEAD_LENGTH), found.end));
    isCopy ??= createCopyDetector(request);
    if ((before.trim() && !endsLine) || found.calls.some(isCopy)) continue;
    calls = calls.concat(found.calls);
    kept = before;
    taken = found.end;
  }
  return calls.length > 0 ? { text: kept + text.slice(taken), calls } : undefined;
}
