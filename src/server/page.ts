import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Hono } from "hono";
import { html } from "hono/html";
import { getMimeType } from "hono/utils/mime";
import { DeptError } from "../base/errors.ts";
import { signIn } from "./http/auth.ts";
import { getPrefix } from "./http/origins.ts";
import { type HonoEnv, type HttpContext, isInApp } from "./http/site.ts";

/** Each view has its own address, under one of these. */
const VIEWS = [
  ...["start", "inbox", "pendings", "runs", "chat", "departments", "catalog", "agents", "new"],
  ...["triggers", "notifications", "memories", "keys", "oauth", "evals", "usage"],
];

/** What is under these is for programs, whose errors have a set form. */
const PROTOCOLS = /^\/(api|a2a|mcp|v1|hooks|channels|assets|\.well-known)(\/|$)/;

const POLICY = [
  "default-src 'none'",
  ...["script-src", "style-src", "img-src", "connect-src", "base-uri", "form-action"].map((kind) => `${kind} 'self'`),
  "frame-ancestors 'none'",
].join("; ");

/** Goes on to the same view without the token, so that it stays out of the address bar. */
async function followLink(c: HttpContext, token: string): Promise<Response> {
  const { pathname, searchParams } = new URL(c.req.url);
  searchParams.delete("token");
  await signIn(c, token).catch((error) => {
    if (!(error instanceof DeptError && ["unauthorized", "forbidden"].includes(error.code))) throw error;
    searchParams.set("refused", error.code);
  });
  const prefix = getPrefix(c.var.site);
  const path = c.req.path === "/" ? `${prefix}/` : pathname.startsWith(`${prefix}/`) ? pathname : prefix + pathname;
  // After two slashes, a browser would read the name of another host.
  const local = path.replace(/^\/+/, "/");
  return c.redirect(searchParams.size > 0 ? `${local}?${searchParams}` : local, 303);
}

export async function servePage(c: HttpContext, status: 200 | 404 = 200): Promise<Response> {
  const { site } = c.var;
  const token = c.req.query("token");
  c.header("referrer-policy", "same-origin");
  if (token !== undefined) return followLink(c, token);
  const file = join(site.pageDir, "index.html");
  if (!existsSync(file)) throw new DeptError("not_found", "The page has not been built.", "Run `npm run build`.");
  const tag = String(html`<base href="${getPrefix(site)}/">`);
  c.header("content-security-policy", POLICY);
  return c.html(
    readFileSync(file, "utf8").replace("<head>", () => `<head>${tag}`),
    status,
  );
}

/** Whether a person has typed or followed this address, and so should be told by the web UI that nothing is there. */
export function isBrowsing({ req }: HttpContext): boolean {
  return req.method === "GET" && !PROTOCOLS.test(req.path) && (req.header("accept") ?? "").includes("text/html");
}

/** The page holds no data, so it is public. All that it shows comes from the API. */
export function mountPage(app: Hono<HonoEnv>): void {
  const zipped = new Map<string, Buffer<ArrayBuffer>>();
  app.get("/", (c) => servePage(c));
  app.get(`/:view{(?:${VIEWS.join("|")})(?:/.*)?}`, (c) => servePage(c));
  app.get("/assets/:name", (c) => {
    const folder = join(c.var.site.pageDir, "assets");
    const name = c.req.param("name");
    if (!zipped.has(name) && !(existsSync(folder) && readdirSync(folder).includes(name))) return c.notFound();
    // A file's name holds the hash of its contents.
    c.header("cache-control", "public, max-age=31536000, immutable");
    c.header("content-type", getMimeType(name));
    c.header("vary", "accept-encoding");
    // Compression is an app's own affair. Next.js would drop the header, and send the bytes as they are.
    const mayZip = !isInApp(c.var.site) && c.req.header("accept-encoding")?.includes("gzip");
    if (!mayZip) return c.body(readFileSync(join(folder, name)));
    const body = zipped.get(name) ?? (gzipSync(readFileSync(join(folder, name))) as Buffer<ArrayBuffer>);
    zipped.set(name, body);
    return c.body(body, 200, { "content-encoding": "gzip" });
  });
}
