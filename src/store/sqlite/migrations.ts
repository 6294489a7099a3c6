import { NOTIFICATION_INDEXES } from "../notification-schema.ts";
import { JOB_TRIGGERS } from "./job-triggers.ts";

/**
 * Each entry takes the store one version up, and is never edited once released.
 * `events`, `definitions` and `files` are the record, `inbox` and `draws` are what runs share, `runs`, `contexts`,
 * `pendings`, `calls`, `pools`, `forks` and `uses` are indexes, and the rest say who may call and who is to be told.
 */
export const MIGRATIONS = [
  `
  CREATE TABLE definitions (hash TEXT PRIMARY KEY, json TEXT NOT NULL, kept_at INTEGER NOT NULL DEFAULT 0) STRICT;
  CREATE TABLE contexts (id TEXT PRIMARY KEY, name TEXT NOT NULL, vars TEXT NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    context TEXT NOT NULL,
    name TEXT NOT NULL,
    caller TEXT,
    request_key TEXT,
    request_digest TEXT,
    status TEXT NOT NULL,
    degraded INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL DEFAULT 0,
    last_id INTEGER NOT NULL DEFAULT 0,
    epoch INTEGER NOT NULL DEFAULT 0,
    ticket INTEGER NOT NULL DEFAULT 0,
    owner TEXT, machine TEXT, pid INTEGER, lease_until INTEGER,
    moved INTEGER
  ) STRICT;
  CREATE INDEX runs_by_context ON runs (context, ticket);
  CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
  CREATE INDEX runs_by_caller ON runs (caller, number) WHERE caller IS NOT NULL;
  CREATE INDEX runs_by_status ON runs (status);
  CREATE INDEX runs_by_name ON runs (name);
  CREATE INDEX runs_by_change ON runs (caller, name, changed_at) WHERE caller IS NOT NULL;
  CREATE INDEX degraded_runs ON runs (number) WHERE degraded = 1;
  CREATE INDEX moved_runs ON runs (context) WHERE moved IS NOT NULL;
  CREATE INDEX runs_by_digest ON runs (request_digest, caller, number) WHERE request_digest IS NOT NULL;
  CREATE UNIQUE INDEX runs_by_request ON runs (request_key) WHERE request_key IS NOT NULL;

  CREATE TABLE events (run INTEGER NOT NULL, id INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (run, id)) STRICT;

  CREATE TABLE pendings (
    id TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL,
    json TEXT NOT NULL,
    expires_at INTEGER,
    verdict TEXT
  ) STRICT;
  CREATE INDEX pendings_by_run ON pendings (run);
  CREATE INDEX open_pendings ON pendings (run) WHERE verdict IS NULL;
  CREATE INDEX expiring_pendings ON pendings (expires_at) WHERE verdict IS NULL AND expires_at IS NOT NULL;

  -- The subject is a pending's id, the id of a message to one task, or '' for a cancel.
  CREATE TABLE inbox (run TEXT NOT NULL, subject TEXT NOT NULL, letter TEXT NOT NULL, UNIQUE (run, subject)) STRICT;

  -- Until a call is settled, its row holds its reservation.
  CREATE TABLE calls (
    run INTEGER NOT NULL,
    message TEXT NOT NULL,
    day TEXT NOT NULL,
    member TEXT NOT NULL,
    agent TEXT NOT NULL,
    caller TEXT,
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

  CREATE TABLE files (
    id TEXT PRIMARY KEY,
    owner TEXT,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    bytes BLOB NOT NULL
  ) STRICT;

  CREATE TABLE identities (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, vars TEXT NOT NULL, requests_per_minute INTEGER, max_daily_usd REAL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE tokens (
    id TEXT NOT NULL UNIQUE,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    target TEXT,
    created_at TEXT NOT NULL,
    expires_at TEXT,
    revoked INTEGER NOT NULL
  ) STRICT;
  CREATE TABLE sessions (hash TEXT PRIMARY KEY, token TEXT NOT NULL, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE exposures (name TEXT PRIMARY KEY, direct_replies INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE grants (caller TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (caller, target)) STRICT, WITHOUT ROWID;

  -- news and told are ids of the run's events.
  CREATE TABLE subscriptions (
    run TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    settings TEXT NOT NULL,
    news INTEGER NOT NULL DEFAULT 0,
    told INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    not_before INTEGER NOT NULL DEFAULT 0,
    UNIQUE (run, kind, id)
  ) STRICT;
  CREATE INDEX due_subscriptions ON subscriptions (kind, not_before) WHERE news > told;

  CREATE TABLE forks (run TEXT NOT NULL, context TEXT NOT NULL UNIQUE, parent TEXT NOT NULL, family TEXT NOT NULL) STRICT;
  CREATE INDEX forks_by_family ON forks (family);
  CREATE INDEX forks_by_parent ON forks (parent);

  -- A thing is a definition's hash or a file's id.
  CREATE TABLE uses (run INTEGER NOT NULL, thing TEXT NOT NULL, PRIMARY KEY (run, thing)) STRICT, WITHOUT ROWID;
  CREATE INDEX uses_by_thing ON uses (thing);

  -- What the calls of pruned runs came to. The operator is the caller ''.
  CREATE TABLE past_usage (
    day TEXT, name TEXT, member TEXT, agent TEXT, caller TEXT, model TEXT,
    calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL NOT NULL,
    estimated INTEGER NOT NULL,
    PRIMARY KEY (day, name, member, agent, caller, model)
  ) STRICT, WITHOUT ROWID;
  `,
  `
  -- How many times in a row the run's owner has died holding it.
  ALTER TABLE runs ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
  -- That count when it was first driven with no other suspect, and the id of the event that set it aside.
  ALTER TABLE runs ADD COLUMN alone_since INTEGER;
  ALTER TABLE runs ADD COLUMN aside_at INTEGER;
  -- Suspects with the same label share a process.
  ALTER TABLE runs ADD COLUMN suspect_group TEXT;
  CREATE INDEX runs_in_order_by_context ON runs (context);
  CREATE INDEX held_runs_by_context ON runs (context, ticket) WHERE owner IS NOT NULL;
  CREATE TABLE owners (
    id TEXT PRIMARY KEY, machine TEXT NOT NULL, pid INTEGER NOT NULL, lease_until INTEGER NOT NULL,
    probes INTEGER NOT NULL DEFAULT 0
  ) STRICT, WITHOUT ROWID;
  INSERT INTO owners (id, machine, pid, lease_until)
    SELECT owner, machine, pid, max(lease_until) FROM runs WHERE owner IS NOT NULL GROUP BY owner;
  ALTER TABLE runs DROP COLUMN machine;
  ALTER TABLE runs DROP COLUMN pid;
  ALTER TABLE runs DROP COLUMN lease_until;
  -- For the overview. Rows from before have none of the four.
  ALTER TABLE runs ADD COLUMN cause TEXT;
  ALTER TABLE pendings ADD COLUMN terms TEXT;
  ALTER TABLE pendings ADD COLUMN starter TEXT;
  ALTER TABLE pendings ADD COLUMN opened_at INTEGER;
  CREATE INDEX troubled_runs ON runs (changed_at) WHERE status IN ('failed', 'stopped') OR degraded;
  CREATE INDEX pools_by_day ON pools (substr(pool, 1, 15));
  CREATE TABLE late_answers (run TEXT NOT NULL, attempt TEXT NOT NULL, answer TEXT NOT NULL, UNIQUE (run, attempt)) STRICT;
  CREATE VIEW live_owners AS SELECT id FROM owners WHERE lease_until > 0;
  CREATE TABLE listings (name TEXT PRIMARY KEY, kind TEXT, digest TEXT, is_missing INTEGER NOT NULL) STRICT;
  CREATE TABLE secrets (id TEXT PRIMARY KEY, sealed TEXT, changed_at INTEGER NOT NULL) STRICT;
  ALTER TABLE tokens ADD COLUMN from_cli INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE tokens ADD COLUMN made_by TEXT;
  ALTER TABLE past_usage ADD COLUMN assumed_usd REAL NOT NULL DEFAULT 0;
  CREATE INDEX assumed_calls ON calls (run, cost_usd) WHERE estimated AND settled;
  -- A mark with no digest has been withdrawn.
  CREATE TABLE marks (
    ledger TEXT NOT NULL, topic TEXT NOT NULL, place INTEGER NOT NULL, digest TEXT,
    context TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL, note TEXT NOT NULL,
    PRIMARY KEY (ledger, topic, place)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX marks_by_digest ON marks (ledger, topic, digest, place);
  CREATE INDEX marks_by_context ON marks (context, run);
  -- The last four columns are the lock of the process that is renewing the tokens.
  CREATE TABLE sign_ins (
    id TEXT PRIMARY KEY, agent TEXT NOT NULL, slot TEXT NOT NULL, revision INTEGER NOT NULL, sealed TEXT,
    holder TEXT, machine TEXT, pid INTEGER, held_until INTEGER
  ) STRICT;
  CREATE TABLE workspaces (
    context TEXT NOT NULL, place TEXT NOT NULL, member TEXT NOT NULL, agent TEXT NOT NULL, version TEXT NOT NULL,
    machine TEXT NOT NULL, uncarried TEXT, tree TEXT, seal TEXT, calls TEXT NOT NULL, form TEXT NOT NULL,
    lost_to TEXT NOT NULL, PRIMARY KEY (context, place)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE workspace_objects (
    context TEXT NOT NULL, place TEXT NOT NULL, id TEXT NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (context, place, id)
  ) STRICT;
  CREATE TABLE sign_in_states (hash TEXT PRIMARY KEY, sealed TEXT NOT NULL, expires_at INTEGER NOT NULL) STRICT;
  CREATE TABLE recent_posts (
    anchor TEXT, at INTEGER, run TEXT, call TEXT, json TEXT NOT NULL, PRIMARY KEY (anchor, at, run, call)
  ) STRICT;
  CREATE INDEX posts_by_age ON recent_posts (at);
  CREATE TABLE recent_bodies (digest TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE INDEX bodies_by_age ON recent_bodies (at);
  CREATE TABLE actions (id TEXT PRIMARY KEY, claim TEXT NOT NULL, at INTEGER NOT NULL, sealed TEXT) STRICT;
  CREATE INDEX actions_by_age ON actions (at);
  CREATE TABLE probes (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
  -- The sums of all calls, pruned or not, but for those in uncounted_calls.
  CREATE TABLE usage_totals (
    day TEXT, name TEXT, member TEXT, agent TEXT, caller TEXT, model TEXT,
    calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL NOT NULL,
    estimated INTEGER NOT NULL, assumed_usd REAL NOT NULL,
    PRIMARY KEY (day, name, member, agent, caller, model)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX usage_by_caller ON usage_totals (caller, day);
  CREATE TABLE assumed_totals (pool TEXT PRIMARY KEY, total REAL NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE uncounted_calls (
    run INTEGER, message TEXT, is_taken INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (run, message)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX taken_calls ON uncounted_calls (is_taken) WHERE is_taken = true;
  CREATE TRIGGER call_made AFTER INSERT ON calls BEGIN INSERT INTO uncounted_calls VALUES (new.run, new.message, 0); END;
  INSERT INTO uncounted_calls (run, message) SELECT run, message FROM calls WHERE NOT settled;
  INSERT INTO usage_totals SELECT day, name, member, agent, caller, model, sum(calls), sum(input_tokens), sum(output_tokens),
      sum(cost_usd), count(CASE WHEN estimated THEN 1 END) > 0, sum(assumed_usd)
    FROM (
      SELECT * FROM past_usage UNION ALL
      SELECT day, name, member, agent, coalesce(calls.caller, ''), model, 1, input_tokens, output_tokens, calls.cost_usd,
        estimated, CASE WHEN estimated THEN calls.cost_usd ELSE 0 END
      FROM calls JOIN runs ON runs.number = calls.run WHERE settled
    ) AS all_usage GROUP BY 1, 2, 3, 4, 5, 6;
  INSERT INTO assumed_totals SELECT pool, sum(amount) FROM calls CROSS JOIN draws
    WHERE estimated AND settled AND draws.run = calls.run AND key = message GROUP BY pool;
  -- One with no kept_at is a draft.
  CREATE TABLE memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, scope TEXT NOT NULL, digest TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL, caller TEXT, team TEXT NOT NULL, run TEXT NOT NULL, kept_at INTEGER, outside TEXT
  ) STRICT;
  CREATE INDEX memories_by_scope ON memories (scope, number) WHERE kept_at IS NOT NULL;
  CREATE INDEX memory_drafts ON memories (run) WHERE kept_at IS NULL;
  -- When SQLite moves rows between pages it can leave copies, even with secure_delete. These never move: they are
  -- added only at the end, and erased by zeros of the same length.
  CREATE TABLE memory_texts (number INTEGER PRIMARY KEY, vars TEXT NOT NULL, text TEXT NOT NULL, terms TEXT NOT NULL) STRICT;
  CREATE VIEW whole_memories AS SELECT memories.*, vars, text FROM memories CROSS JOIN memory_texts USING (number);
  CREATE VIRTUAL TABLE memory_terms USING fts5 (terms, content = '', tokenize = ascii, detail = none, columnsize = 0);
  INSERT INTO memory_terms (memory_terms, rank) VALUES ('secure-delete', 1);
  CREATE TRIGGER memory_added AFTER INSERT ON memory_texts BEGIN
    INSERT INTO memory_terms (rowid, terms) VALUES (new.number, new.terms);
  END;
  CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    INSERT INTO memory_terms (memory_terms, rowid, terms) SELECT 'delete', number, terms FROM memory_texts WHERE number = old.number;
    UPDATE memory_texts SET vars = CAST(zeroblob(octet_length(vars)) AS TEXT), text = CAST(zeroblob(octet_length(text)) AS TEXT),
      terms = CAST(zeroblob(octet_length(terms)) AS TEXT) WHERE number = old.number;
  END;
  CREATE TABLE memory_erasures (key TEXT PRIMARY KEY, erased_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE outlines (run INTEGER, id INTEGER, json TEXT NOT NULL, PRIMARY KEY (run, id)) STRICT;
  CREATE TABLE triggers (
    slug TEXT PRIMARY KEY, schedule TEXT, timezone TEXT, next_at INTEGER, wake_at INTEGER,
    revision INTEGER NOT NULL DEFAULT 0, paused_by TEXT
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE firings (
    key TEXT PRIMARY KEY, slug TEXT NOT NULL, source TEXT NOT NULL, at INTEGER NOT NULL, outcome TEXT NOT NULL,
    reason TEXT, note TEXT, run TEXT
  ) STRICT;
  CREATE INDEX firings_by_trigger ON firings (slug, at);
  CREATE INDEX firings_by_outcome ON firings (slug, outcome, at);
  CREATE TABLE notifications (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, channel TEXT NOT NULL, recipient TEXT NOT NULL, thread TEXT NOT NULL,
    run TEXT, pending TEXT, json TEXT NOT NULL, status TEXT NOT NULL, error TEXT, created_at INTEGER NOT NULL,
    sent_at INTEGER, message TEXT, receipt TEXT, revision INTEGER NOT NULL DEFAULT 0, shown INTEGER NOT NULL DEFAULT 0,
    spent_usd REAL
  ) STRICT;
  ALTER TABLE runs ADD COLUMN is_trial INTEGER NOT NULL DEFAULT 0;
  -- A run is indexed when it is at rest and run_texts has read its events up to the last.
  ALTER TABLE runs ADD COLUMN is_indexed INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX unindexed_runs ON runs (number) WHERE is_indexed = false;
  CREATE TABLE run_texts (number INTEGER PRIMARY KEY, indexed_id INTEGER NOT NULL, preview TEXT NOT NULL, terms TEXT NOT NULL) STRICT;
  CREATE VIRTUAL TABLE run_terms USING fts5 (terms, content = '', tokenize = "ascii tokenchars '-_'", detail = none, columnsize = 0);
  CREATE TRIGGER run_text_added AFTER INSERT ON run_texts BEGIN
    INSERT INTO run_terms (rowid, terms) VALUES (new.number, new.terms);
  END;
  CREATE TRIGGER run_text_changed AFTER UPDATE ON run_texts WHEN new.terms <> old.terms BEGIN
    INSERT INTO run_terms (run_terms, rowid, terms) VALUES ('delete', old.number, old.terms);
    INSERT INTO run_terms (rowid, terms) VALUES (new.number, new.terms);
  END;
  CREATE TRIGGER run_text_removed AFTER DELETE ON run_texts BEGIN
    INSERT INTO run_terms (run_terms, rowid, terms) VALUES ('delete', old.number, old.terms);
  END;
  ${NOTIFICATION_INDEXES}
  ${JOB_TRIGGERS}
  `,
];
