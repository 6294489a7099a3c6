import { findInexactNumber, findJsonEnd } from "../base/json-text.ts";

const OPENERS = { arguments: /"arguments"\s*:\s*(?=\{)/g, args: /"args"\s*:\s*(?=\{)/g };

/**
 * Some servers send a call's arguments as an object inside an event, and parsing the event would round their numbers.
 * Such arguments are turned into a string of JSON, so that they are checked as they were written.
 */
export function keepArguments(event: string, key: keyof typeof OPENERS): string {
  let [kept, from, read] = ["", 0, 0];
  for (const { 0: opener, index } of event.matchAll(OPENERS[key])) {
    if (index < read) continue;
    const start = index + opener.length;
    const end = findJsonEnd(event, start);
    if (end === undefined) break;
    read = end;
    const written = event.slice(start, end);
    if (findInexactNumber(written) === undefined) continue;
    kept += event.slice(from, start) + JSON.stringify(written);
    from = end;
  }
  return kept + event.slice(from);
}
