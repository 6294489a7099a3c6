import { getOwn, isRecord } from "../../base/input-limits.ts";
import { getBodyKind } from "../../definitions/expressions/template.ts";
import type { Outgoing } from "../../net/egress.ts";
import { setPair } from "../../net/pairs.ts";
import { asText } from "../placeholders.ts";

/** A page's parameter is in the body of a read that has one, unless the URL has it. In JSON, dots lead into objects. */
function locate({ url, headers, body }: Outgoing, name: string): "query" | "form" | "json" {
  const kind = getBodyKind(headers["content-type"]);
  const isInBody = body !== undefined && !new URL(url).searchParams.has(name);
  return isInBody && (kind === "form" || kind === "json") ? kind : "query";
}

export function readParameter(request: Outgoing, name: string): string | undefined {
  const { url, body = "" } = request;
  const place = locate(request, name);
  if (place !== "json")
    return new URLSearchParams(place === "form" ? body : new URL(url).search).get(name) ?? undefined;
  const value = name
    .split(".")
    .reduce((inner, key) => (isRecord(inner) ? getOwn(inner, key) : undefined), JSON.parse(body));
  return asText(value) || undefined;
}

function setField(object: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const fields = isRecord(object) ? object : {};
  return { ...fields, [key]: setField(getOwn(fields, key), rest, value) };
}

export function setParameter(request: Outgoing, name: string, value: unknown): Outgoing {
  const { body = "" } = request;
  const place = locate(request, name);
  if (place === "form") return { ...request, body: setPair(body, name, asText(value)) };
  if (place === "json") {
    return { ...request, body: JSON.stringify(setField(JSON.parse(body), name.split("."), value)) };
  }
  const { origin, pathname, search } = new URL(request.url);
  return { ...request, url: `${origin}${pathname}?${setPair(search.slice(1), name, asText(value))}` };
}
