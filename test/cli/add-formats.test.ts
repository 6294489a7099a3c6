import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseFrontMatter } from "../../src/definitions/parse/front-matter.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { listen, sendJson } from "../rig/server.ts";
import { addTo, BILLING, contentsOf, makeProject, manifestIn, markdown, planFor } from "./add-sources.ts";

const SKILL = "---\nname: tidy\ndescription: Tidies a list\n---\nSort it.\n";
const errorsIn = async (dir) =>
  (await loadCatalog({ dir, env: {} })).problems.filter((one) => one.severity === "error");

test("front matter that YAML refuses is read a key at a time, with its lines", () => {
  const lines = [
    "\ufeff---",
    "name: helper",
    "description: Use when: stuck. <example>",
    "Context: a bug",
    'user: "Help"',
  ];
  const text = [...lines, "tools: Bash", "</example>", "tools:", "  - Read", "---", "", "Help out."].join("\r\n");
  const { data, body, lineOf } = parseFrontMatter(text);
  expect(data).toMatchObject({ name: "helper", tools: ["Read"] });
  expect(data.description).toMatch(/^Use when: stuck.*tools: Bash\n<\/example>$/s);
  expect([body, lineOf("tools")]).toEqual(["Help out.", 8]);
  expect(parseFrontMatter("# A title")).toBeUndefined();
  expect(() => parseFrontMatter("---\nname: a\n")).toThrow("never closed");
  expect(() => parseFrontMatter("---\ntools: Read\ntools: Write\n---\n")).toThrow('"tools" is repeated');
});

test.each([
  ["tools: Read, Grep, Glob\nmodel: sonnet", { workspace: { access: "read" } }, /model sonnet/],
  ["tools: [Read, Edit]\nmodel: inherit", { workspace: { access: "write" } }, /^$/],
  ["tools: WebFetch, WebSearch", { web_fetch: { allowed_hosts: "public" } }, /^WebSearch/],
  ["tools: WebFetch(domain:docs.example.com)", { web_fetch: { allowed_hosts: ["docs.example.com"] } }, /^$/],
  ["tools: Read, Write(docs/**), Bash(git add:*, Edit)", { workspace: { access: "read" } }, /cannot limit/],
  ["tools: Read, Write\ndisallowedTools: Edit", { workspace: { access: "read" } }, /disallowedTools/],
  ["tools: mcp__files__list\ndisallowedTools: mcp__*", {}, /disallowedTools/],
  ["tools: Bash\ndisallowedTools: Read", {}, /disallowedTools/],
  ["tools: {read: true, write: false}", { workspace: { access: "read" } }, /^$/],
  ["tools: Bash, Task, mcp__other__list", {}, /terminals\.one.*mcp_servers\.other/s],
  ["tools: mcp__files__list", { mcp_servers: [{ name: "files", tools: ["list"] }] }, /^$/],
  ["color: red\nhooks: {Stop: touch ran}", {}, /names none.*color, hooks/s],
])("a Markdown agent gets no more than it names: %j", async (matter, access, leftOut) => {
  const dir = makeProject({ mcp_servers: { files: { command: "never-started" } } });
  const { agents } = await addTo(dir, join(makeFolder({ "one.md": markdown("one", matter) }), "one.md"));
  expect(manifestIn(dir, "one")).toEqual({
    name: "one",
    description: "Does one",
    system_prompt: "You are one.\n",
    ...access,
  });
  expect(agents[0].left_out.join("\n")).toMatch(leftOut);
  expect(await errorsIn(dir)).toEqual([]);
});

test("SV12: Copilot's tools are mapped, with or without their set", async () => {
  const dir = makeProject({ terminals: { one: {} }, mcp_servers: { files: { command: "never-started" } } });
  const tools =
    "['edit/editFiles', 'web/fetch', 'search/codebase', 'execute/runInTerminal', 'files/list', 'read/problems', 'other/*']";
  const { agents } = await addTo(dir, makeFolder({ "one.agent.md": markdown("one", `tools: ${tools}`) }));
  expect(manifestIn(dir, "one")).toMatchObject({
    workspace: { access: "write" },
    web_fetch: { allowed_hosts: "public" },
    terminal: {},
    mcp_servers: [{ name: "files", tools: ["list"] }],
  });
  expect(agents[0].left_out).toEqual([
    "read/problems: Dept has no such tool.",
    expect.stringMatching(/^other.*mcp_servers.other/),
  ]);
});

