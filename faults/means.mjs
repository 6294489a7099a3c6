import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import { chanceFrom } from "./chance.mjs";

/** Calls `work` with (means, defer, tally). However it ends, all that it has deferred is done, the last first. */
export async function withMeans(seed, interrupted, work) {
  const ending = new AbortController();
  const signal = AbortSignal.any([interrupted, ending.signal]);
  setMaxListeners(0, signal);
  const [tally, undo] = [new Map(), []];
  const means = {
    chance: chanceFrom(seed),
    count: (name) => tally.set(name, (tally.get(name) ?? 0) + 1),
    sleep: (ms) => setTimeout(ms, undefined, { signal }),
    onError: (error) => ending.abort(error),
  };
  try {
    return await work(means, (step) => undo.unshift(step), tally);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    ending.abort();
    for (const step of undo) await step();
  }
}
