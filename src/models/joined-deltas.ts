import { isRecord } from "../base/input-limits.ts";
import type { Fields } from "./endpoint.ts";

/** Where an event keeps its text, and which part of the reply it adds to. Undefined for any other kind of event. */
export type TextOf = (event: Fields) => { part: unknown; holder: Fields; field: string } | undefined;

export const openAiText: TextOf = (event) =>
  event.type === "response.output_text.delta" ? { part: event.item_id, holder: event, field: "delta" } : undefined;

export const anthropicText: TextOf = ({ type, index, delta }) =>
  type === "content_block_delta" && isRecord(delta) && delta.type === "text_delta"
    ? { part: index, holder: delta, field: "text" }
    : undefined;

function parseDelta(data: string, textOf: TextOf) {
  try {
    const event: Fields = JSON.parse(data);
    const place = textOf(event);
    return place && typeof place.holder[place.field] === "string" ? { event, place } : undefined;
  } catch {
    return undefined;
  }
}

/** Makes one event of text deltas that arrived together, since a library takes each through four streams and a schema. */
export function joinDeltas(events: string[], textOf: TextOf): string[] {
  if (events.length < 2) return events;
  const joined: (string | NonNullable<ReturnType<typeof parseDelta>>)[] = [];
  for (const data of events) {
    const delta = parseDelta(data, textOf);
    const last = joined.at(-1);
    if (delta && typeof last === "object" && last.place.part === delta.place.part) {
      const { holder, field } = last.place;
      holder[field] = `${holder[field]}${delta.place.holder[field]}`;
    } else joined.push(delta ?? data);
  }
  return joined.map((one) => (typeof one === "string" ? one : JSON.stringify(one.event)));
}
