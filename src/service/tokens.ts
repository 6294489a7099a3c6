import { randomBytes } from "node:crypto";
import { DeptError, refuse } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { newId } from "../base/ids.ts";
import { isName, NAME_RULE } from "../base/names.ts";
import { findLikelyPerson } from "../definitions/people.ts";
import type { Worker } from "../engine/worker.ts";
import type { Identity, Role, Token } from "../journal/access-store.ts";
import type { Store } from "../store/store.ts";
import type { Scope } from "./scopes/scope.ts";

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

export function getTokenState({ revoked, expires_at }: Token): "valid" | "expired" | "revoked" {
  if (revoked) return "revoked";
  return expires_at && Date.parse(expires_at) <= Date.now() ? "expired" : "valid";
}

/** A limit that is left out stays as it was, and null puts it back to the project's default. */
export async function saveIdentity({ access }: Store, terms: Omit<TokenRequest, "expires_in_secs">): Promise<Identity> {
  const { name, role, vars, requests_per_minute, max_daily_usd } = terms;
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

/** Otherwise an admin could decide in anyone's name. */
async function refusePersonsName(worker: Worker, name: string): Promise<void> {
  await worker.refresh();
  const person = findLikelyPerson(worker.project.catalog.project.value.people, name);
  if (person === undefined) return;
  const remedy = `Run \`dept tokens create ${person}\` in the project's folder.`;
  throw new DeptError(
    "forbidden",
    `${person} is one of the people, whose tokens are made only at the command line.`,
    remedy,
  );
}

export async function issueToken(scope: Scope, request: TokenRequest, target?: string): Promise<IssuedToken> {
  const { store } = scope.worker;
  const from_cli = scope.standing === "operator";
  const { name, role, vars = {}, expires_in_secs } = request;
  if (!isName(name)) refuse(`"${name}" is not a valid name.`, NAME_RULE);
  if (!from_cli) await refusePersonsName(scope.worker, name);
  if (role !== "caller" && Object.keys(vars).length > 0) {
    refuse("Only a caller's token can pin vars.", "Leave them out, or use the role caller.");
  }
  if ((expires_in_secs ?? 0) > MAX_TOKEN_SECS) {
    refuse("That expiry is over ten years away.", "Shorten it, or leave it out.");
  }
  await saveIdentity(store, request);
  const token = newSecret();
  const issued = {
    id: newId("tok"),
    name,
    target: target ?? null,
    created_at: new Date().toISOString(),
    expires_at: expires_in_secs === undefined ? null : new Date(Date.now() + expires_in_secs * 1000).toISOString(),
    revoked: false,
    from_cli,
    made_by: from_cli ? null : ((scope.standing === "person" ? scope.name : scope.madeBy) ?? null),
  };
  await store.access.addToken(issued, sha256(token));
  return { ...issued, token };
}