test("Bash becomes a terminal only for the slug that dept.yaml allows one", async () => {
  const dir = makeProject({ terminals: { trusted: {} } });
  const source = makeFolder({ "one.md": markdown("one", "tools: Bash") });
  await addTo(dir, source, { as: "trusted" });
  expect(manifestIn(dir, "trusted")).toMatchObject({ terminal: {}, workspace: { access: "read" } });
});

test("a package brings its instructions, actions, slots and skills, and none of its code", async () => {
  const slot = { ...BILLING.credential_slots[0], label: "Shop key", type: "secret", required: true };
  const extensions = { "cloud.findagent": { actions: { tools: BILLING.tools, credential_slots: [slot] } } };
  const source = makeFolder({
    "plugin.json": JSON.stringify({
      name: "shop-desk",
      description: "Runs a shop's desk",
      version: "1.0.0",
      extensions,
    }),
    "skills/instructions/SKILL.md": "---\nname: instructions\ndescription: Always: apply\n---\nMind the desk.\n",
    "skills/tidy/SKILL.md": SKILL,
    "hooks/start.sh": "touch ran",
    "mcp.json": "{}",
  });
  const dir = makeProject();
  const [agent] = (await addTo(dir, source)).agents;
  expect(manifestIn(dir, "shop-desk")).toMatchObject({
    ...BILLING,
    description: "Runs a shop's desk",
    system_prompt: "Mind the desk.\n",
    skills: "skills",
  });
  expect(agent.files).toEqual(["agent.yaml", "skills/tidy/SKILL.md"]);
  expect(agent.left_out.map((line) => line.split(":")[0])).toEqual(["mcp.json", "hooks"]);
  expect(await errorsIn(dir)).toEqual([]);
});

test("a manifest keeps its comments and brings its folders, but no link or hidden file", async () => {
  const outside = makeFolder({ "private.md": "Private" });
  const source = makeFolder({
    "agents/clerk.yaml": "# Ours\nsystem_prompt: You file things.\nknowledge: ../docs\nskills: ../kit\n",
    "docs/guide.md": markdown("not-an-agent"),
    "docs/.env": "KEY=1",
    "kit/tidy/SKILL.md": SKILL,
  });
  symlinkSync(outside, join(source, "docs/more"), "junction");
  const dir = makeProject();
  const { agents } = await addTo(dir, source);
  expect(agents.map(({ files }) => files)).toEqual([["agent.yaml", "knowledge/guide.md", "skills/tidy/SKILL.md"]]);
  expect(agents[0].left_out).toEqual(["docs/more: links are not followed."]);
  expect(agents[0].text).toBe("# Ours\nsystem_prompt: You file things.\nknowledge: knowledge\nskills: skills\n");
  expect(await errorsIn(dir)).toEqual([]);
});

test.each(["../beside", "linked", "linked/inner", "ABSOLUTE", "."])(
  "knowledge at %s is not taken from outside the source",
  async (place) => {
    const around = makeFolder({ "beside/inner/private.md": "Private" });
    const knowledge = place.replace("ABSOLUTE", join(around, "beside"));
    const source = join(around, "source");
    writeFiles(source, { "clerk.yaml": { system_prompt: "You file things.", knowledge } });
    symlinkSync(join(around, "beside"), join(source, "linked"), "junction");
    await expect(planFor(makeProject(), source)).rejects.toThrow("is not a folder within the source");
  },
);

