import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { chooseModel } from "../../examples/support/choose-model.mjs";
import { startShop } from "../../examples/support/shop.mjs";
import { attach, KEY, terminalEnv } from "../cli/terminal.ts";
import { BARE_ENV } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { clientOf } from "../rig/serve.ts";
import { listen, sendJson, until } from "../rig/server.ts";

/** `models` gives each one's capabilities. A chat request is answered with one word. */
function startOllama(models = {}) {
  return listen(({ path, raw }, response) => {
    if (path === "/api/tags") return sendJson(response, { models: Object.keys(models).map((name) => ({ name })) });
    if (path === "/api/show") return sendJson(response, { capabilities: models[JSON.parse(raw).model] });
    const chunk = { choices: [{ index: 0, delta: { content: "Hello" }, finish_reason: "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
}

async function example(models) {
  const dir = makeFolder();
  const ollama = await startOllama(models);
  const start = (args, env = { ...BARE_ENV }) => {
    const own = { DEPT_CLI: inject("cli"), DEPT_EXAMPLE_DIR: join(dir, "work"), OLLAMA_HOST: ollama.host };
    const options = { cwd: dir, env: { ...env, ...own } };
    return attach(spawn(process.execPath, [resolve("examples/support/start.mjs"), ...args], options), 30);
  };
  const run = async (...args) => {
    const { done, seen } = start(args);
    return { code: await done, ...seen };
  };
  return { start, run, ollama };
}

const REQUEST = "The teapot in order 1042 arrived broken.";
const LEDGER = "ledger of refunds:\n  r_1: $40 for order 1042\n";
const EMPTY_LEDGER = "ledger of refunds:\n  empty\n";

test("with no terminal it says what waits, the approval works afterwards, and a second start begins afresh", async () => {
  const { run } = await example();
  const first = await run();
  expect(first.code).toBe(0);
  expect(first.stdout).toMatch(/SCRIPTED[\s\S]*billing wants to call refund[\s\S]*npm start -- --approve/);
  expect(first.stdout).toContain(EMPTY_LEDGER);
  expect(first.raw).toMatch(/track_order gave: .*with the courier/);

  const approved = await run("--approve");
  expect(approved).toMatchObject({ code: 0, stdout: expect.stringContaining("We have refunded $40") });
  expect(approved.stdout).toContain(LEDGER);
  expect(await run("--approve")).toMatchObject({ code: 0, stdout: expect.stringContaining("Nothing is waiting") });

  expect((await run()).stdout).toContain(EMPTY_LEDGER);
  const denied = await run("--deny");
  expect(denied).toMatchObject({ code: 0, stdout: expect.stringContaining("has not been made") });
  expect(denied.stdout).toContain(EMPTY_LEDGER);
});

test("the approval still works when the shop's port has been taken meanwhile", async () => {
  const { run } = await example();
  const [, port] = /127\.0\.0\.1:(\d+)/.exec((await run()).stdout);
  const strays = [];
  const other = createServer((request, response) => response.end(String(strays.push(request.url))));
  await once(other.listen(Number(port), "127.0.0.1"), "listening");
  onTestFinished(() => other.close().closeAllConnections());

  expect(await run("--approve")).toMatchObject({ code: 0, stdout: expect.stringContaining(LEDGER) });
  expect(strays).toEqual([]);
});

test("in a terminal the refund is approved in place, and the ledger follows", async () => {
  const terminal = (await example()).start([], terminalEnv());
  await terminal.answer("Make this call?", KEY.down, KEY.enter);
  expect(await terminal.done).toBe(0);
  expect(terminal.screen()).toContain("/customers/c_17/orders/1042/refunds");
  expect(terminal.seen.stdout).toContain(LEDGER);
});

test("UI13: the web UI's team works with no key, keeps what is saved, and never plays its script a second time", async () => {
  const { run, start } = await example();
  expect((await run()).stdout).toContain("npm start -- --web");
  const serve = async () => {
    const started = start(["--web", "--port", "0"]);
    const [, link] = await until(() => /Open the page: (\S+)\n/.exec(started.seen.stdout));
    expect((await fetch(link, { redirect: "manual" })).headers.get("set-cookie")).toContain("HttpOnly");
    const { origin, searchParams } = new URL(link);
    const stop = () => started.child.kill() && started.done;
    onTestFinished(stop);
    return { ...clientOf(origin, searchParams.get("token")), stop };
  };
  const first = await serve();
  const body = { name: "support", input: REQUEST, context: "chat", vars: { customer_id: "c_17" } };
  const [{ id }] = (await first.api("POST", "/runs?wait=true", { body })).body.pending;
  const { definition, version } = (await first.api("GET", "/departments/support")).body;
  await first.api("PUT", "/departments/support", { body: { definition: { ...definition, name: "Help" }, version } });
  expect(await first.stop()).toBe(0);

  const second = await serve();
  expect((await second.api("POST", `/pendings/${id}/approve?wait=true`)).body.output).toContain("refunded $40");
  expect((await second.api("GET", "/departments/support")).body.definition.name).toBe("Help");

  const ask = async (input, context) =>
    (await second.api("POST", "/runs?wait=true", { body: { ...body, input, context } })).body;
  const declined = { status: "completed", actions: [], output: expect.stringMatching(/scripted demo.*real model/) };
  expect(await ask("Thanks! When will I have the refund?", "chat")).toMatchObject(declined);
  expect(await ask(REQUEST, "chat")).toMatchObject(declined);
  expect(await ask("Refund order 77", "other")).toMatchObject(declined);
  const again = { status: "completed", pending: [], output: expect.stringContaining("already has a refund") };
  expect(await ask(REQUEST, "other")).toMatchObject(again);
});

test("it uses the first model in Ollama that can call tools", async () => {
  const { run, ollama } = await example({ embedder: ["embedding"], "small:3b": ["completion", "tools"] });
  const { code, raw } = await run("Hi", "there");

  expect(code).toBe(0);
  expect(raw).toContain("real model: small:3b");
  expect(raw).not.toMatch(/scripted/i);
  const { model, messages } = ollama.requests.at(-1).body;
  expect([model, messages.at(-1).content]).toEqual(["small:3b", "Hi there"]);
});

test("a provider's key comes before Ollama, and a server that is not Ollama means scripted replies", async () => {
  const other = await listen((_request, response) => void response.end("Hello"));
  const withKey = await chooseModel({ OPENAI_API_KEY: "dummy", OLLAMA_HOST: other.url });
  expect(withKey).toEqual({ label: expect.stringContaining("OPENAI_API_KEY") });
  expect(other.requests).toEqual([]);
  expect(await chooseModel({ OPENAI_API_KEY: "", OLLAMA_HOST: other.url })).toMatchObject({ model: "scripted/demo" });
});

test("a flag that it does not know exits 2 with the usage", async () => {
  expect(await (await example()).run("--aprove")).toMatchObject({
    code: 2,
    raw: expect.stringContaining("Use: npm start"),
  });
});

test("the shop wants its token, keeps customers apart, and refunds no more than was paid", async () => {
  const shop = await startShop({ token: "dummy", ledgerFile: join(makeFolder(), "ledger.json") });
  onTestFinished(shop.stop);
  const refund = async (order, amount, token = "dummy") => {
    const options = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify({ amount }) };
    return (await fetch(`http://127.0.0.1:${shop.port}/customers/c_17/orders/${order}/refunds`, options)).status;
  };
  const statuses = [
    await refund(1042, 1, "other"),
    await refund(2001, 1),
    await refund(1042, 40),
    await refund(1042, 40),
  ];
  expect(statuses).toEqual([401, 404, 201, 422]);
});
