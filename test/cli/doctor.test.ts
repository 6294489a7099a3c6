import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { anthropic, FORMATS, keyOf, modelOf, setUpWith } from "../models/providers.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { hub, makeFolder, NO_PRICES, setUp } from "../rig/project.ts";
import { listen, listenAsModel, never, sendJson, until } from "../rig/server.ts";

const RIGHT_CALL = call("save_word", { word: "teapot" });
const WITH_TOOL = { tools: [{ name: "look", action: { type: "prompt-template", template: "Seen" } }] };
const KEY = "dummy-key-of-the-lab";
const PRICE = { input: 1, output: 2 };

/** The project's one agent, "a", has a tool. `reply` is what the model says to the doctor. */
async function setUpDoctor(reply, { agents = { a: WITH_TOOL }, ...more } = {}) {
  const replies = {};
  const rig = await setUp({ replies, agents, ...more });
  // It is added now, so that no agent of this name is written to the project.
  replies["dept-doctor"] = reply;
  return rig;
}

async function setUpWithKey(reply, env = { LAB_KEY: KEY }) {
  const replies = {};
  const rig = await setUp({ replies, agents: { a: WITH_TOOL }, env });
  rig.redefine({ project: { providers: { lab: { base_url: `${rig.model.url}/v1`, api_key_env: "LAB_KEY" } } } });
  replies["dept-doctor"] = reply;
  return rig;
}

async function examine(rig, ...args) {
  const result = await rig.cli("doctor", "--json", ...args);
  return { ...result, checks: result.json.models?.[0].checks };
}

const verdictsOf = (checks) =>
  Object.fromEntries(Object.entries(checks).map(([topic, { level, verdict }]) => [topic, `${level} ${verdict}`]));
const modelsCalled = ({ model }) => model.requests.map(({ body }) => body.model).sort();
const llamaCpp = (n_ctx, supports_tools) => ({
  "/props": { default_generation_settings: { n_ctx }, chat_template_caps: { supports_tools } },
});

test("a model that works gets a line for each check, after one request", async () => {
  const rig = await setUpDoctor(RIGHT_CALL, { answers: llamaCpp(32_768, true) });
  const { code, stdout, stderr } = await rig.cli("doctor");
  expect(stderr).toBe("Making one small call to 1 model. This spends at most $0.0036.\n");
  expect(stdout.replace(/\d+\.\d s/, "0.1 s").replace(/run_\w+/, "run_1")).toBe(`
lab/small, used by a
  ok    key         no variable is needed
  ok    call        answered in 0.1 s
  ok    tool calls  called the tool with the right argument
  ok    window      32,768 tokens, from llama.cpp
  ok    price       $1 in and $2 out for a million tokens, from dept.yaml
  ok    usage       10 tokens in, 5 out, counted by the provider
        cost        $0.000020, in run_1

Checked 1 model: 0 faults, 0 warnings. Spent $0.000020.
`);
  expect(code).toBe(0);
  expect(rig.model.requests.map(({ offered, body }) => [offered, body.max_tokens])).toEqual([[["save_word"], 1024]]);
});

test("each provider's wire format passes, with its own key and its price from the table", async () => {
  const rig = await setUpWith(
    FORMATS.map((format) => [format, { "dept-doctor": RIGHT_CALL }]),
    { agents: { a: { ...WITH_TOOL, fallback_models: FORMATS.slice(1).map(modelOf) } } },
  );
  const { code, json, stdout, stderr } = await examine(rig);
  expect(json.models.map(({ model }) => model)).toEqual(FORMATS.map(modelOf));
  for (const [at, format] of FORMATS.entries()) {
    const { checks } = json.models[at];
    expect(verdictsOf(checks)).toMatchObject({
      key: format.keyEnv ? "ok accepted" : "ok none_needed",
      tool_calls: "ok called",
      price: format.keyEnv ? "ok table" : "ok free",
      usage: "ok counted",
    });
    expect(checks.key.variables).toEqual(format.keyEnv ? [format.keyEnv] : []);
    expect(rig.providers[format.name].requests).toHaveLength(1);
    expect(stdout + stderr).not.toContain(keyOf(format));
  }
  const { checks } = json.models[FORMATS.indexOf(anthropic)];
  expect(checks).toMatchObject({ price: { input: 3, output: 15 }, window: { level: "ok", verdict: "table" } });
  expect(code).toBe(0);
});

