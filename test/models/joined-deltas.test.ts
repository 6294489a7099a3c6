import { createParser } from "eventsource-parser";
import { expect, test } from "vitest";
import { anthropicText, joinDeltas, openAiText } from "../../src/models/joined-deltas.ts";

const sse = (data: { type: string }): string => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
const FORMATS = {
  openai: {
    textOf: openAiText,
    delta: (part: number, delta: unknown) => ({ type: "response.output_text.delta", item_id: `msg_${part}`, delta }),
  },
  anthropic: {
    textOf: anthropicText,
    delta: (index: number, text: unknown) => ({
      type: "content_block_delta",
      index,
      delta: { type: "text_delta", text },
    }),
  },
};
const PING = { type: "ping" };

for (const [name, { textOf, delta }] of Object.entries(FORMATS)) {
  test(`${name}: only neighbouring deltas of one part are joined`, () => {
    const rest = `${[delta(1, "c"), PING, delta(1, "d"), delta(1, 7), delta(1, "e")].map(sse).join("")}data: {no\n\n`;
    const piece = [PING, delta(0, "a\n\n"), delta(0, '"b"')].map(sse).join("") + rest;
    expect(joinDeltas(piece, textOf)).toBe(sse(PING) + sse(delta(0, 'a\n\n"b"')) + rest);
  });

  test(`${name}: the text is whole and in order, wherever the stream is split`, () => {
    const words = ["one ", "\ud83d", "\ude00", "\n\ndata: {}", " é", "\u2028", " two"];
    const stream = words.map((word) => sse(delta(0, word))).join("");
    for (let at = 0; at <= stream.length; at++) {
      let text = "";
      const parser = createParser({
        onEvent({ data }) {
          const place = textOf(JSON.parse(data));
          text += place?.holder[place.field];
        },
      });
      for (const piece of [stream.slice(0, at), stream.slice(at)]) parser.feed(joinDeltas(piece, textOf));
      expect(text).toBe(words.join(""));
    }
  });
}
