import { resolve } from "node:path";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { newSecret, type Principal } from "../../service/tokens.ts";
import type { Exchange, Site } from "../site.ts";
import { isOwnOrigin, prefixOf, serverSettings } from "./origins.ts";

const SESSION_SECS = 7 * 86_400;

/** Cookies go by host and not by port, so each project on a machine has its own name. */
function cookieOf({ var: { site } }: Exchange): { name: string; path: string } {
  return {
    name: `dept_${sha256(resolve(site.worker.project.catalog.dir ?? ".")).slice(0, 8)}`,
    path: `${prefixOf(site)}/api/`,
  };
}

/** The cookie counts only in requests that the page itself makes. Another port of this host is the same site, but not the page. */
export function sessionIn(c: Exchange): string | undefined {
  const [origin, from = "none"] = [c.req.header("origin"), c.req.header("sec-fetch-site")];
  const isOwn = origin === undefined ? c.req.method === "GET" : isOwnOrigin(c, origin);
  return isOwn && (from === "same-origin" || from === "none") ? getCookie(c, cookieOf(c).name) : undefined;
}

/** What the session of the server's own admin holds in place of a token's hash. It tells nothing without the cookie. */
const adminMarkOf = (site: Site, secret: string): string => sha256(`${secret} admin ${site.adminSeal}`);

/** The hash of the token that a live session stands for. */
export async function tokenHashOf(site: Site, secret: string): Promise<string | undefined> {
  const token = (await site.worker.store.access.session(sha256(secret)))?.token;
  return token === adminMarkOf(site, secret) ? site.adminHash : token;
}

/** The browser never keeps the token. Its session is in the store, so it outlasts a restart, and ends with the token. */
export async function signIn(c: Exchange, principal: Principal, tokenHash: string): Promise<void> {
  if (principal.role === "caller") {
    throw new DeptError(
      "forbidden",
      "A caller's token cannot sign in here.",
      "Use an admin's, an approver's or a viewer's.",
    );
  }
  const { site } = c.var;
  const { name, path } = cookieOf(c);
  const secret = newSecret();
  const token = tokenHash === site.adminHash ? adminMarkOf(site, secret) : tokenHash;
  await site.worker.store.access.openSession(sha256(secret), token, Date.now() + SESSION_SECS * 1000);
  const secure = serverSettings(site).public_url?.startsWith("https:") === true;
  setCookie(c, name, secret, { path, secure, httpOnly: true, sameSite: "Strict", maxAge: SESSION_SECS });
}

export async function signOut(c: Exchange): Promise<void> {
  const { name, path } = cookieOf(c);
  const secret = deleteCookie(c, name, { path });
  if (secret) await c.var.site.worker.store.access.closeSessions(sha256(secret));
}
