import { isStoreError } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import { plural } from "../../base/text.ts";
import type { Team } from "../../definitions/compile/team.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Notice } from "../../journal/notifications.ts";
import type { Decision } from "../../journal/values.ts";
import { isHiddenByRails } from "../../policy/rails/rails.ts";
import { cleanValue } from "../../policy/rails/values.ts";
import type { Notification } from "../../store/notifications.ts";
import { redactGaps, redactReason } from "../caller-view.ts";
import type { EndItem, Item, Message, PendingItem, Reply } from "../channels/channel.ts";
import { showAsToCaller } from "../channels/thread-view.ts";
import { readOrigin } from "./origin.ts";
import { withholdFromPending } from "./withhold.ts";

// A message is made from the store when it is sent, so it shows a decision that came meanwhile.

type NoticeOf<Kind> = Extract<Notice, { kind: Kind }>;
type EndNotice = Extract<Notice, { outcome: object }>;

export function buildLink({ project }: Worker, path: string): string | undefined {
  const base = project.catalog.project.value.server?.public_url;
  return base && base.replace(/\/+$/, "") + path;
}

/** Gives nothing if its definitions cannot be read. That must not hold up the messages behind it. */
function loadTeam({ project, store }: Worker, { definition }: { definition: string }): Promise<Team | undefined> {
  const compiling = project.compile(definition, (hash) => store.definition(hash));
  return compiling.catch((error) => (isStoreError(error) ? Promise.reject(error) : undefined));
}

/** A decision is in its run's inbox first, and in the journal from the commit that takes it out of there. */
async function readDecision({ store }: Worker, run: string, id: string): Promise<Decision | undefined> {
  const { verdict, posted } = await store.notifications.findVerdict(id);
  if (!verdict) return undefined;
  if (posted?.verdict === verdict) return posted;
  const events = await store.readAllOutlined(run);
  const closed = events.findLast((event) => event.type === "pending.closed" && event.pending_id === id);
  return closed?.type === "pending.closed" && closed.decision.verdict === verdict ? closed.decision : { verdict };
}

async function buildPendingItem(worker: Worker, notice: NoticeOf<"pending">): Promise<PendingItem> {
  const { run } = notice;
  const [pending, team] = await Promise.all([worker.store.pending(notice.pending), loadTeam(worker, notice)]);
  if (!pending) throw new Error(`The pending ${notice.pending} has been pruned.`);
  const secrets = worker.project.secrets(team);
  const found = await readDecision(worker, run.id, pending.id);
  const { verdict, by, via, at, text, arguments: changed, request } = found ?? {};
  const mask = <Value>(value: Value) => cleanValue(value, (text) => secrets.mask(text)) as Value;
  const decision = verdict && { verdict, by, via, at, ...mask({ text, arguments: changed, request }) };
  const shown = withholdFromPending(team, pending, decision, notice.passed_rails === true);
  const origin = await readOrigin(worker, team, run.id);
  return { kind: "pending", run, origin, link: buildLink(worker, `/inbox/${shown.pending.id}`), ...shown };
}

/** As a channel may show it. Gives nothing unless some channel has been told of it. */
export async function readPendingItem(worker: Worker, id: string): Promise<PendingItem | undefined> {
  const [notification] = await worker.store.notifications.listAbout(id);
  return notification?.notice.kind === "pending" ? buildPendingItem(worker, notification.notice) : undefined;
}

/** A reason can quote a model or a service, and no rail has read it. One that a rail would hide is put in a caller's words. */
async function buildEndItem(worker: Worker, notice: EndNotice): Promise<EndItem> {
  const { kind, run, outcome } = notice;
  const { reason, gaps = [] } = outcome;
  const causes = (reason ? [reason] : gaps).map(({ message }) => message);
  const team = await loadTeam(worker, notice);
  const origin = await readOrigin(worker, team, run.id);
  const isHidden = !team || isHiddenByRails([...team.members.values()], causes);
  const safe = (reason ? [redactReason(reason)] : redactGaps(gaps)).map(({ message }) => message);
  return { kind, run, origin, causes: isHidden ? safe : causes, link: buildLink(worker, `/runs/${run.id}`) };
}

function buildReply(worker: Worker, { run, outcome }: NoticeOf<"reply">): Reply {
  const about = { kind: "reply", run, link: buildLink(worker, `/runs/${run.id}`) } as const;
  if (!outcome) return { ...about, status: "waiting", text: "", notes: ["This waits for a person's decision."] };
  const { status, output, reason, gaps = [], files = [] } = outcome;
  const text = typeof output === "string" ? output : output == null ? "" : JSON.stringify(output, null, 2);
  const notes = [...(reason ? [redactReason(reason)] : []), ...redactGaps(gaps)].map(({ message }) => message);
  if (text && status !== "completed") notes.push("The answer is not complete.");
  if (files.length > 0) notes.push(`It made ${plural(files.length, "file")}, which the web UI has.`);
  return { ...about, status, text, notes };
}

async function buildItem(
  worker: Worker,
  notice: Exclude<Notice, { kind: "reply" }>,
  spentUsd: number | null,
): Promise<Item> {
  if (notice.kind === "pending") return buildPendingItem(worker, notice);
  if (notice.kind === "missed") return notice;
  if (notice.kind !== "budget") return buildEndItem(worker, notice);
  const { kind, level, caller, day, limit_usd: limitUsd } = notice;
  const usedUsd = roundUsd(spentUsd ?? 0);
  return { kind, level, caller, day, limitUsd, usedUsd, link: buildLink(worker, "/usage") };
}

/** What two notices must share for one of them to be only counted. Pendings and budgets are always named. */
function classify(notice: Notice): string | undefined {
  if (notice.kind === "missed") return `missed ${notice.trigger}`;
  return "outcome" in notice ? `${notice.kind} ${notice.run.team}` : undefined;
}

/** The oldest that one message has room to name, and then the others that are like one of those. */
export function fillMessage(waiting: Notification[], maxItems: number): Notification[] {
  const named = waiting.slice(0, maxItems);
  const classes = new Set(named.flatMap(({ notice }) => classify(notice) ?? []));
  return [...named, ...waiting.slice(maxItems).filter(({ notice }) => classes.has(classify(notice) ?? ""))];
}

/** Takes what `fillMessage` gave. A reply always goes alone. */
export async function buildMessage(worker: Worker, notifications: Notification[], maxItems: number): Promise<Message> {
  const items: Item[] = [];
  for (const { notice, spent_usd, destination } of notifications.slice(0, maxItems)) {
    if (notice.kind === "reply") return buildReply(worker, notice);
    const item = await buildItem(worker, notice, spent_usd);
    items.push(item.kind === "pending" && destination.thread ? showAsToCaller(item) : item);
  }
  if (items[0] && notifications.length === 1) return items[0];
  const link = buildLink(worker, items.some(({ kind }) => kind === "pending") ? "/inbox" : "/runs");
  return { kind: "digest", items, omitted: notifications.length - items.length, link };
}