test("it calls each distinct model once: the default, an agent's own and a fallback, but no scripted one", async () => {
  const rig = await setUpDoctor(RIGHT_CALL, {
    agents: {
      a: { model: "lab/big", fallback_models: ["lab/spare"] },
      b: { model: "lab/big" },
      c: { model: "lab/other" },
      d: { model: "scripted/demo" },
    },
    team: hub(["a", "b"]),
    files: { "scripted/demo.yaml": { replies: { d: ["Hello"] } } },
  });
  const { json } = await examine(rig);
  expect(json.models.map(({ model, used_by, scripted }) => [model, used_by, scripted])).toEqual([
    ["lab/small", [], false],
    ["lab/big", ["a", "b"], false],
    ["lab/spare", ["a"], false],
    ["lab/other", ["c"], false],
    ["scripted/demo", ["d"], true],
  ]);
  expect(modelsCalled(rig)).toEqual(["big", "other", "small", "spare"]);

  for (const [args, called] of [
    [["team"], ["big", "spare"]],
    [["team", "--model", "lab/new"], ["new"]],
    [["d"], []],
  ]) {
    rig.model.requests.length = 0;
    expect((await rig.cli("doctor", ...args)).code).toBe(0);
    expect(modelsCalled(rig)).toEqual(called);
  }
});

test("the bound is printed before the server is asked anything, and the longest reply stays within it", async () => {
  const printed = [];
  const look = () => void printed.push(started.output.stderr);
  const longest = ({ raw, body }) => {
    look();
    return { calls: [RIGHT_CALL], usage: { prompt_tokens: raw.length, completion_tokens: body.max_tokens } };
  };
  const rig = await setUpDoctor(longest, { agents: { a: { reasoning: "high" } }, answers: { "/props": look } });
  const started = rig.start("doctor", "--json");
  const { json } = await started.done;
  expect(printed).toEqual(Array(2).fill("Making one small call to 1 model. This spends at most $0.0097.\n"));
  expect(json.max_cost_usd).toBe(0.009692);
  expect(json.cost_usd).toBeCloseTo((rig.model.requests[0].raw.length + 2 * 4096) / 1e6, 9);
  expect(json.cost_usd).toBeLessThan(json.max_cost_usd);
});

test("a reply that is cut off is charged within the bound, and not asked for again", async () => {
  const rig = await setUpDoctor((_request, stream) => {
    stream.text("One mo");
    stream.response.end();
  });
  const { code, json, checks } = await examine(rig);
  expect([code, checks.call.text, rig.model.requests.length]).toEqual([1, "the stream ended before the reply did", 1]);
  expect(json.cost_usd).toBeGreaterThan((2 * 1024) / 1e6);
  expect(json.cost_usd).toBeLessThan(json.max_cost_usd);
});

test("the call has the agent's settings, is on record, and sends no webhook", async () => {
  const hook = await listen((_request, response) => sendJson(response, {}));
  const settings = { temperature: 0.3, reasoning: "low", provider_options: { lab: { top_k: 7 } } };
  const rig = await setUpDoctor(RIGHT_CALL, {
    agents: { a: { temperature: 1 }, b: settings },
    project: { webhooks: [{ url: hook.url, secret_env: "HOOK_SECRET" }], network: { allow_private: [hook.host] } },
    env: { HOOK_SECRET: `whsec_${btoa("a dummy secret of the webhook")}` },
  });
  const [report] = (await examine(rig)).json.models;
  expect(rig.model.requests[0].body).toMatchObject({ temperature: 0.3, reasoning_effort: "low", top_k: 7 });
  expect(report.settings_from).toBe("agents/b.yaml");
  expect((await rig.cli("usage", "--json")).json.cost_usd).toBe(0.00002);
  expect((await rig.cli("show", report.run_id)).stdout).toContain("This run is part of a check by `dept doctor`.");
  expect((await rig.cli("show", report.run_id, "--json")).json.trial).toEqual({ of: "doctor", reach: "reads" });
  expect(hook.requests).toEqual([]);
});

test.each([
  ["max_daily_usd", { max_daily_usd: 0.001 }],
  ["max_budget_usd", { limits: { max_budget_usd: 0.001 } }],
])("no call is made that the project's %s cannot cover", async (setting, project) => {
  const rig = await setUpDoctor(RIGHT_CALL, { project });
  const { code, checks } = await examine(rig);
  expect(checks.call).toMatchObject({ verdict: "stopped", remedy: `Raise ${setting} in dept.yaml.` });
  expect([code, rig.model.requests]).toEqual([4, []]);
});

test("PR11: a model with no price is a fault, and is not called", async () => {
  const rig = await setUpDoctor(RIGHT_CALL, { project: NO_PRICES });
  const { code, checks, stderr } = await examine(rig);
  expect(stderr).toBe("No model will be called, so this spends nothing.\n");
  expect([code, verdictsOf(checks), rig.model.requests]).toEqual([1, { price: "fault unknown" }, []]);
  expect(checks.price.remedy).toContain('prices: {"lab/small": {input: 1, output: 2}}');
});

