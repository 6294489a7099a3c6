import type { StreamResponse } from "@a2a-js/sdk";
import { pause } from "../../base/abort.ts";
import type { RemoteEnd } from "../../journal/events.ts";
import { backoffMs } from "../../policy/halt.ts";
import { asPeerError, buildSendRequest, type Connected, type OutgoingMessage } from "./peer.ts";
import { PeerError } from "./peer-error.ts";
import { TaskTracker, toUpdate, type Update } from "./task-tracker.ts";

const MAX_TRIES = 7;
const MAX_RETRY_AFTER_MS = 30_000;
/** A connection that has died can look like a quiet one, so after this long the task is looked up again. */
const QUIET_MS = 60_000;
/** Enough of a history to find an answer that was just sent. */
const LAST_MESSAGES = 10;
const FIRST_POLL_MS = 100;
const LAST_POLL_MS = 5000;

/** Whoever follows a task. `onUpdate` is given what `TaskTracker.apply` gave, and what it throws ends the following. */
export interface Watcher {
  tracker: TaskTracker;
  signal: AbortSignal;
  /** A wait for an authorisation ends the following too. */
  stopsWhenHeld?: boolean;
  onUpdate(added: string | undefined, update: Update): void | Promise<void>;
}

/** A request, or the opening of a stream, that ends when its signal aborts. */
type Abortable<T> = (signal: AbortSignal) => T;
type OpenStream = Abortable<AsyncIterable<StreamResponse>>;

function isDone({ tracker, stopsWhenHeld = false }: Watcher): boolean {
  return tracker.rest !== undefined || (stopsWhenHeld && tracker.isHeld);
}

/** Waits before another try, or throws the error when there is to be none. */
export async function backOff(error: PeerError, failures: number, signal: AbortSignal): Promise<void> {
  const { isRetryable, retryAfterMs = backoffMs(failures) } = error.circumstances;
  if (!isRetryable || failures >= MAX_TRIES || retryAfterMs > MAX_RETRY_AFTER_MS) throw error;
  await pause(retryAfterMs, signal);
}

/** A signal that follows another, and that can also end after a silence. */
function watchSilence(outer: AbortSignal): { signal: AbortSignal; heard(): void; release(): void } {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new Error("it was canceled"));
  let timer: NodeJS.Timeout | undefined;
  if (outer.aborted) abort();
  outer.addEventListener("abort", abort);
  return {
    signal: controller.signal,
    heard() {
      timer ??= setTimeout(() => controller.abort(new Error(`no answer came in ${QUIET_MS / 1000} s`)), QUIET_MS);
      timer.refresh();
    },
    release() {
      clearTimeout(timer);
      outer.removeEventListener("abort", abort);
      abort();
    },
  };
}

/** For a request that has no effect, and so can be repeated. */
export async function retryRead<T>(outer: AbortSignal, read: Abortable<Promise<T>>, tries = MAX_TRIES): Promise<T> {
  for (let failures = 1; ; failures++) {
    const { signal, heard, release } = watchSilence(outer);
    try {
      heard();
      return await read(signal).finally(release);
    } catch (error) {
      outer.throwIfAborted();
      if (failures >= tries) throw asPeerError(error);
      await backOff(asPeerError(error), failures, outer);
    }
  }
}

/** Reads until the task rests or the stream ends. Gives the stream's own failure, and throws any other. */
async function drain(watcher: Watcher, open: OpenStream, isPatient: boolean): Promise<PeerError | undefined> {
  const { tracker, onUpdate } = watcher;
  const { signal, heard, release } = watchSilence(watcher.signal);
  const stream = open(signal)[Symbol.asyncIterator]();
  try {
    if (!isPatient) heard();
    while (!isDone(watcher)) {
      const next = await stream.next().catch(asPeerError);
      if (next instanceof PeerError) return next;
      if (next.done) break;
      heard();
      if (next.value.payload) await onUpdate(tracker.apply(next.value.payload), next.value.payload);
    }
    return undefined;
  } finally {
    release();
    stream.return?.().catch(() => {});
  }
}

/** Sends a message once, and reads what comes back on that connection. Gives its failure, if it had one. */
export function sendAndRead(
  { peer, streams }: Connected,
  outgoing: OutgoingMessage,
  watcher: Watcher,
): Promise<PeerError | undefined> {
  async function* open(signal: AbortSignal): AsyncIterable<StreamResponse> {
    const request = buildSendRequest(outgoing, streams);
    if (streams) yield* peer.sendMessageStream(request, { signal });
    else yield { payload: toUpdate(await peer.sendMessage(request, { signal })) };
  }
  // A peer that makes no task says nothing until it has done the work.
  return drain(watcher, open, true);
}

export async function lookUp({ peer, isOld }: Connected, { tracker, signal: outer, onUpdate }: Watcher): Promise<void> {
  // The official 0.3 server gives no history unless it is told a length, and takes 0 for all of it.
  const none = isOld ? undefined : 0;
  const request = { tenant: "", id: tracker.taskId, historyLength: tracker.needsHistory ? LAST_MESSAGES : none };
  const update = toUpdate(await retryRead(outer, (signal) => peer.getTask(request, { signal })));
  await onUpdate(tracker.apply(update), update);
}

/**
 * Follows a task that exists until it rests: by subscribing where that works, and else by polling. A subscription can
 * miss what came just before it, so the last word is always a snapshot's.
 */
export async function follow(connected: Connected, watcher: Watcher): Promise<void> {
  const { tracker, signal: outer } = watcher;
  const subscribe: OpenStream = (signal) =>
    connected.peer.resubscribeTask({ tenant: "", id: tracker.taskId }, { signal });
  for (let waitMs = FIRST_POLL_MS; ; waitMs = Math.min(LAST_POLL_MS, waitMs * 1.5)) {
    await lookUp(connected, watcher);
    if (isDone(watcher)) return;
    if (connected.streams) await drain(watcher, subscribe, false);
    await pause(isDone(watcher) ? FIRST_POLL_MS : waitMs, outer);
  }
}

/** A cancel is only a request, and a peer may answer it while still at work. So this waits to see the task end. */
export async function cancel(connected: Connected, id: string, signal: AbortSignal): Promise<RemoteEnd> {
  const tracker = new TaskTracker(id);
  const { status } = await connected.peer.cancelTask({ tenant: "", id, metadata: undefined }, { signal });
  tracker.status = status;
  while (!tracker.end) {
    await pause(FIRST_POLL_MS * 2, signal);
    await lookUp(connected, { tracker, signal, onUpdate() {} });
  }
  return tracker.end;
}

/** For after `sendAndRead`, whose stream may have told all already. */
export async function followAfterSend(connected: Connected, watcher: Watcher): Promise<void> {
  if (isDone(watcher) && !watcher.tracker.isUnsure) return;
  await follow(connected, watcher).catch((error) => {
    // Some peers forget a task as soon as it has ended. What they streamed then stands.
    if (!(isDone(watcher) && error instanceof PeerError && error.circumstances.isGone)) throw error;
  });
}
