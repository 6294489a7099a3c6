import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readServerAddress } from "../../src/authoring/start/own-server.ts";
import { startCli } from "../rig/cli.ts";
import { startModel } from "../rig/model-server.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { spawnServer, startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";

const KEY = "dummy-model-key-1";
const PRICE = { input: 1, output: 2 };

const readSettings = (dir) => readFileSync(join(dir, "dept.yaml"), "utf8");
const choose = (server, body, token?) => server.api("PUT", "/start/model", { body, token });

test("`dept serve` starts in an empty folder and says where to go, and the steps outlast a restart", async () => {
  const dir = makeFolder({ "README.md": "Ours" });
  const model = await startModel({ drafter: "Hello" }, { "/v1/models": { data: [{ id: "small" }] } });
  const first = startCli(dir, ["serve", "--port", "0"]);
  await until(() => first.output.stdout.includes("leads you from a model's key"));
  first.child.kill();

  const rig = { start: (...args) => startCli(dir, args) };
  const server = await spawnServer(rig);
  const chosen = { address: model.host, key: `"${KEY}"`, model: "small" };
  expect((await server.api("POST", "/start/models", { body: { address: model.host } })).body.models).toEqual(["small"]);
  expect((await choose(server, chosen)).body).toEqual({ model: "local/small", needs_price: true });
  expect(readdirSync(dir).sort()).toEqual([".dept", "README.md"]);
  await choose(server, { ...chosen, price: PRICE });
  server.child.kill();

  expect(readSettings(dir)).toContain("# For every run.");
  expect(parse(readSettings(dir))).toEqual({
    model: "local/small",
    providers: { local: { base_url: `${model.url}/v1`, api_key_env: "LOCAL_API_KEY" } },
    prices: { "local/small": PRICE },
    limits: { timeout_secs: 900 },
  });
  const again = await startServer({ dir });
  expect((await again.api("GET", "/start")).body).toMatchObject({
    model: "local/small",
    team: null,
    may_choose_model: true,
  });
  expect((await again.api("POST", "/start/team", { body: { template: "pipeline" } })).body.team).toBe("pipeline");
  expect((await again.api("POST", "/start/team", { body: { template: "peers" } })).status).toBe(409);
  const definition = { system_prompt: "You are drafter." };
  await again.api("PUT", "/agents/mine", { body: { definition, version: null } });
  expect((await again.api("POST", "/runs?wait=true", { body: { name: "mine", input: "Go" } })).body.output).toBe(
    "Hello",
  );
  expect(model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
});

test("the first steps change no model that the operator chose, and send no key of theirs to a new address", async () => {
  const rig = await setUp({ replies: { a: [] } });
  const refused = await choose(await startServer(rig), { provider: "lab", model: "other" });
  expect([refused.status, parse(readSettings(rig.dir)).model]).toEqual([409, "lab/small"]);

  const ours = `# Ours\nproviders:\n  anthropic: {base_url: "${rig.model.url}/v1"} # A gateway\n`;
  const dir = makeFolder({ "dept.yaml": ours });
  const server = await startServer({ dir }, { env: { LOCAL_API_KEY: "dummy-operators-key" } });
  const admin = await server.tokenFor("admin");
  const own = { address: rig.tools.host, key: KEY, model: "small", price: PRICE };
  expect((await choose(server, own, admin)).status).toBe(403);
  expect((await server.api("POST", "/start/models", { body: { address: own.address }, token: admin })).status).toBe(
    403,
  );
  expect(rig.tools.requests).toEqual([]);
  expect((await choose(server, { provider: "anthropic", model: "x" }, admin)).body.detail).toContain("needs a key");
  await choose(
    server,
    { provider: "anthropic", key: KEY, model: "claude-haiku-4-5", price: { input: 0, output: 0 } },
    admin,
  );
  expect(readSettings(dir)).toContain("# A gateway");
  expect(parse(readSettings(dir))).toEqual({ ...parse(ours), model: "anthropic/claude-haiku-4-5" });
  expect((await choose(server, own)).body.key).toMatchObject({ name: "LOCAL_2_API_KEY", source: "store" });

  writeFiles(dir, { "dept.yaml": `${readSettings(dir)}max_daily_usd: 5\n` });
  expect((await choose(server, own)).status).toBe(409);
});

test("a server's address is taken as servers print it", () => {
  for (const typed of [" localhost:1234", "http://localhost:1234/", "http://localhost:1234/v1/chat/completions"])
    expect(readServerAddress(typed)).toBe("http://localhost:1234/v1");
  expect(readServerAddress("llm.example.com/openai/v1/")).toBe("https://llm.example.com/openai/v1");
  for (const typed of ["", "ftp://example.com", "my server", "https://me:dummy@example.com", "example.com?key=dummy"])
    expect(() => readServerAddress(typed), typed).toThrow(/^(?!.*dummy).*address/s);
});
