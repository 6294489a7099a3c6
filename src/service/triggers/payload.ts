import { isUtf8 } from "node:buffer";
import { refuse } from "../../base/errors.ts";
import { parseExactly, parseIfJson } from "../../base/exact-numbers.ts";
import { MAX_VALUES, TOO_MANY_VALUES } from "../../base/input-limits.ts";
import { findExcessInJson } from "../../base/json-count.ts";
import { isFormType } from "../../definitions/expressions/template.ts";

const STARTS_AS_JSON = /^\s*[{[]/;

function parseJson(text: string): unknown {
  const excess = findExcessInJson(text);
  if (excess) refuse(`The body ${excess}.`, "Simplify it, or send less.");
  try {
    return parseExactly(text);
  } catch {
    return refuse("The body is not valid JSON.", "Send one JSON document, a form, or plain text.");
  }
}

/** A field that comes several times is a list. */
function parseForm(text: string): unknown {
  const pairs = new URLSearchParams(text);
  if (pairs.size > MAX_VALUES) refuse(`The body ${TOO_MANY_VALUES}.`, "Send less.");
  // GitHub's forms and Slack's interactions are one field of JSON.
  const payload = pairs.size === 1 ? pairs.get("payload") : null;
  if (payload && STARTS_AS_JSON.test(payload)) return parseJson(payload);
  const fields = new Map<string, string[]>();
  for (const [name, value] of pairs) {
    if (!fields.get(name)?.push(value)) fields.set(name, [value]);
  }
  return Object.fromEntries([...fields].map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

/**
 * The bytes decide what is JSON, since the content type is not signed. Read as a form, a signed JSON body would have
 * whatever fields a customer had typed into one of its strings.
 */
export function parsePayload(bytes: Uint8Array, contentType: string): unknown {
  if (!isUtf8(bytes)) refuse("The body is not UTF-8 text.", "Send JSON, a form or plain text, with no compression.");
  const text = new TextDecoder().decode(bytes);
  if (text.trim() === "") return {};
  if (STARTS_AS_JSON.test(text))
    return /json/i.test(contentType) || findExcessInJson(text) ? parseJson(text) : parseIfJson(text);
  return isFormType(contentType) ? parseForm(text) : text;
}
