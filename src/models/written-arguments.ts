import { findInexactNumber, parseKeepingNumbers, stringifyKeepingNumbers } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";

export type ListCalls<Event> = (event: Event) => (Record<string, unknown> | null | undefined)[] | undefined;

/**
 * Some servers send a call's arguments as an object inside an event, so parsing the event may have rounded their
 * numbers. This replaces such arguments with a string of JSON that has the numbers as they were written.
 * `json` is the text that `event` was parsed from, and `key` is where a call keeps its arguments.
 */
export function keepWrittenArguments<Event>(event: Event, json: string, listCalls: ListCalls<Event>, key: string) {
  let writtenCalls: ReturnType<ListCalls<Event>>;
  for (const [at, call] of (listCalls(event) ?? []).entries()) {
    if (!call || !isRecord(call[key])) continue;
    writtenCalls ??= listCalls(parseKeepingNumbers(json) as Event);
    const written = stringifyKeepingNumbers(writtenCalls?.[at]?.[key]);
    if (findInexactNumber(written) !== undefined) call[key] = written;
  }
}
