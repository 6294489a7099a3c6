import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readPastedKey } from "../../src/authoring/keys/pasted.ts";
import { isVariableName } from "../../src/base/key-shapes.ts";
import { call } from "../rig/model-server.ts";
import { setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { GATED } from "../rig/tool-server.ts";
import { deliver, GITHUB, HOOK_SECRET } from "../rig/webhooks.ts";

const [MODEL_KEY, SHOP_KEY] = ["dummy-model-key-1", "dummy-shop-key-1"];
const KEYED = { providers: { lab: { api_key_env: "LAB_API_KEY" } } };

const shopAgent =
  (slot = {}, tool = {}) =>
  (tools) => ({
    a: {
      tools: [tools.tool("buy", { action: { auth_ref: "shop" }, ...tool })],
      credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [tools.host], ...slot }],
    },
  });

async function serveKeys(rig, options?) {
  const server = await startServer(rig, options);
  const address = (name) => `/keys/${encodeURIComponent(name)}`;
  return {
    ...server,
    store: (name, value) => server.api("PUT", address(name), { body: { value } }),
    remove: (name) => server.api("DELETE", address(name)),
    find: async (name) => (await server.api("GET", "/keys")).body.keys.find((key) => key.name === name),
    run: () => server.api("POST", "/runs?wait=true", { body: { name: "a", input: "Go" } }),
  };
}

test("UI9: a stored key is used at once by every server and command, is masked, and is in no answer, log or table", async () => {
  const rig = await setUp({
    replies: { a: [call("buy"), `Paid with ${SHOP_KEY} and ${MODEL_KEY}`] },
    agents: shopAgent(),
    project: KEYED,
    files: { "triggers/hook.yaml": { run: "a", webhook: GITHUB } },
  });
  const [one, other] = [await serveKeys(rig), await serveKeys(rig)];
  const used_by = [{ kind: "agent", name: "a" }];
  expect(await one.find("LAB_API_KEY")).toMatchObject({
    kind: "model",
    used_by,
    source: null,
    hosts: [rig.model.host],
  });
  expect(await one.find("HOOK_SECRET")).toMatchObject({ used_by: [{ kind: "trigger", name: "hook" }], source: null });
  expect((await other.run()).body.detail).toMatch(/SHOP_TOKEN, LAB_API_KEY are not set/);

  const answers = [
    await one.store("LAB_API_KEY", ` "${MODEL_KEY}"\n`),
    await one.store("SHOP_TOKEN", `Bearer ${SHOP_KEY}`),
    await one.store("HOOK_SECRET", `HOOK_SECRET=${HOOK_SECRET}`),
  ];
  for (const { body } of answers) expect(body).toMatchObject({ source: "store", stored: "in_use" });
  expect((await other.run()).body.output).toBe("Paid with [secret] and [secret]");
  expect(rig.model.requests[0].headers.authorization).toBe(`Bearer ${MODEL_KEY}`);
  expect(rig.tools.requests[0].headers.authorization).toBe(`Bearer ${SHOP_KEY}`);
  expect((await rig.cli("run", "a", "Go")).code).toBe(0);
  expect((await deliver(other, "hook", {})).status).toBe(202);

  const seen = JSON.stringify([answers, await one.api("GET", "/keys"), one.logs, other.logs]) + (await contentsOf(rig));
  expect([MODEL_KEY, SHOP_KEY, HOOK_SECRET].filter((key) => seen.includes(key))).toEqual([]);
  expect((await one.remove("LAB_API_KEY")).body.key).toMatchObject({ source: null, stored: null });
  expect((await other.run()).body.detail).toMatch(/LAB_API_KEY is not set/);
});

