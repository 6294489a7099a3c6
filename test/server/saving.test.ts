import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HANDWRITTEN } from "../definitions/handwritten.ts";
import { peers, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";

async function editing(files = HANDWRITTEN) {
  const rig = await setUp({ replies: { a: ["From a"], b: ["From b"], c: [] }, files });
  const server = await startServer(rig);
  return {
    ...server,
    dir: rig.dir,
    read: (file) => readFileSync(join(rig.dir, file), "utf8"),
    get: async (route) => (await server.api("GET", route)).body,
    put: (route, definition, version = null) => server.api("PUT", route, { body: { definition, version } }),
    check: async (route, definition) => (await server.api("POST", `${route}/check`, { body: { definition } })).body,
  };
}

const routeOf = (file) => `/${file.replace(/\.\w+$/, "")}`;
const definitionsIn = (dir) => readdirSync(dir, { recursive: true }).filter((file) => !file.startsWith(".dept"));

test.each([
  ["as written", (text) => text],
  ["with CRLF and a byte-order mark", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["with no last line end", (text) => text.trimEnd()],
])("files %s keep their bytes when nothing changes, and an edit changes one line", async (_name, saved) => {
  const files = Object.fromEntries(Object.entries(HANDWRITTEN).map(([file, text]) => [file, saved(text)]));
  const { get, put, read } = await editing(files);
  for (const [file, text] of Object.entries(files)) {
    const { definition, version } = await get(routeOf(file));
    expect((await put(routeOf(file), definition, version)).body).toMatchObject({ file, version });
    expect(read(file)).toBe(text);

    if (definition.members) definition.members.at(-1).agent = "a";
    else definition.name = "a";
    const answer = await put(routeOf(file), definition, version);
    expect(answer.body).toEqual(await get(routeOf(file)));
    expect(answer.body.definition).toEqual(definition);
    const lines = text.split("\n");
    expect(
      read(file)
        .split("\n")
        .filter((line, at) => line !== lines[at]),
    ).toHaveLength(1);
  }
});

test("a new file reads like the manual's, and can be run by the very next request", async () => {
  const { put, read, api } = await editing({ ".schemas/department.json": "{}" });
  const definition = {
    limits: { max_hops: 4 },
    topology: { edges: [["a", "b"]], pattern: "peer-to-peer" },
    members: [
      { agent: "a", alias: "a" },
      { use_when: "invoices, refunds", agent: "b", alias: "b" },
    ],
    name: "Pair",
  };
  expect((await put("/departments/pair", definition)).status).toBe(200);
  expect((await api("POST", "/runs?wait=true", { body: { name: "pair", input: "Go" } })).body.output).toBe("From a");
  expect(read("departments/pair.yaml")).toBe(`# yaml-language-server: $schema=../.schemas/department.json
name: Pair
members:
  - {alias: a, agent: a}
  - alias: b
    agent: b
    use_when: invoices, refunds
topology:
  pattern: peer-to-peer
  edges:
    - [a, b]
limits: {max_hops: 4}
`);
  await put("/agents/größe", { system_prompt: "One.\nTwo.\n", name: "Size" });
  expect(read("agents/größe.yaml")).toBe("name: Size\nsystem_prompt: |\n  One.\n  Two.\n");
});

test("a file that was changed, made or removed meanwhile is left as it is, and of two saves at once one wins", async () => {
  const { get, put, read, dir } = await editing();
  const [route, file] = ["/departments/team", "departments/team.yaml"];
  const { definition, version } = await get(route);
  const theirs = `${HANDWRITTEN[file]}# Only a comment.\n`;
  writeFiles(dir, { [file]: theirs });
  expect((await put(route, { ...definition, name: "Mine" }, version)).body).toMatchObject({ status: 409 });
  expect((await put(route, definition)).body).toMatchObject({ status: 409, detail: expect.stringMatching(/exists/) });
  expect(read(file)).toBe(theirs);

  const fresh = (await get(route)).version;
  const answers = await Promise.all(["One", "Two"].map((name) => put(route, { ...definition, name }, fresh)));
  expect(answers.map(({ status }) => status).toSorted()).toEqual([200, 409]);
  const winner = answers.find(({ status }) => status === 200).body;
  expect(read(file)).toBe(winner.text);

  rmSync(join(dir, file));
  expect((await put(route, definition, winner.version)).status).toBe(409);
});

test("a slug that is not a name or is taken, and a definition with errors, write nothing", async () => {
  const { put, dir } = await editing();
  const before = definitionsIn(dir);
  for (const [slug, status] of [
    ...["../dept", "..\\dept", "x/y", ".env", "_draft", "x\0", "x\n", "x".repeat(65)].map((name) => [name, 400]),
    ...["a", "Team", "writer"].map((name) => [name, 409]),
  ]) {
    expect((await put(`/departments/${encodeURIComponent(slug)}`, pipeline(["a", "b"]))).status, slug).toBe(status);
  }
  expect((await put("/departments/lone", pipeline(["a"]))).body).toMatchObject({
    status: 422,
    problems: [{ path: ["members"] }],
  });
  expect((await put("/agents/long", { system_prompt: "x".repeat(1_500_000) })).status).toBe(413);
  expect(definitionsIn(dir)).toEqual(before);
});

test("a saved file keeps its mode, and a link stays a link", async () => {
  const { get, put, read, dir } = await editing({ "shared/linked.yaml": "system_prompt: Old\n" });
  chmodSync(join(dir, "shared/linked.yaml"), 0o660);
  symlinkSync("../shared/linked.yaml", join(dir, "agents/linked.yaml"));
  await put("/agents/linked", { system_prompt: "New" }, (await get("/agents/linked")).version);
  expect(read("shared/linked.yaml")).toBe("system_prompt: New\n");
  expect(statSync(join(dir, "shared/linked.yaml")).mode & 0o777).toBe(0o660);
  expect(lstatSync(join(dir, "agents/linked.yaml")).isSymbolicLink()).toBe(true);
  expect(readdirSync(join(dir, "shared"))).toEqual(["linked.yaml"]);
});

const workflow = (step) => ({
  members: pipeline(["a", "b"]).members,
  orchestration: {
    mode: "workflow",
    steps: [
      { id: "one", member: "a" },
      { id: "two", member: "b", ...step },
    ],
  },
});
const withTool = (more) => ({
  system_prompt: "Go",
  tools: [{ name: "look", description: "Looks", action: { type: "prompt-template", template: "Hi" }, ...more }],
});

test("a check points each error at its field, and changes nothing", async () => {
  const { check, get, read, dir } = await editing();
  const before = [definitionsIn(dir), await get("/catalog")];
  for (const [route, definition, path] of [
    ["/departments/team", pipeline(["a", { alias: "b", agent: "gone" }]), "members.1.agent"],
    ["/departments/team", pipeline(["a", { alias: "a", agent: "b" }]), "members.1.alias"],
    ["/departments/tables", pipeline(["a", { alias: "b", max_turns: 0 }]), "members.1.max_turns"],
    ["/departments/typed", pipeline(["a", { alias: "b", deny_tools: ["x"] }]), "members.1.deny_tools.0"],
    ["/departments/new", peers([..."abcdefghi"].map((alias) => ({ alias, agent: "a" }))), "members"],
    ["/departments/new", peers(["a", "b"], { topology: { edges: [["a", "x"]] } }), "topology.edges.0"],
    ["/departments/new", pipeline(["a", "b"], { topology: { pattern: "hub-orchestrator", hub: "x" } }), "topology.hub"],
    ["/departments/new", workflow({ member: "x" }), "orchestration.steps.1.member"],
    ["/departments/new", workflow({ depends_on: ["x"] }), "orchestration.steps.1.depends_on.0"],
    ["/departments/new", workflow({ when: "1 +" }), "orchestration.steps.1.when"],
    ["/departments/new", workflow({ input: { x: "steps.one.output" } }), "orchestration.steps.1.input.x"],
    ["/agents/new", withTool({ action: { type: "http", method: "GET", url: "nowhere" } }), "tools.0.action.url"],
    ["/agents/new", withTool({ requires: ["x"] }), "tools.0.requires.0"],
    ["/agents/new", {}, "system_prompt"],
    ["/agents/writer", { system_prompt: " " }, "system_prompt"],
  ]) {
    const { problems, report } = await check(route, definition);
    const paths = problems.filter(({ severity }) => severity === "error").map((problem) => problem.path?.join("."));
    expect.soft([paths, report], JSON.stringify(problems)).toEqual([[path], null]);
  }
  expect([definitionsIn(dir), await get("/catalog")]).toEqual(before);
  for (const [file, text] of Object.entries(HANDWRITTEN)) expect(read(file)).toBe(text);
});

test("a check of an agent tells of the departments that it would break", async () => {
  const team = pipeline(["a", { alias: "writer", deny_tools: ["sign"] }]);
  const { check } = await editing({ ...HANDWRITTEN, "departments/team.yaml": team });
  expect((await check("/agents/writer", { system_prompt: "Go" })).problems).toMatchObject([
    { file: "departments/team.yaml", path: ["members", 1, "deny_tools", 0] },
  ]);
});
