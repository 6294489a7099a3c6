import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, peers, pipeline } from "../rig/project.ts";
import { GATED } from "../rig/tool-server.ts";
import {
  anthropic,
  FORMATS,
  gemini,
  modelOf,
  ofType,
  openai,
  openrouter,
  SIGNING,
  setUpOn,
  setUpWith,
} from "./providers.ts";

const thinker = ({ tool }) => ({ reasoning: "medium", tools: [tool("look")] });
const signaturesIn = ({ history }) => history.flatMap(({ signature }) => signature ?? []);

describe.each(SIGNING)("$name", (format) => {
  test("G3: a signature comes back unchanged and in its place, from another process after an approval", async () => {
    const calls = [call("refund", { amount: 40 }), call("look")];
    const rig = await setUpOn(format, [{ thought: "It is owed", calls }, "Refunded"], ({ tool }) => ({
      reasoning: "medium",
      tools: [tool("refund", GATED), tool("look")],
    }));
    const first = await rig.cli("run", "a", "Refund me", "--json");
    const second = await rig.cli("approve", first.json.pending[0].id);

    expect(second).toMatchObject({ code: 0, stdout: "Refunded\n" });
    const [asked, followed] = rig.provider.requests;
    expect(followed.history.slice(1, 4)).toMatchObject([
      { signature: asked.reply.signature },
      { name: "refund" },
      { name: "look" },
    ]);
    expect(followed.raw).toContain("It is owed");
    expect([first, second].map(({ stdout, stderr }) => stdout + stderr).join()).not.toContain("signed-by");
  });

  test("G3: the signature of an answer is kept for the next run of its context, and is in no event", async () => {
    const rig = await setUpOn(format, [{ thought: "Hmm", text: "One" }, "Two"], thinker);
    const first = await rig.run("First", { context: "chat" });
    await rig.run("Second", { context: "chat" });

    const [asked, followed] = rig.provider.requests;
    const { signature } = asked.reply;
    expect(followed.history).toEqual([{ user: "First" }, { signature }, { text: "One" }, { user: "Second" }]);
    expect(JSON.stringify([first.events, first.result])).not.toContain("signed-by");
  });

  test("reasoning that the provider no longer accepts is left out, once", async () => {
    const refusal = { status: 400, error: format.stale, more: format === openrouter ? anthropic.stale : undefined };
    const signed = { thought: "Look first", calls: [call("look")] };
    const rig = await setUpOn(format, [signed, refusal, "Done", signed, refusal, refusal], thinker);
    const [mended, hopeless] = [await rig.run(), await rig.run()];

    expect([mended.result.status, hopeless.result.status]).toEqual(["completed", "failed"]);
    expect(rig.provider.requests.map((request) => signaturesIn(request).length)).toEqual([0, 1, 0, 0, 1, 0]);
    expect(rig.tools.requests).toHaveLength(2);
  });
});

const PAIRS = SIGNING.flatMap((from) => FORMATS.filter((to) => to !== from).map((to) => ({ from, to })));

test.each(PAIRS)("G4: a fallback from $from.name gives $to.name the facts and none of the reasoning", async (pair) => {
  const { from, to } = pair;
  const look = { ...call("look", { order: 7 }), id: from === anthropic ? undefined : "functions.look:0" };
  const rig = await setUpWith(
    [
      [from, { a: [{ thought: "Private musing", text: "Looking", calls: [look] }, { status: 403 }] }],
      [to, { a: [call("look", { order: 8 }), "Shipped"] }],
    ],
    { agents: (tools) => ({ a: { ...thinker(tools), fallback_models: [modelOf(to)] } }) },
  );
  const { result, events } = await rig.run();

  expect(result).toMatchObject({ status: "completed", output: "Shipped" });
  expect(ofType(events, "model.requested").map(({ model }) => model)).toEqual([from, from, to, to].map(modelOf));
  const [taken] = rig.providers[to.name].requests;
  expect(taken.history).toMatchObject([
    { user: "Go" },
    { text: "Looking" },
    { name: "look", args: { order: 7 } },
    { content: expect.stringContaining("look") },
  ]);
  expect(taken.raw).not.toContain("musing");
  expect(rig.tools.requests).toHaveLength(2);
});

test.each([
  ["a hub", hub],
  ["a peer", peers],
])("G4: %s keeps its own reasoning, and its callee on another provider sees none", async (_, team) => {
  const rig = await setUpWith(
    [
      [anthropic, { boss: [{ thought: "Boss musing", calls: [delegate("b", "Find order 7")] }, "Done"] }],
      [gemini, { b: { thought: "Callee musing", text: "In the van" } }],
    ],
    { team: team(["boss", "b"]), agents: { boss: { reasoning: "low" }, b: { model: modelOf(gemini) } } },
  );
  expect((await rig.run()).result.output).toBe("Done");

  const [asked, followed] = rig.provider.requests;
  expect(rig.providers.google.requests).toMatchObject([{ history: [{ user: "Find order 7" }] }]);
  expect(signaturesIn(followed)).toEqual([asked.reply.signature]);
  expect(followed.history.at(-1).content).toContain("In the van");
  expect(followed.raw).not.toContain("Callee musing");
});

test("G4: a stage hands on its answer, and none of its reasoning", async () => {
  const rig = await setUpWith(
    [
      [
        openai,
        {
          a: [
            { thought: "Private musing", calls: [call("look")] },
            { thought: "More musing", text: "Facts" },
          ],
        },
      ],
      [anthropic, { b: "Done" }],
    ],
    { team: pipeline(["a", "b"]), agents: (tools) => ({ a: thinker(tools), b: { model: modelOf(anthropic) } }) },
  );
  expect((await rig.run()).result.output).toBe("Done");

  const [handed] = rig.providers.anthropic.requests;
  expect(handed.history).toEqual([{ user: expect.stringContaining("Facts") }]);
  expect(handed.raw).not.toContain("musing");
});

test("a model gets its own call ids back as it wrote them, since a signature may refer to one", async () => {
  const id = `tool_look_${"x".repeat(40)}:0`;
  const rig = await setUpOn(openrouter, [{ thought: "Look", calls: [{ ...call("look"), id }] }, "Done"], thinker);
  await rig.run();

  expect(rig.provider.requests[1].history.slice(2)).toMatchObject([{ call: id }, { result: id }]);
});
