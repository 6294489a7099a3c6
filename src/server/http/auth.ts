import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Exposure } from "../../journal/access-store.ts";
import { Caller } from "../../service/caller.ts";
import { requireExposed } from "../../service/grants.ts";
import { type Principal, principalOf } from "../../service/tokens.ts";
import type { Exchange, Site } from "../site.ts";
import { sessionIn, signIn, tokenHashOf } from "./session.ts";

/** How often a request that stays open is asked whether it would still be let in. */
export const RECHECK_MS = 5000;

/** No token can have this name, as names have no spaces. */
const ADMIN: Principal = {
  name: "the server's admin",
  role: "admin",
  vars: {},
  target: null,
  requests_per_minute: Number.POSITIVE_INFINITY,
  max_daily_usd: null,
};

function limitRate(c: Exchange, key: string, principal?: Principal): void {
  const { rates, worker } = c.var.site;
  const perMinute = worker.project.requestsPerMinute(principal);
  const waitSecs = rates.take(key, perMinute);
  if (waitSecs === undefined) return;
  c.header("retry-after", String(waitSecs));
  throw new DeptError("rate_limit", `That is more than ${perMinute} requests a minute.`, `Wait ${waitSecs} s.`);
}

/** For a request that names nobody. It is counted by address, so it cannot use up a caller's allowance. */
export function limitStranger(c: Exchange): void {
  limitRate(c, `from ${c.env.incoming.socket.remoteAddress}`);
}

/** What a request proves who it is with. */
interface Proof {
  token?: string;
  session?: string;
}

export function bearerIn(c: Exchange): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(c.req.header("authorization") ?? "")?.[1];
}

async function holderOf(site: Site, proof: Proof): Promise<Principal> {
  const hash = proof.token ? sha256(proof.token) : proof.session && (await tokenHashOf(site, proof.session));
  const principal = hash === site.adminHash ? ADMIN : hash && (await principalOf(site.worker.store, hash));
  if (principal) return principal;
  const cause = proof.token ? "The token is unknown, has expired or was revoked." : "This needs a token.";
  throw new DeptError("unauthorized", cause, "Send a valid one, as Authorization: Bearer <token>.");
}

async function letIn(c: Exchange, proof: Proof): Promise<Principal> {
  const { site } = c.var;
  const principal = await holderOf(site, proof).catch((error) => {
    limitStranger(c);
    throw error;
  });
  c.set("who", principal.name);
  c.set("recheck", () => holderOf(site, proof));
  limitRate(c, principal.name, principal);
  return principal;
}

/** Every route of the API starts here. Only the API takes the page's cookie. */
export function authenticate(c: Exchange): Promise<Principal> {
  return letIn(c, { token: bearerIn(c), session: sessionIn(c) });
}

/** It takes a token and no cookie, so that a session cannot prolong itself. */
export async function signInWith(c: Exchange, token: string | undefined): Promise<void> {
  await signIn(c, await letIn(c, { token }), sha256(token as string));
}

/** Whatever its role, a token gets in here only by a grant to its name. */
export async function authenticateCaller(c: Exchange): Promise<Caller> {
  return new Caller(c.var.site.worker, await letIn(c, { token: bearerIn(c) }));
}

/** Makes the request's stream end once this caller can no longer call the target. */
export function holdToGrant(c: Exchange, caller: Caller, target: string): void {
  const { recheck } = c.var;
  c.set("recheck", () => Promise.all([recheck?.(), caller.admit(target)]));
}

/** For a public route under one target's path. */
export async function findExposed(c: Exchange, target: string): Promise<Exposure> {
  return requireExposed(c.var.site.worker, target).catch((error) => {
    limitStranger(c);
    throw error;
  });
}

/** For a route under one target's path: 404 unless it is exposed, then 401 without a token, then 403 without a grant. */
export async function admitCaller(c: Exchange, target: string): Promise<{ caller: Caller; exposure: Exposure }> {
  await findExposed(c, target);
  const caller = await authenticateCaller(c);
  holdToGrant(c, caller, target);
  return { caller, exposure: await caller.admit(target) };
}
