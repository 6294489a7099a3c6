import { isDeepStrictEqual } from "node:util";
import type { AccessStore, Exposure, Grant, Identity, NameListing, Token } from "../../journal/access-store.ts";
import { identityTaken } from "../rows.ts";
import type { Database } from "./database.ts";

type Stored<Row, Key extends keyof Row, Value> = Omit<Row, Key> & Record<Key, Value>;

const TOKEN = "SELECT id, name, target, created_at, expires_at, revoked FROM tokens";

export function accessIn(db: Database): AccessStore {
  const identities = (where: string, ...values: string[]): Identity[] =>
    db
      .all<Stored<Identity, "vars", string>>(`SELECT * FROM identities ${where}`, ...values)
      .map((row) => ({ ...row, vars: JSON.parse(row.vars) }));
  const tokens = (where: string, ...values: string[]): Token[] =>
    db
      .all<Stored<Token, "revoked", number>>(`${TOKEN} ${where}`, ...values)
      .map((row) => ({ ...row, revoked: row.revoked === 1 }));
  const exposures = (where: string, ...values: string[]): Exposure[] =>
    db
      .all<Stored<Exposure, "direct_replies", number>>(`SELECT * FROM exposures ${where}`, ...values)
      .map((row) => ({ ...row, direct_replies: row.direct_replies === 1 }));

  return {
    identity: async (name) => identities("WHERE name = ?", name)[0],
    identities: async () => identities("ORDER BY name"),
    saveIdentity: ({ name, role, vars, requests_per_minute, max_daily_usd }) =>
      db.write(() => {
        const [known] = identities("WHERE name = ?", name);
        if (known && (known.role !== role || !isDeepStrictEqual(known.vars, { ...vars })))
          throw identityTaken(known, role);
        const row = [name, role, JSON.stringify(vars), requests_per_minute, max_daily_usd];
        db.run("INSERT OR REPLACE INTO identities VALUES (?, ?, ?, ?, ?)", ...row);
      }),

    addToken: ({ id, name, target, created_at, expires_at }, hash) =>
      db.write(() => {
        db.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, 0)", id, hash, name, target, created_at, expires_at);
      }),
    token: async (hash) => tokens("WHERE hash = ?", hash)[0],
    tokens: async () => tokens("ORDER BY rowid"),
    revokeToken: (id) => db.write(() => db.run("UPDATE tokens SET revoked = 1 WHERE id = ?", id) > 0),

    openSession: (hash, token, expiresAt) =>
      db.write(() => {
        db.run("DELETE FROM sessions WHERE expires_at <= ?", Date.now());
        db.run("INSERT INTO sessions VALUES (?, ?, ?)", hash, token, expiresAt);
      }),
    session: async (hash) => db.get("SELECT token FROM sessions WHERE hash = ? AND expires_at > ?", hash, Date.now()),
    closeSessions: (hash) =>
      db.write(() => db.run("DELETE FROM sessions WHERE hash = coalesce(?, hash)", hash ?? null)),

    exposure: async (name) => exposures("WHERE name = ?", name)[0],
    exposures: async () => exposures("ORDER BY name"),
    expose: ({ name, direct_replies }) =>
      db.write(() => void db.run("INSERT OR REPLACE INTO exposures VALUES (?, ?)", name, Number(direct_replies))),
    hide: (name) => db.write(() => void db.run("DELETE FROM exposures WHERE name = ?", name)),

    grants: async ({ caller, target = null }) => {
      const sql = `SELECT target, caller FROM grants WHERE ${caller === undefined ? "? IS NULL" : "caller = ?"}
                   AND target = coalesce(?, target) ORDER BY target, caller`;
      return db.all<Grant>(sql, caller ?? null, target).map((row) => ({ ...row }));
    },
    peerGrants: async () =>
      db.all(`SELECT substr(caller, length('agent:') + 1) AS agent, target FROM grants JOIN exposures ON name = target
              WHERE caller GLOB 'agent:*' ORDER BY caller, target`),
    grant: ({ caller, target }) =>
      db.write(() => void db.run("INSERT OR IGNORE INTO grants VALUES (?, ?)", caller, target)),
    revoke: ({ caller, target }) =>
      db.write(() => {
        db.run("UPDATE tokens SET revoked = 1 WHERE name = ? AND target = ?", caller, target);
        return db.run("DELETE FROM grants WHERE caller = ? AND target = ?", caller, target) > 0;
      }),

    listings: async () => {
      const sql = `SELECT name, kind, digest, coalesce(is_missing, 0) AS is_missing FROM (
                     SELECT name FROM listings UNION SELECT name FROM exposures UNION SELECT target FROM grants
                     UNION SELECT substr(caller, length('agent:') + 1) FROM grants WHERE caller GLOB 'agent:*'
                   ) AS names LEFT JOIN listings USING (name)`;
      return db
        .all<Stored<NameListing, "is_missing", number>>(sql)
        .map((row) => ({ ...row, is_missing: row.is_missing === 1 }));
    },
    saveListing: ({ name, kind, digest, is_missing }) =>
      db.write(
        () =>
          void db.run("INSERT OR REPLACE INTO listings VALUES (?, ?, ?, ?)", name, kind, digest, Number(is_missing)),
      ),
    deleteListing: (name) => db.write(() => void db.run("DELETE FROM listings WHERE name = ?", name)),
  };
}
