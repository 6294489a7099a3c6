import { isRecord } from "../../base/input-limits.ts";
import {
  fill,
  isFormType,
  isHeaderValue,
  listPlaceholders,
  parseVarName,
  solePlaceholder,
} from "../../definitions/expressions/template.ts";
import type { HttpAction } from "../../definitions/schemas/tool.ts";
import type { Outgoing } from "../../net/egress.ts";
import type { Arguments } from "../tool.ts";

/** A value that cannot go where its placeholder is. The message is for the model. */
export class Unrenderable extends Error {}

export type Lookup = (placeholder: string) => unknown;

export function createLookup(args: Arguments, vars: Record<string, string>): Lookup {
  return (placeholder) => {
    const varName = parseVarName(placeholder);
    const [values, name] = varName === undefined ? [args, placeholder] : [vars, varName];
    return Object.hasOwn(values, name) ? values[name] : undefined;
  };
}

function asText(value: unknown): string {
  return typeof value === "string" ? value.toWellFormed() : value == null ? "" : JSON.stringify(value);
}

export const fillText = (template: string, lookup: Lookup): string => fill(template, (name) => asText(lookup(name)));

const encode = (value: unknown): string => encodeURIComponent(asText(value));

function renderPath(template: string, lookup: Lookup): string {
  const renderSegment = (segment: string): string => {
    const names = listPlaceholders(segment);
    const missing = names.find((name) => asText(lookup(name)) === "");
    if (missing) throw new Unrenderable(`${missing} is needed, and may not be empty`);
    // Some servers decode a slash before they resolve the path, so ".." is refused between encoded slashes too.
    if (names.length > 0 && /(^|[/\\])(\.|%2e){1,2}($|[/\\;])/i.test(fillText(segment, lookup))) {
      throw new Unrenderable(`${names.join(" and ")} may not climb the path`);
    }
    return fill(segment, (name) => encode(lookup(name)));
  };
  return template.split("/").map(renderSegment).join("/");
}

function queryPairs(key: string, value: unknown): string[] {
  return [value].flat().flatMap((item) => (item == null ? [] : `${key}=${encode(item)}`));
}

/** A parameter whose value is one absent argument is left out. A model's argument never repeats a written one. */
function renderQuery(template: string, lookup: Lookup, extra: Arguments): string {
  const written = template.split("&").filter(Boolean);
  const pairs = written.flatMap((pair) => {
    const [, key = "", value = ""] = /^([^={]*)=(.*)$/s.exec(pair) ?? [];
    const sole = solePlaceholder(value);
    return sole ? queryPairs(key, lookup(sole)) : [fill(pair, (name) => encode(lookup(name)))];
  });
  const taken = new URLSearchParams(template);
  for (const [key, value] of Object.entries(extra)) if (!taken.has(key)) pairs.push(...queryPairs(encode(key), value));
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

function renderHeaders(templates: Record<string, string>, lookup: Lookup): Record<string, string> {
  const headers = Object.entries(templates).flatMap(([name, template]) => {
    const sole = solePlaceholder(template);
    if (sole && lookup(sole) == null) return [];
    const value = fillText(template, lookup);
    if (!isHeaderValue(value)) throw new Unrenderable(`the ${name} header can hold only one line of ASCII`);
    return [[name.toLowerCase(), value]];
  });
  return Object.fromEntries(headers);
}

/** A string that is one placeholder takes the value's own type. */
function renderBody(template: unknown, lookup: Lookup): unknown {
  if (typeof template === "string") {
    const sole = solePlaceholder(template);
    return sole ? lookup(sole) : fillText(template, lookup);
  }
  if (Array.isArray(template)) return template.map((item) => renderBody(item, lookup));
  if (!isRecord(template)) return template;
  return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, renderBody(value, lookup)]));
}

function serialise(body: unknown, contentType: string): string | undefined {
  if (!isFormType(contentType) || !isRecord(body)) return JSON.stringify(body);
  const pairs = Object.entries(body).flatMap(([key, value]) => queryPairs(encode(key), value));
  return pairs.join("&");
}

export function renderRequest(action: HttpAction, args: Arguments, vars: Record<string, string>): Outgoing {
  const { method = "GET", body_template } = action;
  const lookup = createLookup(args, vars);
  const used = listPlaceholders([action.url, action.headers]);
  const unused = Object.fromEntries(Object.entries(args).filter(([name]) => !used.includes(name)));
  const isBodiless = method === "GET" || method === "HEAD";

  const [, path = "", query = ""] = /^([^?#]*)(?:\?([^#]*))?/.exec(action.url) ?? [];
  const url = new URL(renderPath(path, lookup) + renderQuery(query, lookup, isBodiless ? unused : {})).href;
  const headers = renderHeaders(action.headers ?? {}, lookup);
  const hasNothingToSend = body_template === undefined && method === "DELETE" && Object.keys(unused).length === 0;
  if (isBodiless || hasNothingToSend) return { method, url, headers };
  const contentType = headers["content-type"] ?? "application/json";
  const body = serialise(body_template === undefined ? unused : renderBody(body_template, lookup), contentType);
  return { method, url, headers: { ...headers, "content-type": contentType }, body };
}
