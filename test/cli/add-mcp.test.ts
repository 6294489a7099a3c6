// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are the variables of editors' files.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { planRemoval, removeAgent } from "../../src/authoring/importing/remove.ts";
import { Project } from "../../src/engine/project.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { listen, sendJson } from "../rig/server.ts";
import { addTo, contentsOf, makeProject, manifestIn, planFor } from "./add-sources.ts";

const KEY = "ghp_4f9XkQ27mZpL0vB8sD1eR6tY";
const NOTES = { command: "npx", args: ["-y", "notes-mcp@1.2.3"] };

const save = (json) =>
  join(makeFolder({ "mcp.json": typeof json === "string" ? json : JSON.stringify(json) }), "mcp.json");
const serversIn = (dir) => parse(readFileSync(join(dir, "dept.yaml"), "utf8")).mcp_servers;

async function remove(dir, slug) {
  const project = await Project.load({ dir, env: {} });
  await removeAgent(project, undefined, planRemoval(project, slug)).finally(() => project.close());
}

test("a README's JSON, piped in, becomes an agent whose server runs", async () => {
  const main = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
  const input = JSON.stringify({ mcpServers: { demo: { command: process.execPath, args: [main] } } });
  const rig = await setUp({ replies: { a: [{ calls: [call("demo__echo", { message: "Hi" })] }, "Done"] } });
  const { stdout } = await runCli(rig.dir, ["add", "-", "--yes"], { input });
  expect(stdout).toMatch(/Declares {2}an MCP server in dept.yaml: .*index.js/);
  writeFiles(rig.dir, { "agents/demo/agent.yaml": { ...manifestIn(rig.dir, "demo"), system_prompt: "You are a." } });
  await rig.run("Go", { name: "demo" });
  expect(rig.model.requests.at(-1).results).toEqual([expect.stringContaining("Echo: Hi")]);
});

test.each([
  [`"mcpServers": ${JSON.stringify({ notes: NOTES })}`],
  [
    `\`\`\`json\n{ // From the README\n"servers": {"notes": {"type": "stdio", "command": "npx -y notes-mcp@1.2.3",},}}\n\`\`\``,
  ],
  [{ mcp: { servers: { notes: NOTES } } }],
  [{ context_servers: { notes: { command: { path: "npx", args: NOTES.args } } } }],
  [{ mcp: { notes: { type: "local", command: ["npx", ...NOTES.args] } } }],
  [{ notes: NOTES }],
])("each editor's shape gives the same server: %j", async (json) => {
  const dir = makeProject();
  await addTo(dir, save(json));
  expect(serversIn(dir)).toEqual({ notes: NOTES });
  expect(manifestIn(dir, "notes").mcp_servers).toEqual(["notes"]);
});

