import { DeptError, isStoreError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { getTrigger, requireTriggerFile } from "../../definitions/catalog.ts";
import { nameTriggerCaller, type TriggerDefinition } from "../../definitions/schemas/trigger.ts";
import type { Run } from "../../engine/handle.ts";
import { type RunOrigin, startRun } from "../../engine/start.ts";
import { buildTriggerRequest, type TriggerEvent, type TriggerRequest } from "../../engine/trigger-request.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Firing } from "../../journal/trigger-store.ts";
import { redactPii } from "../../policy/rails/pii/redact.ts";
import { requireQuota } from "../scopes/grant.ts";
import { qualifyKey } from "../scopes/scope.ts";
import { announceMissed } from "./missed.ts";
import { describeRefusal } from "./refusals.ts";

const MAX_NOTE_CHARS = 500;

type Skip = { reason: string; note: string };

export interface Occasion extends TriggerEvent {
  source: Firing["source"];
  /** Its identity, unless the trigger's file gives a `key`. */
  key: string;
  /** Who started it, who is told of it, and what outside text it brings. */
  origin?: Omit<RunOrigin, "caller" | "contextPrefix" | "request" | "runId">;
  /** The last check before a new run starts. `contextId` is as it is stored. */
  findSkip?(request: TriggerRequest & { contextId?: string }): Promise<Skip | undefined>;
}

export interface Fired extends Firing {
  /** An earlier event with this key came to the same. */
  isRepeat: boolean;
  /** For the run that this call has started. */
  handle?: Run;
  /** Why it was refused. */
  error?: DeptError;
}

export const nameFiring = (slug: string, key: string): string => qualifyKey(key, nameTriggerCaller(slug)) as string;

/** Reads the files again if this trigger's has changed. It costs the same however many there are. */
export function refreshTrigger(worker: Worker, slug: string): Promise<void> {
  const file = worker.project.catalog.triggerFiles.get(slug);
  return worker.refreshFiles(file ? [file] : []);
}

/** It says nothing of the event, which must be tried again. */
const mayPass = (error: DeptError): boolean => isStoreError(error) || error.code === "unavailable";

async function start(
  worker: Worker,
  slug: string,
  { run: team }: TriggerDefinition,
  request: TriggerRequest,
  { source, origin, findSkip }: Occasion,
  key: string,
): Promise<Partial<Fired>> {
  const { store } = worker;
  const before = await store.runByKey(key);
  if (before) return { outcome: "started", run: before.run_id, isRepeat: true };
  const pausedBy = source !== "manual" && (await store.triggers.find(slug))?.paused_by;
  if (pausedBy) return { outcome: "skipped", reason: "paused", note: `The trigger was paused by ${pausedBy}.` };
  const caller = nameTriggerCaller(slug);
  const contextPrefix = `${caller}/${team}/`;
  const { input, context, vars } = request;
  const skip = await findSkip?.({ ...request, contextId: context && contextPrefix + context });
  if (skip) return { outcome: "skipped", ...skip };
  await requireQuota(worker, caller, worker.project.getQuota(undefined, caller));
  const runId = newId("run");
  const facts = { ...origin, caller, contextPrefix, request: { via: "trigger", key } as const, runId };
  const handle = await startRun(worker, team, input, { context, vars }, facts);
  return { outcome: "started", run: handle.id, ...(handle.id === runId ? { handle } : { isRepeat: true }) };
}

/**
 * The one way in which a trigger starts a run. One key starts one run, on any number of servers, and what became of
 * the event is on record when this resolves. It throws only when the event is to be tried again, or there is no such trigger.
 */
export async function fireTrigger(worker: Worker, slug: string, occasion: Occasion): Promise<Fired> {
  const { catalog } = worker.project;
  const { triggers } = worker.store;
  requireTriggerFile(catalog, slug);
  const { source, at } = occasion;
  let key = nameFiring(slug, occasion.key);
  let earlier: Firing | undefined;
  let ending: Partial<Fired>;
  try {
    const trigger = getTrigger(catalog, slug);
    const request = await buildTriggerRequest(trigger, occasion);
    if (request?.key !== undefined && source !== "manual") key = nameFiring(slug, `key ${request.key}`);
    earlier = await triggers.findFiring(key);
    // The record outlives a run that is pruned.
    if (earlier?.outcome === "started") return { ...earlier, isRepeat: true };
    ending = request
      ? await start(worker, slug, trigger, request, occasion, key)
      : { outcome: "ignored", reason: "when", note: "The trigger's `when` was false." };
  } catch (error) {
    if (!(error instanceof DeptError) || mayPass(error)) throw error;
    earlier ??= await triggers.findFiring(key);
    if (earlier?.outcome === "started") return { ...earlier, isRepeat: true };
    const cause = worker.project.secrets().mask(error.message);
    // It may quote a payload, which no rail has read.
    const note = (source === "schedule" ? cause : redactPii(cause)).slice(0, MAX_NOTE_CHARS);
    ending = { outcome: "refused", reason: error.code, note, error };
  }
  const isRepeat = earlier !== undefined && earlier.outcome === ending.outcome && earlier.reason === ending.reason;
  const fired: Fired = {
    key,
    source,
    at,
    outcome: "refused",
    reason: null,
    note: null,
    run: null,
    isRepeat,
    ...ending,
  };
  if (!isRepeat) await triggers.record(slug, fired, announceMissed(worker.project, slug, [fired]));
  // Whoever fires it by hand is given the error.
  if (fired.error && !isRepeat && source !== "manual") {
    worker.onTriggerRefused?.(slug, await describeRefusal(worker, slug, fired));
  }
  return fired;
}
