import type { PagingRule } from "../../../definitions/schemas/tool.ts";
import type { Description, Operation } from "./description.ts";
import { type Input, isJsonType } from "./inputs.ts";
import { asNode, type Node, toPlainText, Unusable } from "./node.ts";
import { type Flat, flatten, mergeFields } from "./schema.ts";

// Names are compared in lower case, with only their letters.
const CURSOR = /^(cursor|(page|next|start)cursor|(nextpage|page|next|continuation|pagination)token|marker|after)$/;
const NEXT_CURSOR = /^(next(page)?(cursor|token|marker)|(continuation|pagination)token|endcursor|cursor|after)$/;
const NEXT_URL = /^(odata)?next(page)?(url|uri|link)$/;
const HOLDERS = /^(meta|metadata|responsemetadata|paging|pagination|pageinfo|links|cursors)$/;
const PAGE = /^page(number|num|no)?$/;
const OFFSET = /^(page)?(offset|skip|startat)$/;
const SIZE = /^(perpage|pagesize|pagelen|limit|pagelimit|maxresults)$/;
const BACKWARDS = /^(before|endingbefore)$/;
const ITEMS = /^(data|items|results|values?|records|entries)$/;
const ASIDES = /^(errors|warnings|links|included)$/;

export interface Paging {
  /** Absent for a list whose pages Dept cannot follow. */
  rule?: PagingRule;
  /** The operation's inputs, as paging leaves them. */
  inputs: Input[];
  /** What is sent for an input that the model leaves out. */
  defaults: Map<Input, number>;
}

interface Field {
  key: string;
  cel: string;
  flat: Flat;
}

const toKey = (name: string): string => name.toLowerCase().replaceAll(/[^a-z]/g, "");

/** The first response that is a success, with its schema if that is JSON. */
export function readSuccess({ node }: Operation, { references, root }: Description) {
  try {
    const [, written] = Object.entries(asNode(node.responses)).find(([status]) => status.startsWith("2")) ?? [];
    const response = references.resolve(written);
    const produces = node.produces ?? root.produces;
    const types = Array.isArray(produces) ? produces.map(String) : Object.keys(asNode(response.content));
    const schema = response.schema ?? asNode(asNode(response.content)[types.find(isJsonType) ?? ""]).schema;
    return { types, schema, headers: Object.keys(asNode(response.headers)) };
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
    return { types: [], schema: undefined, headers: [] };
  }
}

/** Only those whose names are safe to write into CEL. */
function listFields(flat: Flat, cel: string, { references }: Description): Field[] {
  return [...mergeFields(flat, references).fields]
    .filter(([name]) => /^[\w@.-]{1,64}$/.test(name))
    .map(([name, schema]) => ({
      key: toKey(name),
      cel: /^[a-z_]\w*$/i.test(name) ? `${cel}.${name}` : `${cel}["${name}"]`,
      flat: flatten(schema, references),
    }));
}

function findItems(fields: Field[]): Field | undefined {
  const lists = fields.filter(({ key, flat }) => flat.types.includes("array") && !ASIDES.test(key));
  return lists.length === 1 ? lists[0] : lists.find(({ key }) => ITEMS.test(key));
}

type Found = { rule: PagingRule; cursor?: Input; counter?: Input };

