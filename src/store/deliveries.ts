import { type Post, RECENT_MS } from "../journal/posts.ts";
import type { Database } from "./database.ts";
import { oneOf, sql } from "./sql.ts";

const MAX_POSTS = 200;

/** What webhooks remember for a short while. */
export function createDeliveryStore(db: Database) {
  return {
    /** An `anchor` is one of the post's lines, by which it is found. */
    async notePosts(call: string, posts: { anchor: string; post: Post }[]): Promise<void> {
      const inserts = posts.map(
        ({ anchor, post }) => sql`
          INSERT INTO dept.recent_posts VALUES (${anchor}, ${post.at}, ${post.run}, ${call}, ${JSON.stringify(post)})
          ON CONFLICT DO NOTHING`,
      );
      await db.write(...inserts);
    },

    /** Newest first. */
    async findPosts(anchors: string[], now: number): Promise<Post[]> {
      const rows = await db.all<{ json: string }>(sql`
        SELECT json FROM dept.recent_posts WHERE anchor ${oneOf(anchors)} AND at > ${now - RECENT_MS}
        ORDER BY at DESC LIMIT ${MAX_POSTS}`);
      return rows.map(({ json }) => JSON.parse(json));
    },

    /** Gives the time of this body's first copy within `lifetimeMs`. Servers that get copies at once all get the same. */
    async noteBody(digest: string, now: number, lifetimeMs: number): Promise<number> {
      const [row] = await db.write<{ at: number }>(sql`
        INSERT INTO dept.recent_bodies VALUES (${digest}, ${now}) ON CONFLICT (digest) DO UPDATE
        SET at = CASE WHEN recent_bodies.at > ${now - lifetimeMs} THEN recent_bodies.at ELSE excluded.at END
        RETURNING at`);
      return row?.at ?? now;
    },

    async forgetOld(now: number): Promise<void> {
      for (const table of [sql`dept.recent_posts`, sql`dept.recent_bodies`]) {
        const old = sql`FROM ${table} WHERE at < ${now - RECENT_MS}`;
        if ((await db.all(sql`SELECT 1 ${old} LIMIT 1`)).length > 0) await db.write(sql`DELETE ${old}`);
      }
    },
  };
}
