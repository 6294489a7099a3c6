import type { AccessStore, Exposure, Grant, Identity, NameListing, Token } from "../../journal/access-store.ts";
import { identityTaken, sortedJson } from "../rows.ts";
import { allOf, type Database } from "./database.ts";

const TOKENS = "SELECT id, name, target, created_at, expires_at, revoked FROM dept.tokens";

export function accessIn(db: Database): AccessStore {
  const identities = async (rest: string, ...values: string[]): Promise<Identity[]> =>
    (await db.all<Identity & { vars: string }>(`SELECT * FROM dept.identities ${rest}`, ...values)).map((row) => ({
      ...row,
      vars: JSON.parse(row.vars),
    }));
  const change = async (sql: string, ...values: unknown[]): Promise<void> => void (await db.all(sql, ...values));
  const count = async (sql: string, ...values: unknown[]): Promise<number> =>
    (await db.all(`${sql} RETURNING 1`, ...values)).length;

  return {
    identity: async (name) => (await identities("WHERE name = $1", name))[0],
    identities: () => identities("ORDER BY name"),
    async saveIdentity({ name, role, vars, requests_per_minute, max_daily_usd }) {
      const sql = `INSERT INTO dept.identities VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE
                   SET requests_per_minute = $4, max_daily_usd = $5 WHERE identities.role = $2 AND identities.vars = $3`;
      if (await count(sql, name, role, sortedJson(vars), requests_per_minute, max_daily_usd)) return;
      throw identityTaken((await identities("WHERE name = $1", name))[0] as Identity, role);
    },

    addToken: ({ id, name, target, created_at, expires_at }, hash) =>
      change(
        `INSERT INTO dept.tokens (id, hash, name, target, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (id) DO NOTHING`,
        ...[id, hash, name, target, created_at, expires_at],
      ),
    token: (hash) => db.get<Token>(`${TOKENS} WHERE hash = $1`, hash),
    tokens: () => db.all<Token>(`${TOKENS} ORDER BY number`),
    revokeToken: async (id) => (await count("UPDATE dept.tokens SET revoked = true WHERE id = $1", id)) > 0,

    openSession: (hash, token, expiresAt) =>
      change(
        `WITH expired AS (DELETE FROM dept.sessions WHERE expires_at <= $4)
         INSERT INTO dept.sessions VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
        ...[hash, token, expiresAt, Date.now()],
      ),
    session: (hash) => db.get("SELECT token FROM dept.sessions WHERE hash = $1 AND expires_at > $2", hash, Date.now()),
    closeSessions: (hash) => count("DELETE FROM dept.sessions WHERE hash = coalesce($1, hash)", hash),

    exposure: (name) => db.get<Exposure>("SELECT * FROM dept.exposures WHERE name = $1", name),
    exposures: () => db.all<Exposure>("SELECT * FROM dept.exposures ORDER BY name"),
    expose: ({ name, direct_replies }) =>
      change(
        "INSERT INTO dept.exposures VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET direct_replies = $2",
        name,
        direct_replies,
      ),
    hide: (name) => change("DELETE FROM dept.exposures WHERE name = $1", name),

    grants({ caller, target }) {
      const { where, values } = allOf({ "caller = ?": caller, "target = ?": target });
      return db.all<Grant>(`SELECT target, caller FROM dept.grants WHERE ${where} ORDER BY target, caller`, ...values);
    },
    peerGrants: () =>
      db.all(`SELECT substr(caller, length('agent:') + 1) AS agent, target FROM dept.grants JOIN dept.exposures ON name = target
              WHERE caller LIKE 'agent:%' ORDER BY caller, target`),
    grant: ({ caller, target }) =>
      change("INSERT INTO dept.grants VALUES ($1, $2) ON CONFLICT DO NOTHING", caller, target),
    async revoke({ caller, target }) {
      const sql = `WITH ended AS (UPDATE dept.tokens SET revoked = true WHERE name = $1 AND target = $2)
                   DELETE FROM dept.grants WHERE caller = $1 AND target = $2`;
      return (await count(sql, caller, target)) > 0;
    },

    listings: () =>
      db.all<NameListing>(`SELECT name, kind, digest, coalesce(is_missing, false) AS is_missing FROM (
                     SELECT name FROM dept.listings UNION SELECT name FROM dept.exposures UNION SELECT target FROM dept.grants
                     UNION SELECT substr(caller, length('agent:') + 1) FROM dept.grants WHERE caller LIKE 'agent:%'
                   ) AS names LEFT JOIN dept.listings USING (name)`),
    saveListing: ({ name, kind, digest, is_missing }) =>
      change(
        `INSERT INTO dept.listings VALUES ($1, $2, $3, $4)
         ON CONFLICT (name) DO UPDATE SET kind = $2, digest = $3, is_missing = $4`,
        ...[name, kind, digest, is_missing],
      ),
    deleteListing: (name) => change("DELETE FROM dept.listings WHERE name = $1", name),
  };
}