function findRule(operation: Operation, query: Input[], api: Description): Found | undefined {
  const { schema, headers } = readSuccess(operation, api);
  const body = flatten(schema, api.references);
  const top = listFields(body, "response.body", api);
  const items = findItems(top)?.cel;
  if (!items && !body.types.includes("array")) return undefined;
  const fields = [
    ...top,
    ...top.flatMap(({ key, flat, cel }) => (HOLDERS.test(key) ? listFields(flat, cel, api) : [])),
  ];
  const findText = (test: (field: Field) => boolean): string | undefined =>
    fields.find((field) => test(field) && field.flat.types.includes("string"))?.cel;
  const findInput = (pattern: RegExp): Input | undefined => query.find(({ name }) => pattern.test(toKey(name)));
  const findCounter = (pattern: RegExp): Input | undefined => {
    const input = findInput(pattern);
    return input && flatten(input.schema, api.references).types.some((type) => /integer|number/.test(type))
      ? input
      : undefined;
  };
  const page = findCounter(PAGE);
  const byCursor = (cursor: Input, next: string): Found => ({ rule: { next, param: cursor.name, items }, cursor });

  const mentionsLink = ({ schema }: Input): boolean =>
    /\blink header/i.test(toPlainText(flatten(schema, api.references).keywords.description, 200));
  if (headers.some((name) => toKey(name) === "link") || query.some(mentionsLink))
    return { rule: { by: "link", items }, counter: page };
  const cursor = findInput(CURSOR);
  const nextCursor =
    findText(({ key }) => key.startsWith("next") && NEXT_CURSOR.test(key)) ??
    findText(({ key }) => NEXT_CURSOR.test(key));
  if (cursor && nextCursor) return byCursor(cursor, nextCursor);
  // Stripe's lists go on from the last item's id, and its searches from a `page` that is a cursor.
  const lastId = findInput(/^startingafter$/);
  const hasMore = top.find(({ key }) => key === "hasmore")?.cel;
  if (lastId && hasMore && items) return byCursor(lastId, `${hasMore} ? ${items}[size(${items}) - 1].id : ""`);
  const pageCursor = page ? undefined : findInput(PAGE);
  const nextPage = findText(({ key }) => key === "nextpage");
  if (pageCursor && nextPage) return byCursor(pageCursor, nextPage);
  const nextUrl = findText(
    ({ key, flat, cel }) =>
      NEXT_URL.test(key) ||
      (key === "next" && (/^ur[il]/.test(String(flat.keywords.format)) || cel.includes("links."))),
  );
  if (nextUrl) return { rule: { next: nextUrl, items } };
  if (page) return { rule: { by: "page", param: page.name, items }, counter: page };
  const offset = findCounter(OFFSET);
  return offset && findInput(SIZE) && { rule: { by: "offset", param: offset.name, items }, counter: offset };
}

/** The largest page that a list allows, where the schema or its words say so. */
function findLargestSize({ maximum, description }: Node): number | undefined {
  const said = /\b(?:max(?:imum)?(?: of| is|:)?|between 1 and|no larger than) (\d{2,4})\b(?!,\d)/i.exec(
    String(description),
  );
  const size = Number(maximum ?? said?.[1]);
  return Number.isInteger(size) && size > 1 && size <= 1000 ? size : undefined;
}

/** Gives nothing for an operation that shows no sign of having pages. */
export function findPaging(operation: Operation, inputs: Input[], api: Description): Paging | undefined {
  if (operation.method !== "GET") return undefined;
  const query = inputs.filter(({ place, name }) => place === "query" && /^[\w$.[\]-]{1,64}$/.test(name));
  const defaults = new Map<Input, number>();
  let found: Found | undefined;
  try {
    found = findRule(operation, query, api);
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
  }
  if (!found) {
    const isPaged = query.some(({ name }) => [CURSOR, PAGE, OFFSET].some((pattern) => pattern.test(toKey(name))));
    return isPaged ? { inputs, defaults } : undefined;
  }
  const { rule, cursor, counter } = found;
  const kept = inputs.flatMap((input): Input | [] => {
    const { keywords, types } = flatten(input.schema, api.references);
    if (input === cursor || (cursor && query.includes(input) && BACKWARDS.test(toKey(input.name)))) return [];
    if (input !== counter) {
      const isSize = query.includes(input) && SIZE.test(toKey(input.name)) && types.includes("integer");
      const size = isSize && findLargestSize(keywords);
      if (size) defaults.set(input, size);
      return input;
    }
    const start = {
      ...input,
      schema: { type: "integer", description: "Where to start. All later pages are read too." },
    };
    // The first page is asked for by its number: some lists start at 0, and some come whole when it is left out.
    const isFromZero = Number(keywords.default ?? keywords.minimum ?? 1) === 0 || rule.by === "offset";
    if (input.isRequired || rule.by === "page") defaults.set(start, isFromZero ? 0 : 1);
    return start;
  });
  return { rule, inputs: kept, defaults };
}
