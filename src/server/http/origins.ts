import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { DeptError, refuse } from "../../base/errors.ts";
import { coversHost } from "../../base/hosts.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import { type HonoEnv, type HttpContext, isInApp, type Site } from "./site.ts";

export function serverSettings({ service }: Site): NonNullable<ProjectDefinition["server"]> {
  return service.settings.server ?? {};
}

export const getPublicUrl = (site: Site): string | undefined => serverSettings(site).public_url?.replace(/\/+$/, "");

/** Where the request was sent. Next.js puts its own address in the URL, whatever the Host header says. */
function getRequestOrigin(c: HttpContext): URL {
  const url = new URL(c.req.url);
  const host = isInApp(c.var.site) ? c.req.header("host") : undefined;
  if (host === undefined) return url;
  return URL.parse(`${url.protocol}//${host}`) ?? refuse("The Host header is not valid.", "Send a name and a port.");
}

/** Where callers reach this server, with no slash at the end. Forwarding headers are never believed. */
export function getBaseUrl(c: HttpContext): string {
  return getPublicUrl(c.var.site) ?? getRequestOrigin(c).origin + getPrefix(c.var.site);
}

/** The path that a proxy or an app puts in front, with no slash at the end. */
export function getPrefix(site: Site): string {
  const { public_url } = serverSettings(site);
  return public_url ? new URL(public_url).pathname.replace(/\/+$/, "") : (site.basePath ?? "");
}

export function isOwnOrigin(c: HttpContext, origin: string): boolean {
  return [getRequestOrigin(c), getBaseUrl(c)].some((own) => new URL(own).origin === origin);
}

/** A page can point its own name at this machine, but not an address, so any address is safe as a Host. */
function isKnownHost(site: Site, url: URL): boolean {
  const { public_url, allowed_hosts = [] } = serverSettings(site);
  const names = ["localhost", site.host?.toLowerCase(), public_url && new URL(public_url).hostname];
  const isAddress = isIP(url.hostname.replace(/^\[|\]$/g, "")) !== 0;
  return isAddress || names.includes(url.hostname) || coversHost(allowed_hosts, url);
}

/** Keeps out pages of other sites, also those that rebind their name to this machine. */
export const checkHostAndOrigin: MiddlewareHandler<HonoEnv> = async (c, next) => {
  const { site } = c.var;
  if (!isKnownHost(site, getRequestOrigin(c))) {
    const remedy = "Add it to server.allowed_hosts in dept.yaml.";
    throw new DeptError("forbidden", "This server does not go by that name.", remedy);
  }
  const origin = c.req.header("origin");
  const { allowed_origins = [] } = serverSettings(site);
  if (origin === undefined || isOwnOrigin(c, origin)) return next();
  if (!allowed_origins.some((allowed) => new URL(allowed).origin === origin)) {
    const remedy = "Add it to server.allowed_origins in dept.yaml.";
    throw new DeptError("forbidden", "That site may not call this server.", remedy);
  }
  if (c.req.method !== "OPTIONS") await next();
  else {
    c.res = c.body(null, 204, {
      "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
      "access-control-allow-headers": "authorization, *",
    });
  }
  const { headers } = c.res;
  headers.set("access-control-allow-origin", origin);
  headers.set("access-control-expose-headers", "*");
  headers.append("vary", "origin");
};
