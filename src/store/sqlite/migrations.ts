/**
 * Each entry takes the store one version up, and is never edited once released.
 * `events` and `definitions` are the record, `inbox` and `draws` are what runs share, and the rest are indexes.
 */
export const MIGRATIONS = [
  `
  CREATE TABLE definitions (hash TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;
  CREATE TABLE contexts (id TEXT PRIMARY KEY, name TEXT NOT NULL, vars TEXT NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    context TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    degraded INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    last_id INTEGER NOT NULL DEFAULT 0,
    epoch INTEGER NOT NULL DEFAULT 0,
    ticket INTEGER NOT NULL DEFAULT 0,
    owner TEXT, machine TEXT, pid INTEGER, lease_until INTEGER
  ) STRICT;
  CREATE INDEX runs_by_context ON runs (context, ticket);
  CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;

  CREATE TABLE events (run INTEGER NOT NULL, id INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (run, id)) STRICT;

  CREATE TABLE pendings (
    id TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL,
    json TEXT NOT NULL,
    expires_at INTEGER,
    verdict TEXT
  ) STRICT;
  CREATE INDEX open_pendings ON pendings (run) WHERE verdict IS NULL;

  -- The subject is a pending's id, the id of a letter to one task, or '' for a cancel.
  CREATE TABLE inbox (run TEXT NOT NULL, subject TEXT NOT NULL, letter TEXT NOT NULL, UNIQUE (run, subject)) STRICT;

  -- Until a call is settled, its row holds its reservation.
  CREATE TABLE calls (
    run INTEGER NOT NULL,
    message TEXT NOT NULL,
    day TEXT NOT NULL,
    member TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_usd REAL NOT NULL,
    estimated INTEGER NOT NULL DEFAULT 1,
    settled INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, message)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE draws (
    run INTEGER NOT NULL, key TEXT NOT NULL, pool TEXT NOT NULL, amount REAL NOT NULL, PRIMARY KEY (run, key, pool)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE pools (pool TEXT PRIMARY KEY, total REAL NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TRIGGER draw_taken AFTER INSERT ON draws BEGIN
    INSERT INTO pools VALUES (new.pool, new.amount) ON CONFLICT DO UPDATE SET total = total + new.amount;
  END;
  CREATE TRIGGER draw_changed AFTER UPDATE ON draws BEGIN
    UPDATE pools SET total = total - old.amount + new.amount WHERE pool = new.pool;
  END;
  CREATE TRIGGER draw_returned AFTER DELETE ON draws BEGIN
    UPDATE pools SET total = total - old.amount WHERE pool = old.pool;
  END;
  `,
];