test("a missing key is named, and nothing is sent", async () => {
  const rig = await setUpWithKey(RIGHT_CALL, {});
  const { code, checks, stderr } = await examine(rig);
  expect(checks.key).toMatchObject({ level: "fault", verdict: "missing", text: "LAB_KEY is not set" });
  expect(stderr).toBe("No model will be called, so this spends nothing.\n");
  expect([code, rig.model.requests, rig.model.questions]).toEqual([1, [], []]);
});

test.each([
  [401, `Unknown token ${KEY}`, "fault refused"],
  [403, `No access for ${KEY}`, "fault refused"],
  [400, `API key not valid: ${KEY}`, "fault refused"],
  [404, `The model does not exist for ${KEY}`, "unchecked untried"],
  [429, `Slow down, ${KEY}`, "unchecked untried"],
  [503, `Overloaded by ${KEY}`, "unchecked untried"],
])("a %i is reported after one request, with a remedy and without the key", async (status, error, key) => {
  const rig = await setUpWithKey({ status, error });
  const { code, checks, stdout, stderr } = await examine(rig);
  expect(verdictsOf(checks)).toMatchObject({ key, call: "fault failed", tool_calls: "unchecked untried" });
  expect(checks.call.text).toContain(error.replace(KEY, "[secret]"));
  expect(checks.key.remedy ?? checks.call.remedy).toMatch(key === "fault refused" ? /in LAB_KEY/ : /check|try/i);
  expect(stdout + stderr).not.toContain(KEY);
  expect([code, rig.model.requests.length]).toEqual([1, 1]);
});

test("a server's words stay text on one line", async () => {
  const rig = await setUpWithKey({ status: 400, error: "Bad\u001b[2J\u0007\n  ok    key" });
  expect((await rig.cli("doctor")).stdout).toContain("  FAIL  call        HTTP 400: Bad ok key\n");
});

test.each([
  ["words", `I would rather say ${KEY}`, 'answered in words, with no call: "I would rather say [secret]"'],
  ["wrong_call", call("save_word", { word: "kettle" }), 'save_word {"word":"kettle"}'],
  ["wrong_call", call("save_word", "{oops"), "save_word {oops"],
  ["wrong_call", call("keep", { word: "teapot" }), 'keep {"word":"teapot"}'],
  ["no_answer", { text: "" }, "gave an empty reply"],
  ["no_answer", { text: "<think>Hmm", finish: "length" }, "cut off, at 1,024 tokens"],
])("a reply without the right call fails as %s, and gets no second turn", async (verdict, reply, text) => {
  const rig = await setUpWithKey(reply);
  const { code, checks } = await examine(rig);
  expect(checks.tool_calls).toMatchObject({ level: "fault", verdict, text: expect.stringContaining(text) });
  expect([code, checks.key.verdict, rig.model.requests.length]).toEqual([1, "accepted", 1]);
});

test.each([
  ["an agent with a tool", { agents: { a: WITH_TOOL } }, "fault", 1],
  ["a hub, which delegates", { agents: {}, team: hub(["a", "b"]) }, "fault", 1],
  ["agents with no tools", { agents: { a: {} } }, "warning", 0],
])("a template that takes no tools, for %s", async (_who, definitions, level, exitCode) => {
  const rig = await setUpDoctor("Hello", { ...definitions, answers: llamaCpp(32_768, false) });
  const { code, checks } = await examine(rig);
  expect(verdictsOf(checks)).toMatchObject({ tool_calls: `${level} unsupported`, usage: "ok counted" });
  expect(checks.tool_calls.remedy).toContain("Start llama-server with --jinja");
  expect([code, rig.model.requests.map(({ offered }) => offered)]).toEqual([exitCode, [[]]]);
});

test.each([
  [{ a: { context_window: 20_000 } }, {}, { level: "ok", text: "20,000 tokens, from agents/a.yaml" }],
  [{ a: { context_window: 20_000 }, b: {} }, {}, { verdict: "unknown", remedy: expect.stringContaining("b.yaml") }],
  [{ a: {} }, llamaCpp(4096, true), { level: "warning", tokens: 4096, remedy: expect.stringContaining("--ctx-size") }],
  [
    { a: { context_window: 64_000 } },
    llamaCpp(32_768, true),
    { level: "warning", text: "32,768 tokens, from llama.cpp, though agents/a.yaml asks for 64000" },
  ],
])("the window of %j, when the server says %j", async (agents, answers, window) => {
  const { code, checks } = await examine(await setUpDoctor(RIGHT_CALL, { agents, answers }));
  expect(checks.window).toMatchObject(window);
  expect(code).toBe(0);
});

