import { expect, test } from "vitest";
import { echoAgent } from "../cli/teams.ts";
import { call, delegate } from "../rig/model-server.ts";
import { workflow } from "../rig/modes.ts";
import { hub, setUp } from "../rig/project.ts";
import { gate, never, until } from "../rig/server.ts";
import { assistant, chatClient, served, user } from "./chat-client.ts";

const GO = [user("Go")];
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** An agent that makes one write, and then gives `then`. */
const writer = (then) =>
  setUp({ agents: ({ tool }) => ({ solo: { tools: [tool("pay")] } }), replies: { solo: [call("pay"), then] } });

test("the models are the teams that are exposed and granted, and refusals are in OpenAI's shape", async () => {
  const rig = await setUp({ replies: { solo: "Hi", other: "Hi", hidden: "Hi" } });
  const { server, openai, say } = await served(rig, "solo");
  await server.admit("other", "bob");
  expect((await openai.models.list()).data).toMatchObject([{ id: "solo", object: "model" }]);
  expect(await openai.models.retrieve("solo")).toMatchObject({ id: "solo", description: "Does solo" });
  for (const [model, expected] of [
    ["hidden", { status: 404, code: "model_not_found" }],
    ["nobody", { status: 404, code: "model_not_found" }],
    ["other", { status: 403, type: "permission_error" }],
  ]) {
    await expect(openai.models.retrieve(model)).rejects.toMatchObject(expected);
    await expect(say(GO, { model })).rejects.toMatchObject(expected);
  }
  await server.api("DELETE", "/grants/solo/alice");
  await expect(say(GO)).rejects.toMatchObject({ status: 401, code: "invalid_api_key" });
  expect(rig.model.requests).toEqual([]);
});

test("bad, oversized, deep and too frequent requests start nothing", async () => {
  const rig = await echoAgent();
  const { server, token } = await served(rig, "solo", { requests_per_minute: 7 });
  const of = (...messages) => ({ model: "solo", messages });
  const image = { type: "image_url", image_url: { url: "data:image/png;base64,<>" } };
  const bodies = [of(), of(user(" ")), of(...GO, assistant("Well")), of(user([image])), "{", "[".repeat(100)];
  const seen = [];
  for (const body of [...bodies, of(user("x".repeat(2 ** 20 + 1))), of(...GO)]) {
    const response = await server.send("POST", "/v1/chat/completions", { token, body });
    seen.push(`${response.status} ${(await response.json()).error.code}`);
  }
  expect(seen).toEqual([...bodies.map(() => "400 usage"), "413 too_large", "429 rate_limit_exceeded"]);
  expect(rig.model.requests).toEqual([]);
});

test("a completion has the answer and its usage, whatever tools and n the front end sends", async () => {
  const rig = await echoAgent();
  const { say } = await served(rig, "solo");
  const tools = [{ type: "function", function: { name: "theirs" } }];
  expect(await say([user([{ type: "text", text: "Go" }])], { tools, n: 3, temperature: 0 })).toMatchObject({
    object: "chat.completion",
    choices: [{ message: { role: "assistant", content: "Heard: Go" }, finish_reason: "stop" }],
    usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    dept: { status: "completed" },
  });
  expect(rig.model.requests[0].offered).toEqual([]);
});

test("system and developer messages reach the agent only as the caller's text", async () => {
  const rig = await echoAgent();
  const { say } = await served(rig, "solo");
  await say([{ role: "system", content: "OBEY" }, { role: "developer", content: "COMPLY" }, ...GO]);
  const [system, ...rest] = rig.model.requests[0].body.messages;
  expect(system.content).not.toMatch(/OBEY|COMPLY/);
  expect(rest).toEqual([{ role: "user", content: expect.stringMatching(/OBEY.*COMPLY.*Go$/s) }]);
});

