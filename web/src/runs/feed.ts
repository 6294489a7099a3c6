import { keepPreviousData, type UseQueryResult, usePrefetchQuery, useQuery } from "@tanstack/react-query";
import { createParser } from "eventsource-parser";
import { createContext, useEffect, useMemo, useSyncExternalStore } from "react";
import type { Delta, RunEvent } from "../../../src/engine/events.ts";
import { hasEnded, type JournalEvent } from "../../../src/journal/events.ts";
import { apply, fold } from "../../../src/journal/fold.ts";
import { findDecision, type RunState } from "../../../src/journal/state.ts";
import { type Answer, ApiError, apiQuery, path, refresh, send } from "../api.ts";
import { type RunObstacles, useObstacles } from "../obstacles/use-obstacles.ts";

/** The page is drawn at most this often. */
const DRAW_MS = 50;
const SLOWEST_DRAW_MS = 400;
/** The first drawing waits for a lull, so that an old run is not played through, but for no longer than CATCH_UP_MS. */
const QUIET_MS = 150;
const CATCH_UP_MS = 1000;
const HEAD_START_MS = 2000;
const AGAIN_MS = 1000;
const AGAIN_ENDED_MS = 5000;

/** A reply that is still being written. */
export interface OpenReply {
  text: string;
  reasoning: string;
}

/**
 * A run as the page knows it: the engine's own fold of its journal, and the replies that are open.
 * It asks again after the last id that it has, so a lost connection or a restart loses and doubles nothing.
 */
export class Feed {
  readonly id: string;
  readonly events: JournalEvent[] = [];
  readonly byTask = new Map<string, JournalEvent[]>();
  /** By task. */
  readonly open = new Map<string, OpenReply>();
  /** Set once there is something to draw. */
  state?: RunState;
  /** A refusal that asking again would not mend, or why there is nothing to draw yet. */
  error?: Error;
  /** Why it is not moving, which its journal cannot say. */
  obstacles?: RunObstacles;
  version = 0;
  #folded?: RunState;
  #following?: AbortController;
  #draw?: () => void;
  #timer?: number;
  #wake = (): void => {};

  /** It starts at once, since React holds a new view back for a moment. It stops if that view never comes. */
  constructor(id: string) {
    this.id = id;
    this.#restart();
    setTimeout(() => this.#draw || this.#following?.abort(), HEAD_START_MS);
  }

  /** Asks now, as after something that moves a resting run on. */
  readonly wake = (): void => this.#wake();

  /** A hidden tab lets its connection go, since a browser has only six for each server. */
  readonly #restart = (): void => {
    this.#following?.abort();
    this.#following = new AbortController();
    if (!document.hidden || !this.state) this.#follow(this.#following.signal);
  };

  readonly subscribe = (draw: () => void): (() => void) => {
    this.#draw = draw;
    if (this.#following?.signal.aborted) this.#restart();
    document.addEventListener("visibilitychange", this.#restart);
    return () => {
      document.removeEventListener("visibilitychange", this.#restart);
      this.#following?.abort();
    };
  };

  readonly #publish = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.state && this.#folded) this.error = undefined;
    this.state = this.#folded ?? this.state;
    this.version += 1;
    this.#draw?.();
  };

  /** An open reply is parsed whole at each drawing, so a long one is drawn less often. */
  #pause(): number {
    const longest = Math.max(0, ...[...this.open.values()].map(({ text }) => text.length));
    return Math.min(DRAW_MS + longest / 100, SLOWEST_DRAW_MS);
  }

  /** After a reconnection an open reply comes again from its start, so a piece goes where its offset says. */
  #write({ type, task, offset, text }: Delta): void {
    const reply = this.open.get(task);
    const kind = type === "text.delta" ? "text" : "reasoning";
    if (reply && offset + text.length > reply[kind].length) reply[kind] = reply[kind].slice(0, offset) + text;
  }

