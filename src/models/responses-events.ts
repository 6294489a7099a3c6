import { isRecord } from "../base/input-limits.ts";
import type { Fields } from "./endpoint.ts";

// Other makers offer OpenAI's Responses API too, with events that OpenAI's library cannot read as they come.

/** Stands where OpenAI puts encrypted reasoning, without which the library would not send reasoning back. */
const IN_THE_CLEAR = "reasoning-in-the-clear";

/** Gives a function that puts each event of one stream into the form that OpenAI itself sends. */
export function responsesMender(): (data: string) => string {
  const ids = new Map<unknown, unknown>();
  const inTheClear = new Set<unknown>();
  let openId = "";
  return (data) => {
    if (openId && data.includes(openId) && data.includes('"response.output_text.delta"')) return data;
    let event: unknown;
    try {
      event = JSON.parse(data);
    } catch {
      return data;
    }
    if (!isRecord(event)) return data;
    const { type, output_index: index, item } = event;
    if (type === "response.output_item.added" && isRecord(item)) {
      ids.set(index, item.id);
      openId = JSON.stringify(item.id ?? "");
    }
    // Copilot gives an item another id in each of its events.
    if (index !== undefined && ids.has(index)) {
      if (isRecord(item)) item.id = ids.get(index);
      if ("item_id" in event) event.item_id = ids.get(index);
    }
    // DeepSeek, LM Studio and gpt-oss show their reasoning itself, where OpenAI shows a summary.
    if (type === "response.reasoning_text.delta") {
      inTheClear.add(index);
      Object.assign(event, { type: "response.reasoning_summary_text.delta", summary_index: 0 });
    }
    if (isRecord(item) && inTheClear.has(index)) item.encrypted_content ||= IN_THE_CLEAR;
    return JSON.stringify(event);
  };
}

function restoreItem(item: Fields): Fields {
  if (item.encrypted_content !== IN_THE_CLEAR) return item;
  const content = (item.summary as Fields[]).map(({ text }) => ({ type: "reasoning_text", text }));
  return { type: "reasoning", id: item.id, summary: [], content };
}

/** Reasoning that came in the clear goes back so. */
export function restoreReasoning(json: string): string {
  if (!json.includes(IN_THE_CLEAR)) return json;
  const body = JSON.parse(json) as { input: Fields[] };
  return JSON.stringify({ ...body, input: body.input.map(restoreItem) });
}
