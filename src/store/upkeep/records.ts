import { z } from "zod";
import { NOTIFICATION_STATUSES } from "../../journal/notifications.ts";
import { RUN_STATUSES } from "../../journal/values.ts";

/** The version of an export. docs/upkeep.md describes it. */
export const EXPORT_FORMAT = 2;

const text = z.string();
const count = z.number().int().nonnegative();
const amount = z.number();
/** SQLite gives 0 and 1. */
const flag = z.union([z.boolean(), z.literal([0, 1]).transform(Boolean)]);
const tokens = { input_tokens: count, output_tokens: count, cost_usd: amount, estimated: flag };

export const header = z.object({
  type: z.literal("dept-export"),
  format: count,
  exported_at: count,
  /** The store that wrote it has given its runs up. */
  move: z.boolean(),
});
export type Header = z.infer<typeof header>;

/** In the order of the file. Each has the columns of one table, but that a run goes by its id. */
export const RECORDS = {
  definition: z.object({ hash: text, json: text }),
  file: z.object({
    id: text,
    owner: text.nullable(),
    name: text,
    media_type: text,
    size: count,
    sha256: text,
    created_at: count,
    bytes: text,
  }),
  context: z.object({ id: text, name: text, vars: text }),
  run: z.object({
    id: text,
    context: text,
    name: text,
    caller: text.nullable(),
    request_key: text.nullable(),
    request_digest: text.nullable(),
    status: z.enum(RUN_STATUSES),
    degraded: flag,
    cost_usd: amount,
    started_at: count,
    changed_at: count,
    last_id: count,
    crashes: count.default(0),
    aside_at: count.nullable().default(null),
  }),
  fork: z.object({ run: text, context: text, parent: text, family: text }),
  event: z.object({ run: text, id: count, json: text }),
  pending: z.object({
    run: text,
    id: text,
    json: text,
    opened_at: count.nullable().default(null),
    expires_at: count.nullable(),
    verdict: text.nullable(),
  }),
  mail: z.object({ run: text, subject: text, letter: text }),
  call: z.object({
    run: text,
    message: text,
    day: text,
    member: text,
    agent: text,
    caller: text.nullable(),
    model: text,
    ...tokens,
    settled: flag,
  }),
  mark: z.object({
    ledger: text,
    topic: text,
    place: count,
    digest: text.nullable(),
    context: text,
    run: text,
    call: text,
    note: text,
  }),
  workspace: z.object({
    context: text,
    place: text,
    member: text,
    agent: text,
    version: text,
    machine: text,
    uncarried: text.nullable(),
    form: z.enum(["files", "checkout"]),
    tree: text.nullable(),
    seal: text.nullable(),
    calls: text,
    lost_to: text,
  }),
  workspace_object: z.object({ context: text, place: text, id: text, bytes: text }),
  subscription: z.object({
    run: text,
    kind: text,
    id: text,
    settings: text,
    news: count,
    told: count,
  }),
  trigger: z.object({
    slug: text,
    schedule: text.nullable(),
    timezone: text.nullable(),
    next_at: count.nullable(),
    wake_at: count.nullable(),
    paused_by: text.nullable(),
  }),
  firing: z.object({
    key: text,
    slug: text,
    source: text,
    at: count,
    outcome: text,
    reason: text.nullable(),
    note: text.nullable(),
    run: text.nullable(),
  }),
  notification: z.object({
    id: text,
    channel: text,
    recipient: text,
    thread: text,
    run: text.nullable(),
    pending: text.nullable(),
    json: text,
    status: z.enum(NOTIFICATION_STATUSES),
    error: text.nullable(),
    created_at: count,
    sent_at: count.nullable(),
    message: text.nullable(),
    receipt: text.nullable(),
    revision: count,
    shown: count,
    spent_usd: amount.nullable(),
  }),
  memory: z.object({
    id: text,
    scope: text,
    digest: text,
    agent: text,
    caller: text.nullable(),
    vars: text,
    team: text,
    run: text,
    kept_at: count.nullable(),
    outside: text.nullable(),
    text,
  }),
  memory_erasure: z.object({ key: text, erased_at: count }),
  identity: z.object({
    name: text,
    role: text,
    vars: text,
    requests_per_minute: count.nullable(),
    max_daily_usd: amount.nullable(),
  }),
  token: z.object({
    id: text,
    hash: text,
    name: text,
    target: text.nullable(),
    created_at: text,
    expires_at: text.nullable(),
    revoked: flag,
    from_cli: flag.default(false),
    made_by: text.nullable().default(null),
  }),
  exposure: z.object({ name: text, direct_replies: flag }),
  grant: z.object({ caller: text, target: text }),
  listing: z.object({ name: text, kind: text.nullable(), digest: text.nullable(), is_missing: flag }),
  sign_in: z.object({ id: text, agent: text, slot: text, revision: count, sealed: text.nullable() }),
  secret: z.object({ id: text, sealed: text.nullable(), changed_at: count }),
  usage: z.object({
    day: text,
    name: text,
    member: text,
    agent: text,
    caller: text,
    model: text,
    calls: count,
    ...tokens,
    assumed_usd: amount.default(0),
  }),
  // These come last: on PostgreSQL, other runs cannot draw from when these are stored until the import commits.
  pool: z.object({ pool: text, amount }),
  draw: z.object({ run: text, key: text, pool: text, amount }),
};

export type Kind = keyof typeof RECORDS;
type Fields<Of extends Kind> = z.infer<(typeof RECORDS)[Of]>;
export type StoreRecord = { [Of in Kind]: { type: Of } & Fields<Of> }[Kind];

export const KINDS = Object.keys(RECORDS) as Kind[];

const OTHER_TABLES: Partial<Record<Kind, string>> = {
  mail: "inbox",
  memory: "memories",
  identity: "identities",
  usage: "past_usage",
  pool: "draws",
};

/** A table is mostly named by the plural of its kind. */
export const getTable = (kind: Kind): string => OTHER_TABLES[kind] ?? `${kind}s`;

/** Their tables name a run by its number, which is each store's own. */
export const BY_NUMBER: Kind[] = ["event", "call", "draw"];