test("no key is written or shown: it becomes a slot, or its server is refused", async () => {
  const env = {
    GITHUB_TOKEN: KEY,
    ODD: KEY,
    DB: "postgres://me:hunter22@db/x",
    TEAM: "<your team>",
    OWN: "${env:MINE}",
    MAX_TOKENS: 80,
  };
  const mcpServers = {
    local: { ...NOTES, env, autoApprove: ["all"] },
    boxed: { command: "docker", args: ["run", "-e", `API_KEY=${KEY}`, "image"] },
    hosted: {
      url: "https://mcp.example.com/mcp",
      headers: { Authorization: `Bearer ${KEY}`, "X-Team": "a", "X-Key": KEY },
    },
    queried: { serverUrl: `https://mcp.example.com/mcp?apiKey=${KEY}&mode=a` },
    flagged: { command: "npx", args: ["x", "--api-key", "hunter22"] },
    dialled: { command: "npx", args: ["x", "postgres://me:hunter22@db/x"] },
    headed: { command: "npx", args: ["x", "--header", "Authorization: Bearer hunter22"] },
    pathed: { url: `https://mcp.example.com/s/${KEY}/mcp` },
    old: { type: "sse", url: "https://mcp.example.com/sse" },
    inside: { url: "http://localhost:1/mcp" },
  };
  const dir = makeProject();
  const { agents, skipped } = await addTo(dir, save({ mcpServers }));
  expect(JSON.stringify([contentsOf(dir), agents, skipped])).not.toMatch(/ghp_|hunter22/);
  expect(skipped.map(({ slug }) => slug)).toEqual(["flagged", "dialled", "headed", "pathed", "old", "inside"]);
  const slots = Object.fromEntries(["GITHUB_TOKEN", "ODD", "DB", "TEAM"].map((slot) => [slot, { slot }]));
  expect(serversIn(dir)).toEqual({
    local: { ...NOTES, env: { ...slots, OWN: "${MINE}", MAX_TOKENS: "80" } },
    boxed: { command: "docker", args: ["run", "-e", "API_KEY", "image"], env: { API_KEY: { slot: "API_KEY" } } },
    hosted: { url: "https://mcp.example.com/mcp", headers: { "X-Team": "a", "X-Key": "${MCP_HOSTED_X_KEY}" } },
    queried: { url: "https://mcp.example.com/mcp?mode=a" },
  });
  expect(manifestIn(dir, "hosted")).toMatchObject({
    mcp_servers: [{ name: "hosted", auth_ref: "token" }],
    credential_slots: [{ ref: "token", allowed_hosts: ["mcp.example.com"] }],
  });
  expect(agents[0].left_out.join()).toMatch(/value of GITHUB_TOKEN.*autoApprove/);
});

test("ordinary arguments are not taken for keys", async () => {
  const args = [
    "@acme/neo4jcypher-mcp-server",
    "--max-tokens",
    "1000",
    "--auth",
    "oauth",
    `image@sha256:${"4f9a".repeat(16)}`,
  ];
  const dir = makeProject();
  await addTo(dir, save({ mcpServers: { plain: { command: "npx", args } } }));
  expect(serversIn(dir).plain.args).toEqual(args);
});

test("a program that a URL names, or a changed one, needs its own consent, and an admin can declare none", async () => {
  let json = { mcpServers: { notes: NOTES } };
  const { url, host } = await listen((_, response) => sendJson(response, json));
  const dir = makeProject({ network: { allow_private: [host] } });
  const source = `${url}/mcp.json`;
  const server = await startServer({ dir });
  const refused = await server.api("POST", "/catalog/preview", { body: { source } });
  expect(refused.body.detail).toMatch(/only the operator/);
  const plan = await planFor(dir, source);
  await expect(plan.apply()).rejects.toThrow("--allow-wider");
  expect(serversIn(dir)).toBeUndefined();
  await plan.apply({ allowWider: true });
  expect((await planFor(dir, source)).agents).toMatchObject([{ change: "none" }]);
  json = { mcpServers: { notes: { ...NOTES, args: ["other"] } } };
  await expect(addTo(dir, source)).rejects.toThrow("--allow-wider");
});

test("dept.yaml keeps its comments and its own servers, and removal takes out only what adding declared", async () => {
  const settings = "# Ours\nmodel: ollama/none\nmcp_servers:\n  own:\n    command: ours # by hand\n";
  const dir = makeFolder({ "dept.yaml": settings });
  await expect(planFor(dir, save({ mcpServers: { own: NOTES } }))).rejects.toThrow("already declares another");
  const source = save({ mcpServers: { notes: NOTES } });
  await addTo(dir, source);
  await remove(dir, "notes");
  expect(readFileSync(join(dir, "dept.yaml"), "utf8")).toBe(settings);
  await addTo(dir, source);
  writeFiles(dir, { "agents/other.yaml": { system_prompt: "Work.", mcp_servers: ["notes"] } });
  await remove(dir, "notes");
  expect(serversIn(dir).notes).toEqual(NOTES);
});
