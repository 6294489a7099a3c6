import { fill, isHeaderValue, listPlaceholders, solePlaceholder } from "../../definitions/expressions/template.ts";
import type { HttpAction } from "../../definitions/schemas/tool.ts";
import type { Outgoing } from "../../net/egress.ts";
import { asText, createLookup, fillText, type Lookup, Unrenderable } from "../placeholders.ts";
import type { Arguments } from "../tool.ts";
import { renderBody } from "./body.ts";
import { type Field, flatten, type ListStyle, overlaps } from "./fields.ts";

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

function listQueryFields(name: string, value: unknown, lists: ListStyle): Field[] {
  return flatten(name, value, lists).filter(([, one]) => one !== null);
}

/** A parameter whose value is one absent argument is left out. A model's argument never repeats a written one. */
function renderQuery(template: string, lookup: Lookup, extra: Arguments, lists: ListStyle = "repeat"): string {
  const written = template.split("&").filter(Boolean);
  const pairs = written.flatMap((pair) => {
    const [, key = "", value = ""] = /^([^={]*)=(.*)$/s.exec(pair) ?? [];
    const sole = solePlaceholder(value);
    if (!sole) return [fill(pair, (name) => encode(lookup(name)))];
    return listQueryFields("", lookup(sole), lists).map(
      ([brackets, one]) => `${key}${encode(brackets)}=${encode(one)}`,
    );
  });
  const taken = [...new URLSearchParams(template).keys()];
  for (const field of Object.entries(extra).flatMap(([name, value]) => listQueryFields(name, value, lists))) {
    if (!taken.some((name) => overlaps(name, field[0]))) pairs.push(field.map(encode).join("="));
  }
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

export function renderRequest(
  action: HttpAction,
  args: Arguments,
  vars: Record<string, string>,
  callKey: string,
): Outgoing {
  const { method = "GET", body_template, omit_arguments = [] } = action;
  const lookup = createLookup(args, vars, callKey);
  const used = [...listPlaceholders([action.url, action.headers]), ...omit_arguments];
  const unused = Object.fromEntries(Object.entries(args).filter(([name]) => !used.includes(name)));
  const isBodiless = method === "GET" || method === "HEAD";

  const [, path = "", query = ""] = /^([^?#]*)(?:\?([^#]*))?/.exec(action.url) ?? [];
  const url = new URL(renderPath(path, lookup) + renderQuery(query, lookup, isBodiless ? unused : {}, action.lists))
    .href;
  const headers = renderHeaders(action.headers ?? {}, lookup);
  const hasNothingToSend = body_template === undefined && method === "DELETE" && Object.keys(unused).length === 0;
  if (isBodiless || hasNothingToSend) return { method, url, headers };
  const { contentType, text } = renderBody(action, headers["content-type"] ?? "application/json", lookup, unused);
  return { method, url, headers: { ...headers, "content-type": contentType }, body: text };
}
