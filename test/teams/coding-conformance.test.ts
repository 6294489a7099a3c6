import { expect, test } from "vitest";
import { setUpCoder } from "./coding-rig.ts";

function chunk(messageId, given) {
  const content = typeof given === "string" ? { type: "text", text: given } : given;
  const update = { sessionUpdate: "agent_message_chunk", messageId, content };
  return {
    print: `${JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } })}\n`,
  };
}

test("Dept names itself, keeps a program's messages apart, and keeps the links in them", async () => {
  const link = { type: "resource_link", name: "notes", uri: "file:///notes.txt" };
  const rig = await setUpCoder([[chunk("1", "It is "), chunk("1", "done."), chunk("2", "See "), chunk("2", link)]]);
  expect((await rig.run()).result.output).toBe("It is done.\n\nSee [notes](file:///notes.txt)");
  expect(rig.sent("initialize")).toMatchObject([{ clientInfo: { name: "dept", version: expect.any(String) } }]);
});

test.each([
  [110, 100, 10],
  [115, 100, 15],
  [140, 130, 10],
  [145, 130, 15],
])("a total of %i tells whether thoughts and cached tokens were counted apart", async (totalTokens, input, output) => {
  const usage = { totalTokens, inputTokens: 100, outputTokens: 10, thoughtTokens: 5, cachedReadTokens: 30 };
  const rig = await setUpCoder([[{ say: "Done." }, { end: { stopReason: "end_turn", usage } }]]);
  expect((await rig.run()).result.usage).toMatchObject({ input_tokens: input, output_tokens: output });
});
