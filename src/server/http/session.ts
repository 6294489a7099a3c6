import { resolve } from "node:path";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { sha256 } from "../../base/hash.ts";
import { SESSION_SECS } from "../../service/auth.ts";
import { getBaseUrl, getPrefix, isOwnOrigin } from "./origins.ts";
import type { HttpContext } from "./site.ts";

/** Cookies go by host and not by port, so each project on a machine has its own name. */
function describeCookie({ var: { site } }: HttpContext): { name: string; path: string } {
  return { name: `dept_${sha256(resolve(site.service.dir)).slice(0, 8)}`, path: `${getPrefix(site)}/api/` };
}

/** The cookie counts only in requests that the page itself makes. Another port of this host is the same site, but not the page. */
export function readSession(c: HttpContext): string | undefined {
  const origin = c.req.header("origin");
  const from = c.req.header("sec-fetch-site") ?? "none";
  const isOwn = origin === undefined ? c.req.method === "GET" : isOwnOrigin(c, origin);
  return isOwn && (from === "same-origin" || from === "none") ? getCookie(c, describeCookie(c).name) : undefined;
}

/** The browser never keeps the token, only a cookie that stands for it. */
export async function startSession(c: HttpContext, token: string): Promise<void> {
  const { site } = c.var;
  const { name, path } = describeCookie(c);
  const secret = await site.auth.openSession(token);
  const secure = getBaseUrl(c).startsWith("https:");
  setCookie(c, name, secret, { path, secure, httpOnly: true, sameSite: "Strict", maxAge: SESSION_SECS });
}

export async function signOut(c: HttpContext): Promise<void> {
  const { name, path } = describeCookie(c);
  const secret = deleteCookie(c, name, { path });
  if (secret) await c.var.site.auth.closeSession(secret);
}