test("UI9: an approved run that waits for a key goes on when it is stored", async () => {
  const rig = await setUp({ replies: { a: [call("buy"), "Done"] }, agents: shopAgent({ env: undefined }, GATED) });
  const server = await serveKeys(rig);
  await server.store("a/shop", "dummy-first-key");
  const { run_id, pending } = (await server.run()).body;
  await server.remove("a/shop");
  await server.api("POST", `/pendings/${pending[0].id}/approve`, { body: {} });
  expect([(await server.api("GET", `/runs/${run_id}`)).body.status, rig.tools.requests]).toEqual(["working", []]);
  await server.store("a/shop", SHOP_KEY);
  await until(async () => (await server.api("GET", `/runs/${run_id}`)).body.status === "completed");
  expect(rig.tools.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${SHOP_KEY}`]);
});

test("the environment and .env come before a stored key, which serves only the hosts that it was stored for", async () => {
  const rig = await setUp({ replies: { a: [call("buy"), "Done"] }, agents: shopAgent(), project: KEYED });
  const server = await serveKeys(rig, { env: { LAB_API_KEY: "dummy-from-environment" } });
  expect((await server.store("LAB_API_KEY", MODEL_KEY)).body).toMatchObject({
    source: "environment",
    stored: "overridden",
  });
  await server.store("SHOP_TOKEN", SHOP_KEY);
  writeFiles(rig.dir, { ".env": "SHOP_TOKEN=dummy-from-file" });
  expect(await server.find("SHOP_TOKEN")).toMatchObject({ source: "dotenv", stored: "overridden" });
  await server.run();
  const sent = [rig.model, rig.tools].map(({ requests }) => requests[0].headers.authorization);
  expect(sent).toEqual(["Bearer dummy-from-environment", "Bearer dummy-from-file"]);

  writeFiles(rig.dir, { ".env": "" });
  rig.redefine({ agents: shopAgent({ allowed_hosts: [rig.tools.host, rig.model.host] }) });
  expect(await server.find("SHOP_TOKEN")).toMatchObject({ source: null, stored: "not_used" });
  expect((await server.run()).body.detail).toMatch(/SHOP_TOKEN is not set/);
  rig.redefine({ agents: shopAgent({ auth_scheme: "basic" }) });
  expect((await server.store("SHOP_TOKEN", SHOP_KEY)).body.detail).toContain("user:password");
  rig.redefine({ agents: {} });
  expect(await server.find("SHOP_TOKEN")).toMatchObject({ kind: "unused" });
  expect((await server.remove("SHOP_TOKEN")).body).toEqual({ key: null });
});

test("an admin can store no address, no setting and nothing that vouches for a named person", async () => {
  const dead = "http://127.0.0.1:9";
  const from = (...names) => Object.fromEntries(names.map((name) => [name, { from: name }]));
  const nearKeys = ["RESTIC_PASSWORD_COMMAND", "AUTH_SERVER", "GOOGLE_APPLICATION_CREDENTIALS"];
  const project = {
    providers: { azure: {}, ollama: { base_url: `${dead}/v1` } },
    mcp_servers: {
      tool: { command: "true", env: from("NODE_OPTIONS", "TOOL_URL", "HTTPS_PROXY", "DEPT_ADMIN_TOKEN", "TOOL_TOKEN") },
      other: { command: "true", env: from(...nearKeys) },
    },
    channels: {
      chat: { type: "slack", bot_token_env: "BOT_TOKEN", signing_secret_env: "SIGNING_SECRET", api_url: dead },
      mail: { type: "email", url_env: "MAIL_URL", from: "dept@example.com" },
    },
    network: { allow_private: ["127.0.0.1"] },
  };
  const agents = {
    a: { credential_slots: [{ ref: "trick", env: "AZURE_OPENAI_ENDPOINT", allowed_hosts: ["127.0.0.1"] }] },
    b: {
      mcp_servers: ["tool", "other"],
      credential_slots: [{ ref: "proxy", env: "NO_PROXY", allowed_hosts: ["127.0.0.1"] }],
    },
  };
  const rig = await setUp({ agents, project });
  const server = await serveKeys(rig);
  const statusOf = async (name) => `${name} ${(await server.store(name, "dummy-value-1")).status}`;
  const expected = {
    200: ["TOOL_TOKEN", "SIGNING_SECRET", "NO_PROXY"],
    403: ["NODE_OPTIONS", "TOOL_URL", "HTTPS_PROXY", "DEPT_ADMIN_TOKEN", "MAIL_URL", "AZURE_OPENAI_ENDPOINT"],
    404: ["OLLAMA_HOST", "DEPT_SECRET_KEY", "PATH"],
  };
  for (const [status, names] of Object.entries(expected))
    for (const name of names) expect(await statusOf(name)).toBe(`${name} ${status}`);
  for (const name of nearKeys) expect(await statusOf(name)).toBe(`${name} 403`);

  rig.redefine({ project: { ...project, people: { maria: { slack: "U0MARIA" } } } });
  expect(await server.find("SIGNING_SECRET")).toMatchObject({ source: null, stored: "not_used" });
  expect(await statusOf("BOT_TOKEN")).toBe("BOT_TOKEN 403");
  const worker = await (await import("../../src/engine/open.ts")).openWorker({ dir: rig.dir, env: {} });
  const { TOOL_TOKEN, SIGNING_SECRET, NO_PROXY } = worker.project.catalog.env;
  await worker.close();
  expect([TOOL_TOKEN, SIGNING_SECRET, NO_PROXY]).toEqual(["dummy-value-1", undefined, undefined]);
});

test("a trigger that an admin writes cannot turn a stored value into a provider's setting", async () => {
  const rig = await setUp({
    replies: { a: "Heard dummy-value-1" },
    project: { providers: { vertex: { project: "shop" } } },
  });
  const server = await serveKeys(rig);
  for (const secret_env of ["GOOGLE_CLOUD_LOCATION", "AZURE_AUTHORITY_HOST"]) {
    const definition = { run: "a", webhook: { ...GITHUB, secret_env } };
    const saved = await server.api("PUT", `/triggers/${secret_env.toLowerCase()}/definition`, {
      body: { definition, version: null },
    });
    expect([saved.status, (await server.store(secret_env, "dummy-value-1")).status]).toEqual([200, 200]);
  }
  expect((await server.find("GOOGLE_VERTEX_API_KEY")).hosts).toEqual(["aiplatform.googleapis.com"]);
  const worker = await (await import("../../src/engine/open.ts")).openWorker({ dir: rig.dir, env: {} });
  const { AZURE_AUTHORITY_HOST } = worker.project.catalog.env;
  await worker.close();
  expect(AZURE_AUTHORITY_HOST).toBeUndefined();
  const { webhook } = (await server.api("GET", "/triggers")).body.triggers[0];
  expect([webhook.ready, webhook.secrets[0].set]).toEqual([true, true]);
  expect((await server.run()).body.output).toBe("Heard [secret]");
});

test("UI9: a key is found in what people paste, or refused without being quoted", () => {
  const form = { name: "SHOP_TOKEN", others: ["OPENAI_API_KEY"] };
  const pastes = [
    " K\n",
    "\ufeff“K”",
    "'K';",
    "SHOP_TOKEN=K",
    'export SHOP_TOKEN="K"\r\n',
    "SHOP_TOKEN: K",
    '"SHOP_TOKEN": "K",',
  ];
  for (const key of ["dummy-key-1", "ZHVtbXk==", "dummy=key"]) {
    for (const paste of [...pastes, "Bearer K", "Authorization: Bearer K", "STORE_API_KEY = K", '"SHOP_TOKEN=K"'])
      expect(readPastedKey(paste.replace(/K(?![A-Z])/, key), form), paste).toBe(key);
  }
  expect(readPastedKey("Token dummy", { ...form, keepsScheme: true })).toBe("Token dummy");
  expect(readPastedKey("me:pass wörd", { ...form, isFreeText: true })).toBe("me:pass wörd");
  const refusals = {
    " \n": /empty/,
    Bearer: /empty/,
    "SHOP_TOKEN=": /key's name/,
    "dummy-...wxyz": /shortened/,
    "dummy\nkey": /line break/,
    "dummy–key": /character/,
    "OPENAI_API_KEY=dummy": /line for OPENAI_API_KEY/,
  };
  for (const [paste, message] of Object.entries(refusals)) {
    expect(() => readPastedKey(paste, form), paste).toThrow(message);
    expect(() => readPastedKey(paste, form)).not.toThrow("dummy");
  }
});

test("UI9: a key in the place of a variable's name is refused, and neither quoted nor saved", async () => {
  const body = "Dummy0Dummy1Dummy2x7Kq9Zt4Lm";
  for (const key of [
    `ghp_${body}`,
    `sk_test_${body}`,
    `AIza${body}`,
    "AKIADUMMYDUMMYDUMMYX",
    "a1b2c3d4e5f60718293a4b5c6d7e8f90",
  ])
    expect(isVariableName(key), key).toBe(false);
  for (const name of [
    "SHOP_TOKEN",
    "myCompanyStripeApiKeyV2",
    "SK_LIVE_PAYMENTS_SECRET_KEY",
    "K8S_S3_KEY2",
    "hf_token_for_the_support_team",
  ])
    expect(isVariableName(name), name).toBe(true);

  const key = `ghp_${body}`;
  const rig = await setUp({ replies: { a: [] } });
  const definition = { system_prompt: "Hi", credential_slots: [{ ref: "shop", env: key }] };
  const server = await startServer(rig);
  const { version } = (await server.api("GET", "/agents/a")).body;
  const saved = await server.api("PUT", "/agents/a", { body: { definition, version } });
  expect(saved.body.detail).toContain("looks like a key");
  expect(JSON.stringify(saved.body) + readFileSync(join(rig.dir, "agents/a.yaml"))).not.toContain(body);

  const env = { [key]: "x", A: { from: key }, B: `\${${key}}` };
  rig.redefine({ agents: { a: definition }, project: { mcp_servers: { tool: { command: "true", env } } } });
  const { code, stdout, stderr } = await rig.cli("check", "--json");
  expect([code, (stdout + stderr).includes(body)]).toEqual([2, false]);
  expect(stdout.match(/looks like a key/g)).toHaveLength(4);
});

test("the models' check states its cost, spends no more than was agreed to, and finds a refused key", async () => {
  const answer = ({ headers, turn }) =>
    headers.authorization !== `Bearer ${MODEL_KEY}`
      ? { status: 401 }
      : turn
        ? "Saved"
        : call("save_word", { word: "teapot" });
  const rig = await setUp({ replies: { "dept-doctor": answer }, project: KEYED });
  const server = await serveKeys(rig);
  const list = async () => (await server.api("GET", "/models")).body;
  const check = (max_cost_usd) => server.api("POST", "/models/check", { body: { max_cost_usd } });
  expect((await list()).models).toMatchObject([{ max_cost_usd: null, checks: { key: { verdict: "missing" } } }]);

  await server.store("LAB_API_KEY", "dummy-wrong-key");
  const { max_cost_usd } = await list();
  expect(max_cost_usd).toBe((1500 * 1 + 1024 * 2) / 1e6);
  expect([(await check(0)).status, rig.model.requests.length]).toEqual([409, 0]);
  expect((await check(max_cost_usd)).body.models[0].checks.key.verdict).toBe("refused");
  await server.store("LAB_API_KEY", MODEL_KEY);
  expect((await check(max_cost_usd)).body).toMatchObject({
    ok: true,
    models: [{ checks: { tool_calls: { verdict: "called" } } }],
  });
});