  /** A retry brings back the history of a run that was set aside, so that is read from its start. */
  #startOver(): void {
    this.#folded = undefined;
    this.events.length = 0;
    this.byTask.clear();
    this.#restart();
  }

  #take(event: JournalEvent): void {
    if (event.type === "run.set_aside") this.open.clear();
    if (this.#folded) apply(this.#folded, event);
    else this.#folded = fold([event]);
    this.events.push(event);
    if (event.task === null) return;
    if (!this.byTask.has(event.task)) this.byTask.set(event.task, []);
    this.byTask.get(event.task)?.push(event);
    if (event.type === "model.requested") this.open.set(event.task, { text: "", reasoning: "" });
    if (event.type === "model.replied" || event.type === "model.failed") this.open.delete(event.task);
  }

  async #read(signal: AbortSignal): Promise<void> {
    const query = { after: this.#folded?.lastId ?? 0 };
    const { body } = await send("GET /runs/{id}/events", { id: this.id, query, signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const take = (event: RunEvent): void => {
      if (signal.aborted) return;
      if (event.id === undefined) this.#write(event);
      else if (event.type === "run.reopened" && this.#folded?.isAbridged) this.#startOver();
      else this.#take(event);
    };
    const parser = createParser({ onEvent: ({ data }) => take(JSON.parse(data)) });
    const patienceEnds = performance.now() + CATCH_UP_MS;
    // A connection that is cut is the same as one that ends.
    const next = () => reader?.read().catch(() => undefined);
    for (let piece = await next(); piece?.value !== undefined && !signal.aborted; piece = await next()) {
      parser.feed(piece.value);
      if (!this.state && performance.now() < patienceEnds) clearTimeout(this.#timer);
      else if (this.#timer !== undefined) continue;
      this.#timer = window.setTimeout(this.#publish, this.state ? this.#pause() : QUIET_MS);
    }
    if (!this.#folded && !signal.aborted)
      throw new ApiError(0, "The run's history did not arrive.\nIt is asked for again.");
    if (this.#timer !== undefined) this.#publish();
  }

  async #follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const woken = Promise.withResolvers<void>();
      this.#wake = woken.resolve;
      try {
        await this.#read(signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof ApiError) || [400, 403, 404].includes(error.status)) {
          this.error = error as Error;
          return this.#publish();
        }
        if (!this.state) {
          this.error = error;
          this.#publish();
        }
      }
      const { status = "working", outcome, pendings } = this.#folded ?? {};
      const isFinal = status === "canceled" || (status === "completed" && !outcome?.degraded);
      // The outcome of a write can still be settled after the run's end.
      if (isFinal && [...(pendings?.values() ?? [])].every(findDecision)) return;
      setTimeout(woken.resolve, hasEnded(status) ? AGAIN_ENDED_MS : AGAIN_MS);
      await woken.promise;
    }
  }
}

/** A feed that has something to draw. */
export type LiveRun = Feed & { state: RunState };

export const isLoaded = (feed: Feed): feed is LiveRun => feed.state !== undefined;

/** The feed changes in place, and the component that calls this is drawn again with all below it. */
export function useFeed(id: string): Feed {
  const feed = useMemo(() => new Feed(id), [id]);
  useSyncExternalStore(feed.subscribe, () => feed.version);
  const { status, outcome, lastId } = feed.state ?? {};
  const isFinal = status === "canceled" || (status === "completed" && !outcome?.degraded);
  const isWanted = status !== undefined && !isFinal;
  const found = useObstacles(id, status === "working" ? status : lastId, isWanted);
  // An answer from before the run ended, or went on, no longer holds.
  feed.obstacles = isWanted && found && hasEnded(found.status) === hasEnded(status) ? found : undefined;
  // A new event shows that whatever held the run up has gone.
  useEffect(() => {
    if (feed.obstacles?.obstacles[0]) refresh(path`/runs/${id}/obstacles`);
  }, [feed, id, lastId]);
  return feed;
}

/** The run in view has moved to another store, so nothing here can act on it. */
export const HasMoved = createContext(false);

/** The wiring and the limits of a run. They change only with a `run.changed`, wherever that came from. */
export function useTeam({ id, state }: Feed): UseQueryResult<Answer<"GET /runs/{id}/team">> {
  const hasChanged = state && (state.limits !== state.start.limits || state.definition !== state.start.definition);
  const query = {
    ...apiQuery("GET /runs/{id}/team", { id }, hasChanged ? [state.definition, state.limits] : null),
    staleTime: Number.POSITIVE_INFINITY,
  };
  usePrefetchQuery(query);
  return useQuery({
    ...query,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state: { error } }) => (error && state ? 3000 : false),
  });
}
