import { expect, test } from "vitest";
import { ChatReply } from "../../src/models/chat-reply.ts";
import { statusError, stringifyWellFormed } from "../../src/models/http.ts";
import { toWireSchema } from "../../src/models/wire-schema.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { listen, sendJson } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";
import { anthropic, FORMATS, gemini, ofType, openai, setUpOn } from "./providers.ts";

// What the hosted services are known to refuse, or to answer with. Every reply here is scripted.

const text = { type: "string" };
const input_schema = {
  type: "object",
  properties: {
    from: text,
    to: { $ref: "#/properties/from" },
    tags: { type: "array", maxItems: 1000 },
    labels: { type: "object", additionalProperties: text },
    pattern: { enum: ["all", 1] },
    anything: true,
  },
  oneOf: [{ properties: { id: text }, required: ["id"] }, { required: ["from"] }],
};

test.each(FORMATS)(
  "$name is shown a schema that it accepts, and a call must still meet the one written",
  async (format) => {
    const replies = [call("save"), call("save", { id: "7" }), "Done"];
    const rig = await setUpOn(format, replies, ({ tool }) => ({ tools: [tool("save", { input_schema })] }));
    expect((await rig.run()).result.output).toBe("Done");

    const tags = { type: "array", items: {}, ...(format !== gemini && { maxItems: 1000 }) };
    expect(rig.provider.requests[0].schemas).toEqual([
      {
        type: "object",
        properties: { ...input_schema.properties, id: text, tags, anything: {} },
        description: expect.stringContaining(JSON.stringify(input_schema.oneOf)),
      },
    ]);
    expect(rig.tools.requests.map(({ body }) => body)).toEqual([{ id: "7" }]);
  },
);

test("an older draft's forms are put into the newest, and data that looks like them is left alone", () => {
  const sample = { type: "array", required: true };
  const properties = {
    pair: { type: "array", items: [text, { type: ["array", "null"] }], required: true },
    required: { minimum: 0, exclusiveMinimum: true, default: sample },
  };
  expect(toWireSchema({ properties }).properties).toEqual({
    pair: { type: "array", prefixItems: [text, { type: ["array", "null"], items: {} }], items: {} },
    required: { minimum: 0, default: sample },
  });
});

test("every form that a property has in a choice is offered", () => {
  const [get, put] = [{ const: "get" }, { const: "put" }];
  const anyOf = [get, put].map((action) => ({ properties: { action } }));
  expect(toWireSchema({ anyOf }).properties).toEqual({ action: { anyOf: [get, put] } });
});

test.each(FORMATS)("$name is never sent half a character", async (format) => {
  const rig = await setUpOn(format, "Done");
  await rig.run("Half \ud83d, whole 😀, spelt \\ud83d");
  expect(JSON.stringify(rig.provider.requests[0].history)).toContain("Half \ufffd, whole 😀, spelt \\\\ud83d");
});

test("half a character in a key is replaced too", () => {
  expect(JSON.parse(stringifyWellFormed({ args: { "a\ud83d": ["\udc00"] } }))).toEqual({
    args: { "a\ufffd": ["\ufffd"] },
  });
});

test("half a character is told from a backslash before it", () => {
  expect(JSON.parse(stringifyWellFormed("\\\udc00\\\\ud800"))).toBe("\\\ufffd\\\\ud800");
});

test("a model that is no longer served says what to set", async () => {
  const rig = await setUpOn(anthropic, { status: 404, error: "model: claude-sonnet-4-5" });
  expect((await rig.run()).result.reason.message).toContain("set `model`");
  expect(rig.provider.requests).toHaveLength(1);
});

test.each([
  [{}, "Please try again in 2.5s.", { kind: "rate_limit", retryAfterMs: 2500 }],
  [{}, "Please try again in 20ms.", { kind: "rate_limit", retryAfterMs: 20 }],
  [{}, "Please try again in 1h2m3s.", { kind: "rate_limit", retryAfterMs: 3_723_000 }],
  [{ "retry-after-ms": "150", "retry-after": "1" }, "Slow down", { kind: "rate_limit", retryAfterMs: 150 }],
  [{}, "Request too large for gpt-6-luna on tokens per min (TPM): Limit 9, Requested 10", { kind: "overflow" }],
  [{}, '{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}', { kind: "permanent" }],
])("a 429 with %j and %j is %j", (headers, body, error) => {
  expect(statusError(429, headers, body)).toMatchObject(error);
});

test("the wait that OpenAI asks for inside a stream is heard, and that call costs nothing", async () => {
  const error = { type: "tokens", code: "rate_limit_exceeded", message: "Please try again in 6m0s.", param: null };
  const events = () => [{ type: "error", sequence_number: 0, error }];
  const { result } = await (await setUpOn({ ...openai, events }, "")).run();
  expect(result).toMatchObject({ cost_usd: 0, reason: { message: expect.stringContaining("a wait of 360 s") } });
});

test("a chat completions server that refuses a temperature is asked without one", async () => {
  const error = "Unsupported value: 'temperature' does not support 0.2 with this model.";
  const rig = await setUp({
    agents: { a: { temperature: 0.2 } },
    replies: { a: ({ body }) => (body.temperature ? { status: 400, error } : "Done") },
  });
  expect((await rig.run()).result.output).toBe("Done");
  expect(rig.model.requests.map(({ headers }) => headers["user-agent"])).toEqual(["dept-agents", "dept-agents"]);
});

test("content that comes as a list of parts loses no text", () => {
  const part = (words) => ({ type: "text", text: words });
  const thought = (words) => ({ type: "thinking", thinking: [part(words)] });
  const reply = new ChatReply(() => {});
  for (const content of [[thought("Hm")], [thought("m"), part("One")], [part(" two")], " three"]) {
    reply.add(JSON.stringify({ choices: [{ delta: { content } }] }));
  }
  expect(reply.end(true).parts).toMatchObject([{ type: "reasoning", text: "Hmm" }, { text: "One two three" }]);
});

test("an interim 1xx answer is passed over, from a model and from a tool", async () => {
  const hint = (response) => {
    response.writeContinue();
    response.writeProcessing();
    response.writeContinue();
    response.writeEarlyHints({ link: "</a.css>; rel=preload" });
  };
  const shop = await listen((_request, response) => {
    hint(response);
    sendJson(response, "Found");
  });
  const rig = await setUp({
    project: { network: { allow_private: [shop.host] } },
    agents: ({ tool }) => ({ a: { tools: [tool("look", { ...READ_ONLY, action: { url: shop.url } })] } }),
    replies: {
      a: ({ results: [found] }, { response }) => {
        hint(response);
        return found ?? call("look");
      },
    },
  });
  const { result, events } = await rig.run();
  expect([result.output, ofType(events, "model.failed"), shop.requests.length]).toEqual(['"Found"', [], 1]);
});