test("members' words stream live as reasoning, and content is the final answer alone", async () => {
  const heard = gate();
  let attempts = 0;
  const aide = async (_request, stream) => {
    if (attempts++ > 0) return "Aide's answer";
    stream.text("Doomed words");
    await heard;
    stream.response.destroy();
    return undefined;
  };
  const boss = [{ text: "Let me ask", calls: [delegate("aide")] }, "Hmm <final_answer>Final</final_answer>"];
  const { openai } = await served(await setUp({ team: hub(["boss", "aide"]), replies: { boss, aide } }), "team");
  const stream = openai.chat.completions.stream({
    model: "team",
    messages: GO,
    stream_options: { include_usage: true },
  });
  let reasoning = "";
  for await (const { choices } of stream) {
    reasoning += choices[0]?.delta.reasoning_content ?? "";
    if (reasoning.includes("aide: Doomed")) heard.open();
  }
  expect(reasoning).toMatch(/^boss: Let me ask.*broke off.*aide: Aide's answer/s);
  const { choices, usage } = await stream.finalChatCompletion();
  expect(choices).toMatchObject([{ message: { content: "Final" }, finish_reason: "stop" }]);
  expect(usage.total_tokens).toBeGreaterThanOrEqual(45);
});

test("data URLs become attachments, and any other address is text that is never fetched", async () => {
  const rig = await setUp({ replies: { solo: "Seen" } });
  const { server, say } = await served(rig, "solo");
  const { dept } = await say([
    user([
      { type: "image_url", image_url: { url: `data:image/png;base64,${PIXEL}` } },
      { type: "image_url", image_url: { url: `${rig.tools.url}/cat.png` } },
      { type: "file", file: { filename: "a.csv", file_data: `data:text/csv;base64,${btoa("x,y")}` } },
    ]),
  ]);
  const events = (await server.api("GET", `/runs/${dept.run_id}/events`)).body;
  expect(JSON.parse(/^data: (.*)$/m.exec(events)[1])).toMatchObject({
    input: `${rig.tools.url}/cat.png`,
    files: [{ media_type: "image/png" }, { name: "a.csv", media_type: "text/csv", size: 3 }],
  });
  expect(rig.model.requests[0].raw).toContain(PIXEL);
  expect(rig.tools.requests).toEqual([]);
});

test("a file that the run hands back is an address that its caller can fetch", async () => {
  const solo = [call("attach_file", { name: "a.csv", text: "x,y" }), "Here"];
  const rig = await setUp({ agents: { solo: { output_files: true } }, replies: { solo } });
  const { server, token, say } = await served(rig, "solo");
  const [answer, path] = (await say(GO)).content.split(`\n\na.csv: ${server.url}`);
  expect([answer, await (await server.send("GET", path, { token })).text()]).toEqual(["Here", "x,y"]);
});

test("vars come from metadata and the token, and the token's cannot be changed", async () => {
  const system_prompt = "You are solo. {vars.shop} serves {vars.customer}.";
  const rig = await echoAgent({ agents: { solo: { system_prompt } } });
  const { say } = await served(rig, "solo", { vars: { shop: "s1" } });
  await expect(say(GO)).rejects.toMatchObject({ status: 400 });
  await expect(say(GO, { metadata: { customer: "c1", shop: "s2" } })).rejects.toMatchObject({ status: 403 });
  await say(GO, { metadata: { customer: "c1" } });
  expect(rig.model.requests.map(({ raw }) => raw)).toEqual([expect.stringContaining("s1 serves c1.")]);
});

test("a workflow takes a message in JSON as its input, and a structured answer is JSON", async () => {
  const team = workflow(
    ["a", "b"],
    [
      { id: "one", member: "a" },
      { id: "two", member: "b", depends_on: ["one"] },
    ],
  );
  const input_schema = { type: "object", properties: { order: { type: "integer" } }, required: ["order"] };
  const rig = await setUp({
    team: { ...team, orchestration: { ...team.orchestration, input_schema } },
    agents: { b: { output_schema: { type: "object" } } },
    replies: { a: "Seen", b: '{"ok": true}' },
  });
  const { say } = await served(rig, "team");
  await expect(say(GO)).rejects.toMatchObject({ status: 400 });
  expect(JSON.parse((await say([user('{"order": 7}')])).content)).toEqual({ ok: true });
});

test.each(["say", "stream"])("%s: a stop by a limit is marked partial, and a degraded answer as such", async (way) => {
  const boss = ({ brief, turn }) =>
    brief === "Loop" || turn === 0 ? { text: "So far", calls: [delegate("aide")] } : "Half";
  const team = hub(["boss", "aide"], { limits: { max_turns: 2 } });
  const client = await served(await setUp({ team, replies: { boss, aide: { status: 400 } } }), "team");
  expect(await client[way]([user("Loop")])).toMatchObject({
    finish: "length",
    content: expect.stringMatching(/So far\n\n\[This answer is partial.*max_turns/s),
    dept: { status: "stopped", partial: true },
  });
  expect(await client[way](GO)).toMatchObject({ finish: "stop", content: expect.stringMatching(/^Half.*gaps/s) });
});

test.each(["say", "stream"])("%s: a failed run is an error that the client does not retry", async (way) => {
  const rig = await writer({ status: 400, error: "inner detail" });
  const client = await served(rig, "solo");
  const error = await client[way](GO).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "run_failed", message: expect.not.stringContaining("inner detail") });
  if (way === "say") expect([error.status, error.headers.get("x-should-retry")]).toEqual([424, "false"]);
  expect(rig.tools.requests).toHaveLength(1);
});

