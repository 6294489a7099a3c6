import { expect, test } from "vitest";
import { findProvider } from "../../src/definitions/providers/providers.ts";
import { pipeline, setUp, writeFiles } from "../rig/project.ts";
import { FORMATS, keyOf, openai, setUpOn, setUpWith } from "./providers.ts";

test("the flag comes before the agent's model, and that before the project's", async () => {
  const rig = await setUp({
    team: pipeline(["a", "b"]),
    replies: { a: "One", b: "Two" },
    agents: { a: { model: "lab/org/own:7b" } },
    env: { ANTHROPIC_API_KEY: "dummy-key" },
  });
  await rig.run();
  expect(await rig.cli("run", "team", "Go", "--model", "lab/flag")).toMatchObject({ code: 0 });

  expect(rig.model.requests.map(({ body }) => body.model)).toEqual(["org/own:7b", "small", "flag", "flag"]);
  expect(rig.model.requests.flatMap(({ headers }) => headers.authorization ?? [])).toEqual([]);
});

const everyProvider = (env) =>
  setUpWith(
    FORMATS.map((format) => [format, { a: format.name }]),
    { project: { model: undefined }, env },
  );
const NO_KEYS = { ANTHROPIC_API_KEY: " ", OPENAI_API_KEY: "", GEMINI_API_KEY: undefined, OPENROUTER_API_KEY: "" };

test.each([
  ["anthropic", {}],
  ["openai", { ANTHROPIC_API_KEY: " " }],
  ["google", { ...NO_KEYS, GOOGLE_API_KEY: "dummy-key-of-google" }],
  ["openrouter", { ...NO_KEYS, OPENROUTER_API_KEY: "dummy-key-of-openrouter\r\n" }],
])("with no model named, %s is chosen when it is the first with a key", async (name, env) => {
  expect((await (await everyProvider(env)).run()).result.output).toBe(name);
});

test("with no model and no key, the error lists every way to choose one", async () => {
  const { code, stderr } = await (await everyProvider(NO_KEYS)).cli("run", "a", "Go");

  expect(code).toBe(2);
  for (const way of ["--model", "agent's file", "dept.yaml", ...Object.keys(NO_KEYS)]) expect(stderr).toContain(way);
});

test.each([
  ["opnai/gpt-5-mini", /Did you mean "openai"/],
  ["gpt-5-mini", /provider\/model/],
  ["constructor/x", /unknown provider/],
  ["anthropic/claude-sonnet-4-5", /ANTHROPIC_API_KEY is not set/],
  ["scripted/none", /Write scripted\/none\.yaml/],
])("the model %s is refused with its remedy", async (model, remedy) => {
  const providers = { anthropic: { base_url: "http://127.0.0.1:1" } };
  const rig = await setUp({ replies: { a: "Hi" }, project: { providers } });
  await expect(rig.run("Go", { model })).rejects.toThrow(remedy);
});

test("a key is read from a .env file that Windows saved", async () => {
  const rig = await setUpOn(openai, "Hi", {}, { env: { OPENAI_API_KEY: undefined } });
  writeFiles(rig.dir, { ".env": `\ufeffOPENAI_API_KEY=${keyOf(openai)}\r\n` });
  expect(await rig.cli("run", "a", "Go")).toMatchObject({ code: 0, stdout: "Hi\n" });
});

test("a provider sends the key that it names, and inherits none at an address of its own", async () => {
  const rig = await setUp({ replies: { a: "Hi" }, env: { OPENROUTER_API_KEY: "dummy-real", OWN_KEY: "dummy-own" } });
  const proxy = { type: "openrouter", base_url: `${rig.model.url}/v1/` };
  rig.redefine({
    project: { providers: { bare: { ...proxy, free: true }, keyed: { ...proxy, free: true, api_key_env: "OWN_KEY" } } },
  });
  await rig.run("Go", { model: "bare/x" });
  await rig.run("Go", { model: "keyed/x" });

  expect(rig.model.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ["/v1/chat/completions", undefined],
    ["/v1/chat/completions", "Bearer dummy-own"],
  ]);
});

test.each([
  [undefined, "http://127.0.0.1:11434/v1"],
  ["0.0.0.0", "http://127.0.0.1:11434/v1"],
  ["http://0.0.0.0:8000/", "http://127.0.0.1:8000/v1"],
  [":8000", "http://127.0.0.1:8000/v1"],
  ["[::1]", "http://[::1]:11434/v1"],
  ["https://gpu.example/v1", "https://gpu.example/v1"],
])("OLLAMA_HOST=%s means %s", (OLLAMA_HOST, url) => {
  expect(findProvider("ollama", {}, { OLLAMA_HOST }).baseUrl).toBe(url);
});
