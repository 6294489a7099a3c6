import { isDeepStrictEqual } from "node:util";
import type { Api, Fields, ModelClient, ModelEndpoint, WireRequest } from "./endpoint.ts";
import { ModelError, type ModelReply, type OnDelta } from "./model.ts";
import { QUIRKS, type Quirk, type Target } from "./quirks.ts";

export type Adapter = (endpoint: ModelEndpoint, request: WireRequest, onDelta: OnDelta) => Promise<ModelReply>;

/**
 * Sends one model's requests with its quirks, and learns more of them from what its server refuses.
 * A refusal costs nothing, so the request is sent again at once, and each quirk is switched once at most. A refusal
 * can quote the request and so match by chance: only the switches that led to a reply are kept.
 */
export function createAdapter(api: Api, target: Target, client: ModelClient): Adapter {
  const possible = Object.values(QUIRKS).filter((quirk) => (quirk.body ? "chat" : (quirk.api ?? api)) === api);
  const known = possible.filter(({ isKnown }) => isKnown?.(target));
  /** By an agent's settings, since a server that refuses one value of an option may take another. */
  const learned = new Map<string, Set<Quirk>>();
  return async (endpoint, given, onDelta) => {
    const settings = JSON.stringify([given.reasoning, given.temperature, given.outputSchema, given.options]);
    const active = new Set(learned.get(settings) ?? known);
    const switched = new Set<Quirk>();
    for (;;) {
      const quirks = possible.filter((quirk) => active.has(quirk));
      const request = quirks.reduce((soFar, quirk) => quirk.request?.(soFar) ?? soFar, given);
      let body: Fields | undefined;
      try {
        const reply = await client(endpoint, request, onDelta, (plain) => {
          body = quirks.reduce((soFar, quirk) => quirk.body?.(soFar, request) ?? soFar, plain);
          return body;
        });
        if (switched.size > 0) learned.set(settings, active);
        return reply;
      } catch (error) {
        const refusal = error instanceof ModelError ? error.refusal : undefined;
        if (refusal === undefined) throw error;
        const next = possible.find((quirk) => {
          if (switched.has(quirk)) return false;
          if (active.has(quirk)) return quirk.undoneBy?.test(refusal);
          return quirk.learnedFrom?.test(refusal) && wouldChange(quirk, request, body);
        });
        if (!next) throw error;
        switched.add(next);
        if (!active.delete(next)) active.add(next);
      }
    }
  };
}

function wouldChange(quirk: Quirk, request: WireRequest, body: Fields | undefined): boolean {
  if (quirk.request) return !isDeepStrictEqual(quirk.request(request), request);
  return JSON.stringify(body && quirk.body?.(body, request)) !== JSON.stringify(body);
}
