import { randomBytes } from "node:crypto";
import { DeptError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { newId } from "../base/ids.ts";
import { isName, NAME_RULE } from "../base/names.ts";
import type { Identity, Role, Token } from "../journal/access-store.ts";
import type { Store } from "../store/store.ts";

/** Who is asking. */
export interface Principal extends Identity {
  /** The only target that its token opens. */
  target: string | null;
}

export type CallerLimits = Partial<Pick<Identity, "requests_per_minute" | "max_daily_usd">>;

export interface TokenRequest extends CallerLimits {
  name: string;
  role: Role;
  /** Default: those that the name has already. */
  vars?: Record<string, string>;
  expires_in_secs?: number;
}

/** `token` is shown this once: the store keeps only its hash. */
export type IssuedToken = Token & { token: string };

export const MAX_TOKEN_SECS = 3650 * 86_400;

export const TOKEN_SHAPE = /dept_[\w-]{43}/g;

export const newSecret = (): string => `dept_${randomBytes(32).toString("base64url")}`;

/** A limit that is left out stays as it was, and null puts it back to the project's default. */
export async function keepIdentity(
  { access }: Store,
  { name, role, vars, requests_per_minute, max_daily_usd }: Omit<TokenRequest, "expires_in_secs">,
): Promise<Identity> {
  const known = await access.identity(name);
  const identity = {
    name,
    role,
    vars: vars ?? known?.vars ?? {},
    requests_per_minute: requests_per_minute === undefined ? (known?.requests_per_minute ?? null) : requests_per_minute,
    max_daily_usd: max_daily_usd === undefined ? (known?.max_daily_usd ?? null) : max_daily_usd,
  };
  await access.saveIdentity(identity);
  return identity;
}

export async function setLimits(store: Store, name: string, limits: CallerLimits): Promise<Identity> {
  const known = await store.access.identity(name);
  if (!known) throw new DeptError("not_found", `There is no caller "${name}".`, "List them with `dept limits`.");
  return keepIdentity(store, { ...limits, name, role: known.role });
}

export async function issueToken(store: Store, request: TokenRequest, target?: string): Promise<IssuedToken> {
  const { name, role, vars = {}, expires_in_secs } = request;
  if (!isName(name)) throw new DeptError("usage", `"${name}" is not a valid name.`, NAME_RULE);
  if (role !== "caller" && Object.keys(vars).length > 0) {
    throw new DeptError("usage", "Only a caller's token can pin vars.", "Leave them out, or use the role caller.");
  }
  if ((expires_in_secs ?? 0) > MAX_TOKEN_SECS) {
    throw new DeptError("usage", "That expiry is over ten years away.", "Shorten it, or leave it out.");
  }
  await keepIdentity(store, request);
  const token = newSecret();
  const issued = {
    id: newId("tok"),
    name,
    target: target ?? null,
    created_at: new Date().toISOString(),
    expires_at: expires_in_secs === undefined ? null : new Date(Date.now() + expires_in_secs * 1000).toISOString(),
    revoked: false,
  };
  await store.access.addToken(issued, sha256(token));
  return { ...issued, token };
}

export async function listTokens({ access }: Store): Promise<(Token & Pick<Identity, "role" | "vars">)[]> {
  const identities = new Map((await access.identities()).map((identity) => [identity.name, identity]));
  return (await access.tokens()).map((token) => {
    const { role, vars } = identities.get(token.name) as Identity;
    return { ...token, role, vars };
  });
}

export async function revokeToken({ access }: Store, id: string): Promise<void> {
  if (await access.revokeToken(id)) return;
  throw new DeptError("not_found", "There is no token with that id.", "List them with `dept tokens list`.");
}

/** Gives nothing for a token that is unknown, revoked or expired. */
export async function principalOf({ access }: Store, hash: string): Promise<Principal | undefined> {
  const token = await access.token(hash);
  if (!token || token.revoked || (token.expires_at && Date.parse(token.expires_at) <= Date.now())) return undefined;
  return { ...((await access.identity(token.name)) as Identity), target: token.target };
}
