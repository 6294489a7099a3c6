import type { Logger } from "pino";
import { unlessAborted } from "../../base/abort.ts";
import { getMessage, isStoreError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { truncate } from "../../base/text.ts";
import { DEFAULT_GROUP_SECS } from "../../definitions/schemas/channels.ts";
import type { Worker } from "../../engine/worker.ts";
import { Admission } from "../../jobs/admission.ts";
import { Consumer, type JobHandler, RetryLater } from "../../jobs/consumer.ts";
import type { Notification } from "../../store/notifications.ts";
import { ChannelError } from "../channels/channel.ts";
import { openChannel } from "../channels/open.ts";
import { buildMessage, fillMessage } from "./messages.ts";

/** A job's group is its channel, so one that hangs holds only its own share of the places. */
const CAPACITY = { places: 64, share: () => 4, spare: () => 0 };
const TIMEOUT_MS = 60_000;
/** The most notifications that one message stands for. */
const MAX_GROUPED = 1000;
const MAX_ERROR_LENGTH = 1000;
/** When the oldest is given up, so are those that have waited behind it for this long. */
const STALE_MS = 48 * 3_600_000;

interface DeliveryOptions {
  log?: Logger;
  stopping?: AbortSignal;
  /** It does not wait for a burst to gather, since this process will not be there. */
  isUrgent?: boolean;
}

/** One try, which ends in time even if the channel's own code would not. */
export function tryChannel<T>(work: (signal: AbortSignal) => Promise<T>, stopping?: AbortSignal): Promise<T> {
  const abort = new AbortController();
  const stop = (): void => abort.abort(new ChannelError("The process stopped while it was being sent."));
  const timer = setTimeout(() => abort.abort(new ChannelError("There was no answer in a minute.")), TIMEOUT_MS);
  if (stopping?.aborted) stop();
  stopping?.addEventListener("abort", stop);
  return unlessAborted(work(abort.signal), abort.signal).finally(() => {
    clearTimeout(timer);
    stopping?.removeEventListener("abort", stop);
  });
}

/** A service may repeat the key that it was sent. */
export const describeFailure = ({ project }: Worker, error: unknown): string =>
  truncate(project.secrets().mask(getMessage(error)), MAX_ERROR_LENGTH);

/**
 * Sends notifications through their channels, at least once, and updates a message when a pending in it is decided. A
 * destination's jobs are done one at a time, and each takes along all that waits there, which is what groups a burst.
 */
export function createDeliveryHandler(worker: Worker, { log, stopping, isUrgent }: DeliveryOptions): JobHandler {
  const { notifications: store } = worker.store;

  function getGroupMs({ destination: { channel, thread }, notice }: Notification): number {
    const settings = worker.project.catalog.project.value.channels?.[channel];
    if (!settings || thread || notice.kind === "reply") return 0;
    return (settings.group_secs ?? DEFAULT_GROUP_SECS[settings.type]) * 1000;
  }

  /** A full message goes at once, so that a long queue is not held to one message in each period. */
  async function gather(first: Notification, maxItems: number): Promise<Notification[]> {
    const groupMs = getGroupMs(first);
    if (groupMs === 0) return [first];
    const waiting = await store.listWaiting(first.destination, MAX_GROUPED);
    const batch = fillMessage(waiting, maxItems);
    const quietMs = Math.abs((await store.findQuietMs(first.destination)) ?? groupMs);
    const isFull = batch.length < waiting.length || waiting.length === MAX_GROUPED;
    if (quietMs < groupMs && !isFull && !isUrgent) throw new RetryLater("It waits for a digest.", groupMs - quietMs);
    return batch;
  }

  async function abandon(batch: Notification[], { status, destination }: Notification, error: string): Promise<void> {
    log?.error({ ...destination, notifications: batch.length, error }, "notification given up");
    await (status === "waiting" ? store.markFailed(batch, error) : store.markUpdated(batch, error));
  }

  async function deliver(first: Notification): Promise<void> {
    const { destination, receipt, message: sentIn } = first;
    let batch = [first];
    try {
      const channel = await openChannel(worker.project, destination.channel);
      batch = await (sentIn ? store.listInMessage(sentIn) : gather(first, channel.maxItems));
      if (batch.length === 0) return;
      const message = await buildMessage(worker, batch, channel.maxItems);
      // A digest that has grown since the last try is another message, which its receiver must not drop as a repeat.
      const id = sentIn ?? sha256(batch.map(({ id, created_at }) => `${id} ${created_at}`).join()).slice(0, 32);
      if (receipt) {
        await tryChannel(async (signal) => channel.update?.(receipt, message, { id, signal }), stopping);
        return await store.markUpdated(batch);
      }
      const given = await tryChannel((signal) => channel.send(destination, message, { id, signal }), stopping);
      await worker.patientStore.notifications.markSent(batch, id, given);
      log?.info({ ...destination, notifications: batch.length }, "notification sent");
    } catch (thrown) {
      if (thrown instanceof RetryLater || isStoreError(thrown)) throw thrown;
      const error = describeFailure(worker, thrown);
      const { isFinal, waitMs } = thrown instanceof ChannelError ? thrown : new ChannelError(error);
      if (stopping?.aborted) throw new RetryLater(error);
      if (!isFinal) {
        log?.warn({ ...destination, error }, "notification failed");
        await store.noteError(batch, error);
        throw new RetryLater(error, waitMs);
      }
      await abandon(batch, first, error);
    }
    if (!batch.some(({ id }) => id === first.id)) throw new RetryLater("Older ones have gone first.");
  }

  async function findDue(id: string): Promise<Notification | undefined> {
    const found = await store.find(id);
    return found && (found.status === "waiting" || (found.receipt && found.revision > found.shown)) ? found : undefined;
  }

  return {
    queue: "notify",
    admission: new Admission(CAPACITY),
    async work({ subject }) {
      const due = await findDue(subject);
      if (due) await deliver(due);
    },
    async giveUp(subject) {
      const due = await findDue(subject);
      if (!due) return;
      const behind = due.status === "waiting" ? await store.listWaiting(due.destination, MAX_GROUPED) : [];
      const stale = behind.filter(({ id, created_at }) => id !== due.id && Date.now() - created_at > STALE_MS);
      await abandon([due, ...stale], due, `It failed at every try. ${due.error ?? ""}`.trim());
    },
  };
}

/** For a process that does not stay up. It gives each job that is due a try, and leaves those that fail in the queue. */
export async function deliverDue(worker: Worker): Promise<void> {
  const handler = createDeliveryHandler(worker, { isUrgent: true });
  const errors: unknown[] = [];
  const tried = new Set<string>();
  const work: JobHandler["work"] = (job) => {
    tried.add(job.id);
    return handler.work(job);
  };
  try {
    for (let before = -1; tried.size > before && errors.length === 0; ) {
      before = tried.size;
      const consumer = new Consumer(worker.store.jobs, { ...handler, work }, (error) => errors.push(error));
      // It has asked for the jobs that are due before it can be stopped, and it stops when they are done.
      consumer.start();
      await consumer.stop();
    }
  } finally {
    await worker.store.jobs.stop();
  }
  if (errors.length > 0) throw errors[0];
}
