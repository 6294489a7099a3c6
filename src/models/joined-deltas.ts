import { isRecord } from "../definitions/input-limits.ts";

type Fields = Record<string, unknown>;

/** Where an event keeps its text, and which part of the reply it adds to. Undefined for any other kind of event. */
export type TextOf = (event: Fields) => { part: unknown; holder: Fields; field: string } | undefined;

export const openAiText: TextOf = (event) =>
  event.type === "response.output_text.delta" ? { part: event.item_id, holder: event, field: "delta" } : undefined;

export const anthropicText: TextOf = ({ type, index, delta }) =>
  type === "content_block_delta" && isRecord(delta) && delta.type === "text_delta"
    ? { part: index, holder: delta, field: "text" }
    : undefined;

const ONE_EVENT = /^((?:event: [^\r\n]*\n)?data: )(\{[^\r\n]*)$/;

function deltaIn(block: string, textOf: TextOf) {
  const match = ONE_EVENT.exec(block);
  if (!match) return undefined;
  try {
    const event: Fields = JSON.parse(match[2] as string);
    const place = textOf(event);
    return place && typeof place.holder[place.field] === "string" ? { head: match[1], event, place } : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Makes one event of text deltas that arrived together, since a library takes each through four streams and a schema.
 * Nothing is held back, and all else passes as it came: so do the piece's two ends, which may be parts of events.
 */
export function joinDeltas(piece: string, textOf: TextOf): string {
  const blocks = piece.split("\n\n");
  if (blocks.length < 4) return piece;
  const joined: (string | NonNullable<ReturnType<typeof deltaIn>>)[] = [];
  for (const [at, block] of blocks.entries()) {
    const delta = at > 0 && at < blocks.length - 1 ? deltaIn(block, textOf) : undefined;
    const last = joined.at(-1);
    if (delta && typeof last === "object" && last.place.part === delta.place.part) {
      const { holder, field } = last.place;
      holder[field] = `${holder[field]}${delta.place.holder[field]}`;
    } else joined.push(delta ?? block);
  }
  return joined.map((one) => (typeof one === "string" ? one : one.head + JSON.stringify(one.event))).join("\n\n");
}