const OLLAMA_SHOWS = {
  capabilities: ["tools"],
  model_info: { "general.architecture": "qwen3", "qwen3.context_length": 40_960 },
};
const onOllama = ({ url }) => ({
  "dept.yaml": { model: "ollama/small", providers: { ollama: { base_url: `${url}/v1` } } },
  "agents/a.yaml": { system_prompt: "Help." },
});

test("Ollama's default window is a warning that says what to set", async () => {
  const message = { tool_calls: [{ function: { name: "save_word", arguments: { word: "teapot" } } }] };
  const line = JSON.stringify({ message, done: true, prompt_eval_count: 90, eval_count: 9 });
  const server = await listenAsModel((_request, response) => response.end(`${line}\n`), {
    "/api/show": OLLAMA_SHOWS,
    "/api/ps": { models: [{ name: "small:latest", context_length: 4096 }] },
  });
  const { code, json } = await runCli(makeFolder(onOllama(server)), ["doctor", "--json"]);
  const { window, tool_calls } = json.models[0].checks;
  expect(window).toMatchObject({ level: "warning", text: "4,096 tokens, from Ollama, which is small" });
  expect(window.remedy).toContain("set `context_window: 16384` in agents/a.yaml, or OLLAMA_CONTEXT_LENGTH=16384");
  expect([code, tool_calls.verdict]).toEqual([0, "called"]);
});

test("a model that Ollama never finishes loading is given up", async () => {
  const server = await listen(({ path }, response) =>
    path === "/api/generate" ? never : sendJson(response, path === "/api/show" ? OLLAMA_SHOWS : { models: [] }),
  );
  const { code, json } = await runCli(makeFolder(onOllama(server)), ["doctor", "--json", "--timeout", "1"]);
  expect([code, json.models[0].checks.call.text]).toEqual([1, "not made: its server was not ready after 2 s"]);
});

test("the models of a local server take turns", async () => {
  const steps = [];
  const slowly = async () => {
    steps.push("start");
    await setTimeout(200);
    steps.push("end");
    return RIGHT_CALL;
  };
  const rig = await setUpDoctor(slowly, { agents: { a: { model: "lab/big" } }, answers: llamaCpp(32_768, true) });
  expect((await rig.cli("doctor")).code).toBe(0);
  expect(steps).toEqual(["start", "end", "start", "end"]);
});

test("usage that the provider does not count is a warning", async () => {
  const { code, checks } = await examine(await setUpDoctor({ calls: [RIGHT_CALL], usage: null }));
  expect([code, verdictsOf(checks).usage]).toEqual([0, "warning estimated"]);
});

test("a model that hangs, breaks or leads nowhere does not hide the others", async () => {
  const broken = await listen((_request, response) => response.destroy());
  const rig = await setUpDoctor(({ body }) => (body.model === "slow" ? never : RIGHT_CALL), {
    agents: { a: { model: "lab/slow", fallback_models: ["broken/one"] } },
    project: {
      providers: { broken: { base_url: broken.url, free: true } },
      prices: { "lab/slow": PRICE, "lab/small": PRICE },
    },
    files: {
      "agents/typo.yaml": { system_promt: "Help." },
      "agents/z.yaml": { system_prompt: "Help.", model: "scripted/gone" },
    },
  });
  const { code, json } = await examine(rig, "--timeout", "3");
  expect(json.models.map(({ model, checks }) => [model, checks.call.verdict])).toEqual([
    ["lab/small", "answered"],
    ["lab/slow", "timed_out"],
    ["broken/one", "failed"],
    ["scripted/gone", "not_made"],
  ]);
  expect(json.models[2].checks.call.remedy).toContain("the base_url of the provider broken");
  expect(json.problems).toEqual(["The files of typo have errors.\nRun `dept check` to see them."]);
  expect(code).toBe(1);
});

test("Ctrl-C cancels the call, and leaves no run for a worker to take up", async () => {
  const rig = await setUpDoctor(() => never);
  const started = rig.start("doctor");
  await until(() => rig.model.requests.length > 0);
  expect((await started.kill("SIGINT")).code).toBe(130);
  expect((await rig.cli("runs", "--trials", "--json")).json.runs.map(({ status }) => status)).toEqual(["canceled"]);
});

test.each([
  ["no project", {}, [], "dept init"],
  ["no model", { "agents/a.yaml": { system_prompt: "Help." } }, [], "No model is set for a.\nPass --model"],
  ["an unknown team", { "agents/a.yaml": { system_prompt: "Help." } }, ["b"], 'no agent or department "b"'],
  ["a bad --model", { "agents/a.yaml": { system_prompt: "Help." } }, ["--model", "big"], "Write provider/model"],
])("with %s it says what to do", async (_what, files, args, remedy) => {
  const { code, stderr } = await runCli(makeFolder(files), ["doctor", ...args]);
  expect(stderr).toContain(remedy);
  expect(code).toBe(2);
});
