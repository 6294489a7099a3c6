import { sha256 } from "../../base/hash.ts";
import { isRecord } from "../../base/input-limits.ts";
import { fill, getBodyKind, isHeaderValue, solePlaceholder } from "../../definitions/expressions/template.ts";
import type { HttpAction } from "../../definitions/schemas/tool.ts";
import { asText, fillText, type Lookup, Unrenderable } from "../placeholders.ts";
import type { Arguments } from "../tool.ts";
import { type Field, flatten } from "./fields.ts";

export interface Body {
  contentType: string;
  text: string | undefined;
}

/** A string that is one placeholder takes the value's own type. */
function fillValue(template: unknown, lookup: Lookup): unknown {
  if (typeof template === "string") {
    const sole = solePlaceholder(template);
    return sole ? lookup(sole) : fillText(template, lookup);
  }
  if (Array.isArray(template)) return template.map((item) => fillValue(item, lookup));
  if (!isRecord(template)) return template;
  return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, fillValue(value, lookup)]));
}

/** Byte for byte as Stripe's SDK writes a form: all that RFC 3986 reserves is escaped, but for brackets. */
export function encodeFormText(value: unknown): string {
  return encodeURIComponent(asText(value))
    .replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replace(/%5[BD]/g, decodeURIComponent);
}

const FILE_KEYS = ["filename", "content", "content_type"];

function isFile(value: unknown): value is Record<string, unknown> {
  return (
    isRecord(value) &&
    "filename" in value &&
    "content" in value &&
    Object.keys(value).every((key) => FILE_KEYS.includes(key))
  );
}

/** Escapes as browsers do. A backslash would escape the closing quote for many servers. */
const quote = (value: unknown): string => `"${asText(value).replace(/["\r\n\\]/g, encodeURIComponent)}"`;

function writePart([name, value]: Field): string {
  const head = `Content-Disposition: form-data; name=${quote(name)}`;
  if (!isFile(value)) return `${head}\r\n\r\n${asText(value)}`;
  const type = asText(value.content_type) || "text/plain; charset=utf-8";
  if (!isHeaderValue(type)) throw new Unrenderable(`the content_type of ${name} can hold only one line of ASCII`);
  return `${head}; filename=${quote(value.filename)}\r\nContent-Type: ${type}\r\n\r\n${asText(value.content)}`;
}

/** The boundary is a hash of the parts, so no part holds it, and what a person approved is what is sent. */
function writeMultipart(fields: Field[]): Body {
  // A file whose content is an absent argument is left out, like any other field.
  const parts = fields.filter(([, value]) => !isFile(value) || value.content !== undefined).map(writePart);
  const boundary = `dept-${sha256(JSON.stringify(parts)).slice(0, 32)}`;
  const text = `${parts.map((part) => `--${boundary}\r\n${part}\r\n`).join("")}--${boundary}--\r\n`;
  return { contentType: `multipart/form-data; boundary=${boundary}`, text };
}

const escapeXml = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

/** With no template, the body is made of `unused`, which are the arguments that went nowhere else. */
export function renderBody(action: HttpAction, contentType: string, lookup: Lookup, unused: Arguments): Body {
  const { body_template: template, lists } = action;
  const kind = getBodyKind(contentType);
  if (kind === "xml" && typeof template === "string" && !solePlaceholder(template)) {
    return { contentType, text: fill(template, (name) => escapeXml(asText(lookup(name)))) };
  }
  const value = template === undefined ? unused : fillValue(template, lookup);
  if (kind === "json") return { contentType, text: JSON.stringify(value) };
  if (kind !== "form" && kind !== "multipart") return { contentType, text: asText(value) };
  if (!isRecord(value)) throw new Unrenderable("the body of a form must be an object");
  const entries = Object.entries(value);
  if (kind === "multipart")
    return writeMultipart(entries.flatMap(([name, one]) => flatten(name, one, lists ?? "repeat", isFile)));
  const fields = entries.flatMap(([name, one]) => flatten(name, one, lists ?? "indexed"));
  return { contentType, text: fields.map((field) => field.map(encodeFormText).join("=")).join("&") };
}
