import { DeptError, refuse } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import type { Worker } from "../engine/worker.ts";
import type { Identity } from "../journal/access-store.ts";
import { SERVERS_ADMIN, type TokenHolder } from "./principal.ts";
import { getTokenState, newSecret } from "./tokens.ts";

const MIN_ADMIN_TOKEN = 24;
export const SESSION_SECS = 7 * 86_400;

const ADMIN: TokenHolder = {
  name: SERVERS_ADMIN,
  role: "admin",
  vars: {},
  target: null,
  requests_per_minute: Number.POSITIVE_INFINITY,
  max_daily_usd: null,
};

/** What a request proves who it is with: a token, or else the secret of a browser's session. */
export interface Credentials {
  token?: string;
  session?: string;
}

/** Says who a server's requests come from. */
export interface Authenticator {
  /** DEPT_ADMIN_TOKEN, or else a token that lasts as long as this process. */
  adminToken: string;
  identify(credentials: Credentials): Promise<TokenHolder>;
  /** Gives the secret of a new session. It is in the store, so it outlasts a restart, and it ends with the token. */
  openSession(token: string): Promise<string>;
  closeSession(secret: string): Promise<unknown>;
}

export function createAuthenticator({ project, store: { access } }: Worker): Authenticator {
  const given = project.secrets().get("DEPT_ADMIN_TOKEN");
  if (given !== undefined && !new RegExp(`^[!-~]{${MIN_ADMIN_TOKEN},}$`).test(given)) {
    const remedy = `Use ${MIN_ADMIN_TOKEN} or more random letters and digits, or leave it unset.`;
    refuse("DEPT_ADMIN_TOKEN is too short, or has a space.", remedy);
  }
  const adminToken = given ?? newSecret();
  const adminHash = sha256(adminToken);
  /** The admin's sessions hold this in place of a token's hash. It stays valid until DEPT_ADMIN_TOKEN changes. */
  const markAsAdmin = (secret: string): string => sha256(`${secret} admin ${sha256(given ?? "")}`);

  async function findHolder(hash: string): Promise<TokenHolder | undefined> {
    if (hash === adminHash) return ADMIN;
    const token = await access.token(hash);
    if (!token || getTokenState(token) !== "valid") return undefined;
    return {
      ...((await access.identity(token.name)) as Identity),
      target: token.target,
      isProven: token.from_cli,
      madeBy: token.made_by ?? undefined,
    };
  }

  async function findSessionToken(secret: string): Promise<string | undefined> {
    const hash = (await access.session(sha256(secret)))?.token;
    return hash === markAsAdmin(secret) ? adminHash : hash;
  }

  async function identify({ token, session }: Credentials): Promise<TokenHolder> {
    const hash = token ? sha256(token) : session && (await findSessionToken(session));
    const holder = hash && (await findHolder(hash));
    if (holder) return holder;
    const summary = token ? "The token is unknown, has expired or was revoked." : "This needs a token.";
    throw new DeptError("unauthorized", summary, "Send a valid one, as Authorization: Bearer <token>.");
  }

  async function openSession(token: string): Promise<string> {
    const holder = await identify({ token });
    if (holder.role === "caller") {
      const remedy = "Use an admin's, an approver's or a viewer's.";
      throw new DeptError("forbidden", "A caller's token cannot sign in here.", remedy);
    }
    const secret = newSecret();
    const standsFor = holder === ADMIN ? markAsAdmin(secret) : sha256(token);
    await access.openSession(sha256(secret), standsFor, Date.now() + SESSION_SECS * 1000);
    return secret;
  }

  return { adminToken, identify, openSession, closeSession: (secret) => access.closeSessions(sha256(secret)) };
}
