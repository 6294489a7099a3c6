import { DeptError } from "../../base/errors.ts";
import type { Exposure } from "../../journal/access-store.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import type { Credentials } from "../../service/auth.ts";
import type { Caller, Person, TokenHolder } from "../../service/principal.ts";
import type { CallerClient, Client } from "../../service/service.ts";
import type { Endpoint } from "../endpoint.ts";
import { RECHECK_MS } from "./rechecks.ts";
import { readSession, startSession } from "./session.ts";
import type { HttpContext } from "./site.ts";

export function limitRate(c: HttpContext, key: string, holder?: TokenHolder): void {
  const { rates, service } = c.var.site;
  const perMinute = service.getRateLimit(holder);
  const waitSecs = rates.take(key, perMinute);
  if (waitSecs === undefined) return;
  c.header("retry-after", String(waitSecs));
  throw new DeptError("rate_limit", `That is more than ${perMinute} requests a minute.`, `Wait ${waitSecs} s.`);
}

/** For a request that names nobody. It is counted by address, so it cannot use up a caller's allowance. */
export function limitStranger(c: HttpContext): void {
  limitRate(c, `from ${c.env.address}`);
}

export function readBearer(c: HttpContext): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(c.req.header("authorization") ?? "")?.[1];
}

async function identify(c: HttpContext, credentials: Credentials): Promise<TokenHolder> {
  const { auth } = c.var.site;
  const holder = await auth.identify(credentials).catch((error) => {
    limitStranger(c);
    throw error;
  });
  c.set("who", holder.name);
  c.set("recheck", { key: JSON.stringify(credentials), check: () => auth.identify(credentials) });
  limitRate(c, holder.name, holder);
  return holder;
}

/** Every route of the API starts here. Only the API takes the web UI's cookie. */
export async function authenticate(c: HttpContext): Promise<Person | Caller> {
  const token = readBearer(c);
  const holder = await identify(c, { token, session: readSession(c) });
  return { ...holder, via: token ? "api" : "web", kind: holder.role === "caller" ? "caller" : "person" };
}

/** It takes a token and no cookie, so that a session cannot prolong itself. */
export async function signIn(c: HttpContext, token = ""): Promise<void> {
  await identify(c, { token });
  await startSession(c, token);
}

/** Whatever its role, a token gets in here only by a grant to its name. */
export async function authenticateCaller(c: HttpContext): Promise<CallerClient> {
  return c.var.site.service.as({ ...(await identify(c, { token: readBearer(c) })), kind: "caller" });
}

/** Ends the request's stream, or its wait, once the client can no longer call the team. */
export function keepChecking(c: HttpContext, client: Client, team: string): void {
  const { recheck } = c.var;
  const check = () => Promise.all([recheck?.check(), client.catalog.admit(team)]);
  c.set("recheck", { key: `${recheck?.key} ${team}`, check });
}

/** Calls `onRefused` within 5 s of the moment when the request would no longer be let in. Gives the timer. */
export function watchAccess(c: HttpContext, onRefused: (error: unknown) => void): NodeJS.Timeout {
  return setInterval(() => {
    const { recheck, site } = c.var;
    if (recheck) site.rechecks.share(recheck.key, recheck.check).catch(onRefused);
  }, RECHECK_MS);
}

/** For a public route under one team's path. */
export async function findExposed(c: HttpContext, team: string): Promise<Exposure> {
  return c.var.site.service.requireExposed(team).catch((error) => {
    limitStranger(c);
    throw error;
  });
}

/** For a route under one team's path: 404 unless it is exposed, then 401 without a token, then 403 without a grant. */
export async function admitCaller(c: HttpContext, team: string): Promise<{ endpoint: Endpoint; exposure: Exposure }> {
  const exposure = await findExposed(c, team);
  const client = await authenticateCaller(c);
  await client.catalog.admit(team);
  keepChecking(c, client, team);
  const endpoint = { service: c.var.site.service, client, team, trace: parseTraceContext(c.req.header()) };
  return { endpoint, exposure };
}
