import fc from "fast-check";
import { expect, test } from "vitest";
import { ChatReply } from "../../src/models/chat-reply.ts";
import { rounds } from "../rig/fuzz.ts";

const chunk = (delta: object, before = {}): string => JSON.stringify({ ...before, choices: [{ delta }] });

function read(chunks: string[]) {
  const deltas: string[] = [];
  const reply = new ChatReply((kind, text) => void (kind === "text" && deltas.push(text)));
  for (const data of chunks) reply.add(data);
  return { deltas, parts: reply.end(true).parts };
}

test("chunks give the very text that was sent", () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: "binary" }), fc.constantFrom("a", '","x":"', "\\", "\n"));
  fc.assert(
    fc.property(fc.array(text), (texts) => {
      const sent = ["first", ...texts];
      expect(read(sent.map((content) => chunk({ content }))).deltas).toEqual(sent.filter(Boolean));
    }),
    rounds(100),
  );
});

test("another field of the same name is not taken for the text", () => {
  const chunks = ["a", "b", "c"].map((content) => chunk({ content: "a" }, { echo: { content } }));
  expect(read(chunks).deltas).toEqual(["a", "a", "a"]);
});

test("what comes beside the text is kept, in every chunk", () => {
  const beside = { reasoning: "r", tool_calls: [{ index: 0, function: { name: "t", arguments: "1" } }] };
  const { parts } = read(["a", "b", "c"].map((content) => chunk({ content, ...beside })));
  expect(parts).toMatchObject([{ text: "rrr" }, { text: "abc" }, { input: "111" }]);
});

test("a broken chunk is refused, though it is like the one before", () => {
  const first = chunk({ content: "word" });
  expect(() => read([first, first.replace("word", 'a"b')])).toThrow("not JSON");
});
