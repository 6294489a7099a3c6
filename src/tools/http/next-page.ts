import { isRecord } from "../../base/input-limits.ts";
import type { ServiceResponse } from "./response.ts";

/** The target of `Link: <...>; rel="next"`, as it is written. */
export function findNextLink({ headers }: ServiceResponse): string | undefined {
  for (const [, target, parameters = ""] of (headers.link ?? "").matchAll(/<([^<>]*)>([^<]*)/g)) {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters) ?? [];
    if ((quoted ?? bare)?.toLowerCase().split(/\s+/).includes("next")) return target;
  }
  return undefined;
}

/** Where the well-known services keep what they say about pages, beside the top of the body. */
const HOLDERS = ["meta", "response_metadata", "links", "_links", "paging", "pagination"];
const SAYS_MORE = /^has_?(more|next(_?page)?)$/i;
const SAYS_LAST = /^is_?last(_?page)?$/i;
const LEADS_ON = /^(@odata\.)?next_?(cursor|page|(page_?|records)?(token|url|uri)|link)?$/i;
const MENTIONS_PAGES = /"(has_?more|has_?next|is_?last|(@odata\.)?next|total)/i;

type Fields = [name: string, value: unknown][];

function listPageFields(body: Record<string, unknown>): Fields {
  if (!Object.values(body).some(Array.isArray)) return [];
  return [body, ...HOLDERS.map((name) => body[name])].filter(isRecord).flatMap(Object.entries);
}

/** GraphQL has a `pageInfo` beside each list. Those inside a list's items are about other lists. */
function hasOpenConnection(value: unknown): boolean {
  return (
    isRecord(value) && (Object(value.pageInfo).hasNextPage === true || Object.values(value).some(hasOpenConnection))
  );
}

/** Whether the body says yes or no to there being more, or neither. */
export function saysMore(response: ServiceResponse): boolean | undefined {
  const body = response.peek(MENTIONS_PAGES);
  for (const [name, value] of listPageFields(body)) {
    if (typeof value === "boolean" && SAYS_MORE.test(name)) return value;
    if (typeof value === "boolean" && SAYS_LAST.test(name)) return !value;
  }
  return hasOpenConnection(body) || undefined;
}

/** Some services, such as Jira, say only where the page starts and how long the list is. */
function countsMore(fields: Fields): boolean {
  const read = (pattern: RegExp): number =>
    Number(fields.find(([name, value]) => pattern.test(name) && typeof value === "number")?.[1]);
  const length = fields.reduce((most, [, value]) => Math.max(most, Array.isArray(value) ? value.length : 0), 0);
  return (
    read(/^(start_?at|offset|skip)$/i) + length < read(/^total(_?count)?$/i) ||
    read(/^(current_?)?page$/i) < read(/^total_?pages$/i)
  );
}

/** Whether a response says, in any of the usual ways, that its list goes on. */
export function hasNextPage(response: ServiceResponse): boolean {
  if (findNextLink(response)) return true;
  const fields = listPageFields(response.peek(MENTIONS_PAGES));
  // Some give a cursor on the last page too, so a plain yes or no comes first.
  return saysMore(response) ?? (fields.some(([name, value]) => LEADS_ON.test(name) && value) || countsMore(fields));
}
