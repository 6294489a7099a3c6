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
const LEADS_ON = /^(@odata\.)?next_?(cursor|page|(page_?)?(token|url|uri)|link)?$/i;

/** Whether a response says, in any of the usual ways, that its list goes on. */
export function hasNextPage(response: ServiceResponse): boolean {
  if (findNextLink(response)) return true;
  const body = response.peek(/"(has_?more|has_?next|(@odata\.)?next)/i);
  if (!Object.values(body).some(Array.isArray)) return false;
  const fields = [body, ...HOLDERS.map((name) => body[name])].filter(isRecord).flatMap(Object.entries);
  // Some give a cursor on the last page too, so a plain yes or no comes first.
  const said = fields.find(([name, value]) => SAYS_MORE.test(name) && typeof value === "boolean");
  return said ? said[1] : fields.some(([name, value]) => LEADS_ON.test(name) && value);
}
