import { openSchedule, readSchedule } from "../../definitions/schedule.ts";
import { describeSource, listKinds, nameTriggerCaller } from "../../definitions/schemas/trigger.ts";
import { listSecretVariables, type Webhook } from "../../definitions/schemas/webhook.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { dailyPool } from "../../journal/store.ts";
import type { Firing } from "../../journal/trigger-store.ts";
import { readKeys } from "./deliveries.ts";

export { FIRING_OUTCOMES } from "../../journal/trigger-store.ts";

const NEXT_TIMES = 3;

const toIso = (at: number): string => new Date(at).toISOString();

export type ShownFiring = Awaited<ReturnType<typeof showFiring>>;
export type ShownTrigger = Awaited<ReturnType<typeof showTrigger>>;

export async function showFiring({ store }: Worker, { source, at, outcome, reason, note, run }: Firing) {
  const row = run === null ? undefined : await store.run(run);
  const standing = row ? { status: row.status, degraded: row.degraded } : null;
  return { at: toIso(at), source, outcome, reason, note, run_id: run, run: standing };
}

function showWebhook(project: Project, webhook: Webhook) {
  const secrets = listSecretVariables(webhook).map((name) => ({ name, set: Boolean(project.getSigningSecret(name)) }));
  return { verify: webhook.verify, secrets, ready: readKeys(project, webhook).length > 0 };
}

export async function showTrigger(worker: Worker, slug: string) {
  const { project, store } = worker;
  const { catalog } = project;
  const trigger = catalog.triggers.get(slug)?.value;
  const state = await store.triggers.find(slug);
  const written = readSchedule(catalog, slug);
  const opened = written ? await openSchedule(written, state) : undefined;
  const [last] = await store.triggers.listFirings(slug, { limit: 1 });
  const now = Date.now();
  const next = opened?.schedule.listFirst(now + 1, Number.POSITIVE_INFINITY, NEXT_TIMES).map(toIso) ?? [];
  const caller = nameTriggerCaller(slug);
  return {
    name: slug,
    file: catalog.triggerFiles.get(slug) ?? "",
    description: trigger?.description ?? null,
    state: !trigger ? ("broken" as const) : state?.paused_by ? ("paused" as const) : ("active" as const),
    paused_by: state?.paused_by ?? null,
    kind: (trigger && listKinds(trigger)[0]) ?? null,
    run: trigger?.run ?? null,
    on: trigger ? describeSource(slug, trigger) : null,
    webhook: trigger?.webhook ? showWebhook(project, trigger.webhook) : null,
    channel: trigger?.chat?.channel ?? null,
    timezone: opened?.timezone ?? null,
    next_at: next[0] ?? null,
    next,
    last_at: last ? toIso(last.at) : null,
    last: last ? await showFiring(worker, last) : null,
    max_daily_usd: project.getQuota(undefined, caller).value,
    used_today_usd: await store.spent(dailyPool(now, caller)),
  };
}
