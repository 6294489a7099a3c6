import { randomUUID } from "node:crypto";
import { refuse } from "../../base/errors.ts";
import { getMachineTimezone } from "../../base/timezones.ts";
import { getTrigger, requireTriggerFile } from "../../definitions/catalog.ts";
import { simulateEvent } from "../../engine/trigger-request.ts";
import type { Firing } from "../../journal/trigger-store.ts";
import { ADMINS, READERS } from "../principal.ts";
import { allow, getOwnRun, type Scope, type View } from "../scopes/scope.ts";
import { fireTrigger } from "../triggers/fire.ts";
import { showFiring, showTrigger } from "../triggers/listing.ts";
import { findPrevious, Scheduler } from "../triggers/scheduler.ts";

export interface FireOptions {
  /** For a webhook: its body. For a chat: the message, or its text. */
  payload?: unknown;
  headers?: Record<string, string>;
  /** The same key gives the same run. */
  key?: string;
}

export interface HistoryPage {
  limit: number;
  before?: number;
  outcome?: Firing["outcome"];
}

const loadOutlook = () => import("../triggers/outlook.ts");

export function bindTriggers<V extends View>(scope: Scope<V>) {
  const { worker } = scope;
  const { triggers } = worker.store;

  async function requireFile(slug: string): Promise<void> {
    await worker.refresh();
    requireTriggerFile(worker.project.catalog, slug);
  }

  return {
    list: allow(scope, READERS, async () => {
      await worker.refresh();
      return Promise.all([...worker.project.catalog.triggerFiles.keys()].map((slug) => showTrigger(worker, slug)));
    }),

    /** With what became of its events, newest first. `before` is a time. */
    get: allow(scope, READERS, async (slug: string, page: HistoryPage) => {
      await requireFile(slug);
      const { readOutlook } = await loadOutlook();
      const { problems, triggerFiles } = worker.project.catalog;
      const firings = await triggers.listFirings(slug, page);
      return {
        ...(await showTrigger(worker, slug)),
        ...(await readOutlook(worker, slug)),
        problems: problems.filter(({ file }) => file === triggerFiles.get(slug)),
        history: await Promise.all(firings.map((firing) => showFiring(worker, firing))),
      };
    }),

    listBlocked: allow(scope, READERS, async () => (await loadOutlook()).listBlocked(worker)),

    /** What dept.yaml gives a trigger's file to rely on. */
    readSettings: allow(scope, READERS, async () => {
      const { timezone = getMachineTimezone(), channels = {} } = worker.project.catalog.project.value;
      return {
        timezone,
        max_daily_usd: worker.project.getQuota(undefined).value,
        chat_channels: Object.keys(channels).filter((name) => channels[name]?.type === "slack"),
      };
    }),

    /** Starts its run now, as the trigger and within its quota, even while it is paused. */
    fire: allow(scope, ADMINS, async (slug: string, { key = randomUUID(), ...given }: FireOptions = {}) => {
      await requireFile(slug);
      const trigger = getTrigger(worker.project.catalog, slug);
      const at = Date.now();
      const previous = trigger.schedule ? await findPrevious(worker, slug, at) : undefined;
      const { outside, ...event } = simulateEvent(slug, trigger, { ...given, at, previous, user: scope.name });
      const origin = { lineage: { outside }, startedBy: scope.starters };
      const fired = await fireTrigger(worker, slug, { ...event, source: "manual", key: `manual ${key}`, origin });
      if (fired.error) throw fired.error;
      if (!fired.run) refuse(`No run was started. ${fired.note}`, "Give a payload for which it is true.");
      return fired.handle ? scope.show.run(fired.handle) : getOwnRun(scope, fired.run);
    }),

    pause: allow(scope, ADMINS, async (slug: string) => {
      await requireFile(slug);
      await triggers.pause(slug, scope.name);
      return showTrigger(worker, slug);
    }),

    resume: allow(scope, ADMINS, async (slug: string) => {
      await requireFile(slug);
      // What came while it was paused and no server ran must not be made up for.
      if ((await triggers.find(slug))?.paused_by) await new Scheduler(worker).advance(slug);
      await triggers.pause(slug, null);
      return showTrigger(worker, slug);
    }),
  };
}
