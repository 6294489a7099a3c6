import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../base/errors.ts";
import type { Exposure, Grant, Identity, NameListing, Token } from "../journal/access-store.ts";
import type { Database, Flag } from "./database.ts";
import { allOf, type Sql, sortedJson, sql } from "./sql.ts";

type Stored<Row, Key extends keyof Row, Value> = Omit<Row, Key> & Record<Key, Value>;

const AGENT_GRANTS = sql`
  SELECT substr(caller, length('agent:') + 1) AS agent, target FROM dept.grants
  WHERE substr(caller, 1, length('agent:')) = 'agent:'`;

export type AccessStore = ReturnType<typeof createAccessStore>;

/** Who may call what. Nothing here is cached, so a change holds from the next request in every process. */
export function createAccessStore(db: Database) {
  async function selectIdentities(rest: Sql): Promise<Identity[]> {
    const rows = await db.all<Stored<Identity, "vars", string>>(sql`SELECT * FROM dept.identities ${rest}`);
    return rows.map((row) => ({ ...row, vars: JSON.parse(row.vars) }));
  }

  async function selectTokens(rest: Sql): Promise<Token[]> {
    const query = sql`SELECT id, name, target, created_at, expires_at, revoked, from_cli, made_by FROM dept.tokens ${rest}`;
    const rows = await db.all<Stored<Token, "revoked" | "from_cli", Flag>>(query);
    return rows.map((row) => ({ ...row, revoked: Boolean(row.revoked), from_cli: Boolean(row.from_cli) }));
  }

  async function selectExposures(rest: Sql): Promise<Exposure[]> {
    const rows = await db.all<Stored<Exposure, "direct_replies", Flag>>(sql`SELECT * FROM dept.exposures ${rest}`);
    return rows.map((row) => ({ ...row, direct_replies: Boolean(row.direct_replies) }));
  }

  return {
    identity: async (name: string) => (await selectIdentities(sql`WHERE name = ${name}`))[0],
    identities: () => selectIdentities(sql`ORDER BY name`),

    /** Throws a conflict when the name has another role or other vars: its holders would see each other's runs. */
    async saveIdentity({ name, role, vars, requests_per_minute, max_daily_usd }: Identity): Promise<void> {
      const [known] = await db.write<{ role: string; vars: string }>(
        sql`INSERT INTO dept.identities VALUES (${name}, ${role}, ${sortedJson(vars)}, ${requests_per_minute}, ${max_daily_usd})
            ON CONFLICT DO NOTHING`,
        sql`SELECT role, vars FROM dept.identities WHERE name = ${name}`,
      );
      if (known && (known.role !== role || !isDeepStrictEqual(JSON.parse(known.vars), { ...vars }))) {
        const summary = `"${name}" already has ${known.role === role ? "other vars" : `the role ${known.role}`}.`;
        throw new DeptError("conflict", summary, "A name keeps its role and its vars: choose another name.");
      }
      await db.write(sql`
        UPDATE dept.identities SET requests_per_minute = ${requests_per_minute}, max_daily_usd = ${max_daily_usd}
        WHERE name = ${name}`);
    },

    token: async (hash: string) => (await selectTokens(sql`WHERE hash = ${hash}`))[0],
    tokens: () => selectTokens(sql`ORDER BY ${db.dialect.rowOrder}`),

    async addToken(
      { id, name, target, created_at, expires_at, from_cli, made_by }: Token,
      hash: string,
    ): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.tokens (id, hash, name, target, created_at, expires_at, revoked, from_cli, made_by)
        VALUES (${id}, ${hash}, ${name}, ${target}, ${created_at}, ${expires_at}, false, ${from_cli}, ${made_by}) ON CONFLICT (id) DO NOTHING`);
    },

    async revokeToken(id: string): Promise<boolean> {
      return (await db.write(sql`UPDATE dept.tokens SET revoked = true WHERE id = ${id} RETURNING 1`)).length > 0;
    },

    /** A browser's, by hash. `token` is the hash of the one that it stands for, or a mark for a server's own admin's. */
    async openSession(hash: string, token: string, expiresAt: number): Promise<void> {
      await db.write(
        sql`DELETE FROM dept.sessions WHERE expires_at <= ${Date.now()}`,
        sql`INSERT INTO dept.sessions VALUES (${hash}, ${token}, ${expiresAt}) ON CONFLICT DO NOTHING`,
      );
    },

    /** Gives nothing once it has expired. */
    async session(hash: string): Promise<{ token: string } | undefined> {
      const query = sql`SELECT token FROM dept.sessions WHERE hash = ${hash} AND expires_at > ${Date.now()}`;
      return (await db.all<{ token: string }>(query))[0];
    },

    /** Closes one, or else all. Gives how many. */
    async closeSessions(hash?: string): Promise<number> {
      const where = allOf(hash !== undefined && sql`hash = ${hash}`);
      return (await db.write(sql`DELETE FROM dept.sessions WHERE ${where} RETURNING 1`)).length;
    },

    exposure: async (name: string) => (await selectExposures(sql`WHERE name = ${name}`))[0],
    exposures: () => selectExposures(sql`ORDER BY name`),

    async expose({ name, direct_replies }: Exposure): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.exposures VALUES (${name}, ${direct_replies})
        ON CONFLICT (name) DO UPDATE SET direct_replies = excluded.direct_replies`);
    },

    async hide(name: string): Promise<void> {
      await db.write(sql`DELETE FROM dept.exposures WHERE name = ${name}`);
    },

    grants({ caller, target }: Partial<Grant>): Promise<Grant[]> {
      const where = allOf(
        caller !== undefined && sql`caller = ${caller}`,
        target !== undefined && sql`target = ${target}`,
      );
      return db.all(sql`SELECT target, caller FROM dept.grants WHERE ${where} ORDER BY target, caller`);
    },

    /** The grants of local agents whose targets are exposed. */
    peerGrants(): Promise<{ agent: string; target: string }[]> {
      return db.all(sql`${AGENT_GRANTS} AND target IN (SELECT name FROM dept.exposures) ORDER BY caller, target`);
    },

    async grant({ caller, target }: Grant): Promise<void> {
      await db.write(sql`INSERT INTO dept.grants VALUES (${caller}, ${target}) ON CONFLICT DO NOTHING`);
    },

    /** Also revokes the tokens that were made with the grant. */
    async revoke({ caller, target }: Grant): Promise<boolean> {
      const deleted = await db.write(
        sql`UPDATE dept.tokens SET revoked = true WHERE name = ${caller} AND target = ${target}`,
        sql`DELETE FROM dept.grants WHERE caller = ${caller} AND target = ${target} RETURNING 1`,
      );
      return deleted.length > 0;
    },

    /** One for each name that is exposed, is granted or holds a grant, or once did. */
    async listings(): Promise<NameListing[]> {
      const rows = await db.all<Stored<NameListing, "is_missing", Flag | null>>(sql`
        SELECT name, kind, digest, is_missing FROM (
          SELECT name FROM dept.listings UNION SELECT name FROM dept.exposures UNION SELECT target FROM dept.grants
          UNION SELECT agent FROM (${AGENT_GRANTS}) AS agents
        ) AS names LEFT JOIN dept.listings USING (name) ORDER BY name`);
      return rows.map((row) => ({ ...row, is_missing: Boolean(row.is_missing) }));
    },

    async saveListing({ name, kind, digest, is_missing }: NameListing): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.listings VALUES (${name}, ${kind}, ${digest}, ${is_missing})
        ON CONFLICT (name) DO UPDATE SET kind = excluded.kind, digest = excluded.digest, is_missing = excluded.is_missing`);
    },

    async deleteListing(name: string): Promise<void> {
      await db.write(sql`DELETE FROM dept.listings WHERE name = ${name}`);
    },
  };
}