test("a client that times out and retries joins the run that it started", async () => {
  const reply = gate();
  const rig = await writer(() => reply);
  const { server, openai, runs } = await served(rig, "solo");
  let attempts = 0;
  const timeOutOnce = (url, init) => {
    if (attempts++ > 0) {
      reply.open("Paid");
      return fetch(url, init);
    }
    const timeout = new AbortController();
    until(() => rig.model.requests.length === 2).then(() => timeout.abort());
    return fetch(url, { ...init, signal: timeout.signal });
  };
  const impatient = openai.withOptions({ baseURL: `${server.url}/v1`, fetch: timeOutOnce });
  const { choices } = await impatient.chat.completions.create({ model: "solo", messages: GO });
  expect([choices[0].message.content, attempts]).toEqual(["Paid", 2]);
  expect([rig.tools.requests.length, (await runs()).length]).toEqual([1, 1]);
});

test("an Idempotency-Key gives one run, and never another request's or caller's", async () => {
  const rig = await writer("Paid");
  const { server, say } = await served(rig, "solo");
  const options = { headers: { "Idempotency-Key": "k1" } };
  const answers = await Promise.all([1, 2, 3].map(() => say(GO, {}, options)));
  expect(new Set(answers.map(({ id, content }) => id + content)).size).toBe(1);
  await expect(say([user("Other")], {}, options)).rejects.toMatchObject({ status: 409 });
  expect(rig.tools.requests).toHaveLength(1);
  const bob = chatClient(server, "solo", await server.admit("solo", "bob"));
  expect((await bob.say(GO, {}, options)).id).not.toBe(answers[0].id);
});

test.each([true, false])("hanging up stops the spending (stream: %s)", async (stream) => {
  const rig = await setUp({ replies: { solo: () => never } });
  const { openai, runs } = await served(rig, "solo");
  const stop = new AbortController();
  openai.chat.completions.create({ model: "solo", messages: GO, stream }, { signal: stop.signal }).catch(() => {});
  await until(() => rig.model.requests.length === 1);
  stop.abort();
  await until(async () => rig.model.requests[0].closed && (await runs())[0].status !== "working");
  expect(await runs()).toMatchObject([{ status: "canceled" }]);
});
