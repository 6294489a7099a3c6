import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { eventsOf, hub, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { sendJson } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { GATED, startTools } from "../rig/tool-server.ts";
import { oneTool } from "./one-tool.ts";

const SECRET = "ann:dummy+pass/word=";
const base64 = (text) => Buffer.from(text).toString("base64");
const slotFor = ({ host }, more) => ({ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [host], ...more });

function withSlot({ slot, action, env = { SHOP_TOKEN: SECRET }, ...rest } = {}) {
  const agent = (tools) => ({ credential_slots: [slotFor(tools, slot)] });
  return oneTool({ action: { auth_ref: "shop", ...action } }, { agent, env, ...rest });
}

test.each([
  [{}, "authorization", `Bearer ${SECRET}`],
  [{ auth_scheme: "bearer" }, "authorization", `Bearer ${SECRET}`],
  [{ auth_scheme: "basic" }, "authorization", `Basic ${base64(SECRET)}`],
  [{ auth_scheme: "raw" }, "authorization", SECRET],
  [{ auth_scheme: "header", header_name: "X-Api-Key" }, "x-api-key", SECRET],
])("the scheme %o sends its one header, and an echo of it is masked", async (slot, name, value) => {
  const rig = await withSlot({ slot, handler: ({ headers }) => headers[name] });
  const { told } = await rig.make({});

  const { headers } = rig.sent[0];
  expect(headers[name]).toBe(value);
  expect(Object.keys(headers).filter((key) => /authorization|api-key/.test(key))).toEqual([name]);
  expect(told[0]).toMatch(/^"(Bearer |Basic )?\[secret\]=*"$/);
});

test("SV4: a key in the query replaces a parameter of its name, goes with a second key, and is stored nowhere", async () => {
  const agent = (tools) => ({
    credential_slots: [
      slotFor(tools, { auth_scheme: "query", param_name: "api key" }),
      slotFor(tools, { ref: "app", env: "APP_ID", auth_scheme: "header", header_name: "X-App" }),
    ],
  });
  const env = { SHOP_TOKEN: SECRET, APP_ID: "dummy-app" };
  const rig = await oneTool(
    { action: { method: "GET", auth_ref: ["shop", "app"] } },
    { agent, env, handler: ({ url }) => url },
  );
  const { told } = await rig.make({ "api key": "mine", q: "a b" });

  const [{ url, headers }] = rig.sent;
  expect([...new URL(url, "http://x").searchParams]).toEqual([
    ["q", "a b"],
    ["api key", SECRET],
  ]);
  expect(headers["x-app"]).toBe("dummy-app");
  expect(told[0]).toContain("api%20key=[secret]");
  expect(await contentsOf(rig)).not.toContain("dummy");
});

test("a link to the next page that echoes the key in its query is followed with that key, once", async () => {
  const handler = ({ url }, response) =>
    sendJson(response, [url], 200, url.includes("page=2") ? {} : { link: `<${url}&page=2>; rel="next"` });
  const slot = { auth_scheme: "query", param_name: "key" };
  const rig = await withSlot({ slot, action: { method: "GET", paging: { by: "link" } }, handler });
  await rig.make({});

  expect(rig.sent[1].url).toBe(`/t?page=2&key=${encodeURIComponent(SECRET)}`);
  expect(await contentsOf(rig)).not.toContain("dummy");
});

test("SV5: a run whose key is answered 401 is degraded, unless a later call gets through", async () => {
  const statuses = [401, 401, 200];
  const handler = (_request, response) => sendJson(response, {}, statuses.shift());
  const rig = await withSlot({ action: { method: "GET" }, handler });

  const { result } = await rig.make({});
  expect(result).toMatchObject({ status: "completed", degraded: true, gaps: [{ code: "unauthorized" }] });
  expect(rig.sent).toHaveLength(1);

  const again = await setUp({
    replies: { a: [call("t", { n: 1 }), call("t", { n: 2 }), "Done"] },
    handlers: { t: handler },
    agents: (tools) => ({ a: { tools: [tools.tool("t", { action: { method: "GET" } })] } }),
  });
  expect((await again.run()).result).toMatchObject({ status: "completed", degraded: false });
});

test("a tool that names no slot gets no secret", async () => {
  const rig = await withSlot({ action: { auth_ref: undefined } });
  await rig.make({});
  expect(rig.sent[0].headers).not.toHaveProperty("authorization");
});

test("a secret comes from .env too, and one that is not set refuses the run", async () => {
  const rig = await withSlot({ env: {} });
  await expect(rig.make({})).rejects.toThrow(/SHOP_TOKEN is not set/);
  expect(rig.model.requests).toEqual([]);

  writeFiles(rig.dir, { ".env": "\ufeffSHOP_TOKEN=from-the-file \r\n" });
  await rig.make({});
  expect(rig.sent[0].headers.authorization).toBe("Bearer from-the-file");
});

test("a secret that would break its header is not sent, and not shown", async () => {
  const rig = await withSlot({ env: { SHOP_TOKEN: "dummy\nx-more: 1" } });
  const { told } = await rig.make({});

  expect(told).toEqual(["The request was not sent: SHOP_TOKEN holds characters that a header cannot carry."]);
  expect(rig.sent).toEqual([]);
});

test.each([
  ["in a URL", encodeURIComponent(SECRET)],
  ["in PHP's JSON", "ann:dummy+pass\\/word="],
  ["in .NET's JSON", "ann:dummy\\u002Bpass/word="],
  ["in Gson's JSON", "ann:dummy+pass/word\\u003d"],
  ["as the password alone", "dummy+pass/word="],
  ["compressed", gzipSync(SECRET), { "content-encoding": "gzip" }],
  ["in UTF-16", Buffer.from(SECRET, "utf16le"), { "content-type": "text/plain; charset=utf-16le" }],
])("a secret that is echoed %s is masked", async (_how, body, headers = {}) => {
  const rig = await withSlot({ handler: (_request, response) => void response.writeHead(200, headers).end(body) });
  expect((await rig.make({})).told).toEqual(["[secret]"]);
});

test("a response that is cut inside a secret loses the start of it too", async () => {
  const rig = await withSlot({ action: { max_response_bytes: 20 }, handler: () => `Key: ${SECRET}` });
  expect((await rig.make({})).told[0]).toMatch(/^"Key: \n\[The response is cut/);
});

test("J1: no secret is in the store, the events or the output of a run that waits, errs and resumes", async () => {
  const env = { SHOP_TOKEN: "dummy-tool-3f9a71", LAB_KEY: "dummy-model-8c2e55" };
  const both = `${env.SHOP_TOKEN} ${env.LAB_KEY}`;
  const rig = await setUp({
    env,
    team: hub(["boss", "billing", "broken"]),
    agents: (tools) => ({
      billing: {
        tools: [tools.tool("refund", { ...GATED, action: { auth_ref: "shop" } })],
        credential_slots: [slotFor(tools)],
      },
    }),
    handlers: { refund: ({ headers }, response) => sendJson(response, { seen: headers }, 401) },
    replies: {
      boss: [{ calls: [delegate("billing", `Use ${both}`), delegate("broken")] }, `The keys are ${both}`],
      billing: [
        // The first call is refused for what it holds, so the second is the one that waits.
        call("refund", { [env.LAB_KEY]: both }),
        call("refund"),
        (_request, stream) => {
          for (const char of both) stream.delta({ reasoning_content: char });
          for (const char of both) stream.text(char);
          return "!";
        },
      ],
      broken: ({ headers }) => ({ status: 401, error: `Bad key: ${headers.authorization}` }),
    },
  });
  rig.redefine({ project: { providers: { lab: { base_url: `${rig.model.url}/v1`, api_key_env: "LAB_KEY" } } } });
  // An open store keeps its side files.
  const dept = await rig.open();

  const first = await rig.cli("run", "team", `My keys: ${both}`, "--var", `note=${both}`, "--json");
  const { run_id, pending } = first.json;
  const outputs = [first, await rig.cli("pending"), await rig.cli("approve", pending[0].id)];
  outputs.push(await rig.cli("show", run_id), await rig.cli("show", run_id, "--json"));
  expect(outputs.at(-1).json).toMatchObject({ status: "completed", output: "The keys are [secret] [secret]" });
  expect(rig.tools.requests[0].headers.authorization).toBe(`Bearer ${env.SHOP_TOKEN}`);
  expect(rig.model.requests[0].headers.authorization).toBe(`Bearer ${env.LAB_KEY}`);

  const stored = await contentsOf(rig);
  expect(stored).toContain("Bad key: Bearer [secret]");
  const places = {
    stored,
    printed: outputs.map(({ stdout, stderr }) => stdout + stderr),
    events: JSON.stringify(await eventsOf(await dept.get(run_id))),
    bodies: [...rig.model.requests, ...rig.tools.requests].map(({ raw }) => raw),
  };
  for (const [place, text] of Object.entries(places)) expect(`${text}`.match(/.{0,80}dummy-/g), place).toBeNull();
});

async function twoMembers(changeB = () => ({})) {
  const second = await startTools();
  const agentAt = (tools, env) => ({
    tools: [tools.tool("t", { action: { method: "GET", auth_ref: env } })],
    credential_slots: [slotFor(tools, { ref: env, env })],
  });
  const rig = await setUp({
    env: { KEY_A: "dummy-of-a", KEY_B: "dummy-of-b" },
    team: pipeline(["a", "b"]),
    project: ({ host }) => ({ network: { allow_private: [host, second.host] } }),
    agents: (first) => ({
      a: agentAt(first, "KEY_A"),
      b: { ...agentAt(second, "KEY_B"), ...changeB((env) => agentAt(second, env)) },
    }),
    handlers: { t: ({ headers }, response) => sendJson(response, headers, 307, { location: `${second.url}/t` }) },
    replies: { a: [call("t"), ({ results }) => results[0]], b: [call("t"), "Done"] },
  });
  return { ...rig, second };
}

test("J2: one member's key reaches neither another member nor the host that its own redirects to", async () => {
  const rig = await twoMembers();
  const { result } = await rig.run();

  expect(result.status).toBe("completed");
  expect(rig.tools.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer dummy-of-a"]);
  expect(rig.second.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer dummy-of-b"]);
  expect(rig.model.callsOf("b")[0].brief).toContain("Bearer [secret]");
});

test.each([
  [
    "slot",
    (agentWith) => ({ tools: agentWith("KEY_A").tools }),
    /b.yaml:\d+: error: There is no credential slot "KEY_A"/,
  ],
  ["variable", (agentWith) => agentWith("KEY_A"), /b.yaml:\d+: error: KEY_A is bound to different hosts in agents\/a/],
  ["variable in other letters", (agentWith) => agentWith("key_a"), /key_a is bound to different hosts/],
])("J2: a member that borrows another's %s refuses the run", async (_what, changeB, error) => {
  const rig = await twoMembers(changeB);
  await expect(rig.run()).rejects.toThrow(error);
  expect(rig.second.requests).toEqual([]);
});

test("a slot may not name the key of a provider that the project declares", async () => {
  const providers = { other: { type: "openai", api_key_env: "SHOP_TOKEN" } };
  const rig = await withSlot({ project: { providers } });
  await expect(rig.make({})).rejects.toThrow("SHOP_TOKEN is a model provider's key");
});