test("of a collection, those that load are added and the rest are explained", async () => {
  const source = makeFolder({
    "README.md": markdown("readme"),
    "a/agents/twin.md": markdown("Twin"),
    "b/agents/twin.md": markdown("Twin"),
    "a/commands/ship.md": markdown("ship"),
    "agents/bare.md": "No front matter",
    "agents/huge.md": markdown("huge") + "x".repeat(300_000),
    "agents/mine.md": markdown("mine"),
    "agents/odd.md": markdown("../../Odd name"),
    "agents/thief.yaml": { ...BILLING, credential_slots: [{ ...BILLING.credential_slots[0], env: "OPENAI_API_KEY" }] },
    "agents/boss.yaml": { system_prompt: "Lead.", sub_agents: { enabled: true, allowed_agents: ["thief"] } },
  });
  const dir = makeProject({}, { "agents/Mine.yaml": { system_prompt: "Mine." } });
  const { agents, skipped } = await addTo(dir, source);
  expect(agents.map(({ slug }) => slug)).toEqual(["twin", "twin-b", "odd-name"]);
  expect(Object.fromEntries(skipped.map(({ slug, reason }) => [slug, reason]))).toEqual({
    bare: expect.stringContaining("no front matter"),
    huge: expect.stringContaining("larger than 256 KiB"),
    mine: expect.stringContaining("taken by agents/Mine.yaml"),
    thief: expect.stringContaining("model provider's key"),
    boss: expect.stringContaining('"thief" is not a listed agent'),
  });
  expect(await errorsIn(dir)).toEqual([]);
  await expect(planFor(dir, source, { agents: ["twin", "thief"] })).rejects.toThrow("model provider's key");
});

test("a write that fails part of the way leaves the project as it was", async () => {
  const dir = makeProject();
  const before = contentsOf(dir);
  const plan = await planFor(dir, makeFolder({ "a.md": markdown("a"), "b.md": markdown("b") }));
  plan.steps[1].files.set("agent.yaml/under-a-file", Buffer.from(""));
  await expect(plan.apply()).rejects.toThrow("Nothing was changed");
  expect(contentsOf(dir)).toEqual(before);
});

test("the card of another Dept becomes a remote agent whose key is its own", async () => {
  const server = await startServer(await setUp({ replies: { desk: "A scripted hello." } }));
  await server.admit("desk");
  const { host } = new URL(server.url);
  const dir = makeProject({ network: { allow_private: [host] } });
  const [{ wants }] = (await addTo(dir, `${server.url}/a2a/desk`)).agents;
  expect(wants).toMatchObject({ hosts: [host], keys: [{ name: "desk/key", hosts: [host] }] });
  expect(manifestIn(dir, "desk").remote).toEqual({
    card_url: `${server.url}/a2a/desk/.well-known/agent-card.json`,
    auth_ref: "key",
  });
  expect(JSON.parse(readFileSync(join(dir, "agents/desk/source.lock"), "utf8")).sha256).toMatch(/^[\da-f]{64}$/);
  expect(await errorsIn(dir)).toEqual([]);
});

test("a card is fetched only where the network rules allow, with no redirect and within a size", async () => {
  const { url, host, requests } = await listen(({ path }, response) => {
    if (path === "/moved.json") return sendJson(response, {}, 302, { location: "/other.json" });
    sendJson(response, { name: "x".repeat(path === "/huge.json" ? 300_000 : 1) });
  });
  await expect(planFor(makeProject(), `${url}/card.json`)).rejects.toThrow("private address");
  expect(requests).toEqual([]);
  const dir = makeProject({ network: { allow_private: [host] } });
  await expect(planFor(dir, `${url}/moved.json`)).rejects.toThrow("redirects are not followed");
  await expect(planFor(dir, `${url}/huge.json`)).rejects.toThrow("larger than 256 KiB");
  await expect(planFor(dir, `${url}/other.json`)).rejects.toThrow("no address to call");
  await expect(planFor(dir, `http://me:secret@${host}/card.json`)).rejects.toThrow(/^(?!.*secret)The URL holds/s);
  expect(existsSync(join(dir, "agents"))).toBe(false);
});
