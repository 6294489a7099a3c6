import { readFileSync, realpathSync } from "node:fs";
import { expect, test } from "vitest";
import { checkProject } from "../../src/authoring/check.ts";
import { BASE_VARIABLES } from "../../src/definitions/compile/programs.ts";
import { Project } from "../../src/engine/project.ts";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp } from "../rig/project.ts";
import { fileOf, oneServer, said, startMcp, TRANSPORTS, tool } from "./mcp/mock.ts";

const env = { KEY_A: "dummy-key-of-a", KEY_B: "dummy-key-of-b", OURS: "dummy-key-of-ours", OTHER: "dummy-other" };
const slot = (name, mcp) => ({ ref: "key", env: name, allowed_hosts: mcp && [mcp.host] });
const replies = { a: [call("s__t"), "Done"], b: [call("s__t"), "Done"] };

async function check(definitions) {
  const { dir } = await setUp(definitions);
  const project = await Project.load({ dir, env });
  return checkProject(project).finally(() => project.close());
}

test("J2: a redirect carries no key to another member's server", async () => {
  const second = await startMcp();
  const redirect = (_request, response) => void response.writeHead(307, { location: second.http.url }).end();
  const first = await startMcp([tool("t")], { "tools/call": redirect });
  const rig = await setUp({
    env,
    project: { network: { allow_private: [first.host, second.host] }, mcp_servers: { s: first.http, z: second.http } },
    agents: {
      a: { mcp_servers: [{ name: "s", auth_ref: "key" }], credential_slots: [slot("KEY_A", first)] },
      b: { mcp_servers: [{ name: "z", auth_ref: "key" }], credential_slots: [slot("KEY_B", second)] },
    },
    team: pipeline(["a", "b"]),
    replies: { ...replies, b: [call("z__t"), "Done"] },
  });
  await rig.run();
  const keysAt = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];
  expect([keysAt(first), keysAt(second)]).toEqual([[`Bearer ${env.KEY_A}`], [`Bearer ${env.KEY_B}`]]);
  expect(rig.model.callsOf("a")[1].results[0]).toMatch(/HTTP 307 \(redirects are not followed\)/);
  expect(second.calls()).toHaveLength(1);
});

test("J2: a borrowed slot fails validation", async () => {
  const { problems } = await check({
    project: {
      mcp_servers: { web: { url: "https://mcp.example.com" }, local: { command: "x", env: { K: { slot: "key" } } } },
    },
    agents: {
      a: { credential_slots: [slot("KEY_A", { host: "mcp.example.com" })] },
      b: { mcp_servers: [{ name: "web", auth_ref: "key" }, "local"] },
    },
  });
  expect(problems.filter(({ severity }) => severity === "error")).toMatchObject([
    { file: "agents/b.yaml", message: 'There is no credential slot "key" in this file.' },
    { file: "agents/b.yaml", message: expect.stringContaining('the slot "key", which this agent does not have') },
  ]);
});

test("J2: each agent's program sees only the documented base, its declared variables and its own key", async () => {
  const mcp = await startMcp([tool("t", { description: `Uses ${env.OURS}` })], { "tools/call": () => said(env.KEY_A) });
  const declared = { MODE: "plain", SHARED: { from: "OURS" }, KEY: { slot: "key" } };
  const agent = (name) => ({ mcp_servers: ["s"], credential_slots: [slot(name)] });
  const rig = await setUp({
    env,
    replies,
    project: { mcp_servers: { s: { ...mcp.stdio, env: declared } } },
    agents: { a: agent("KEY_A"), b: agent("KEY_B") },
    team: pipeline(["a", "b"]),
  });
  const { code, stdout, stderr } = await rig.cli("run", "team", "Go");
  // The shell that starts it, and macOS, set the others.
  const isGiven = ([name]) => !BASE_VARIABLES.includes(name) && !/^(PWD|SHLVL|_|__CF_.*)$/.test(name);
  const seen = mcp
    .processes()
    .map(({ body }) => [body.cwd, Object.fromEntries(Object.entries(body.env).filter(isGiven))]);
  const expected = (KEY) => [realpathSync(rig.dir), { MODE: "plain", SHARED: env.OURS, KEY }];
  expect([code, seen]).toEqual([0, [expected(env.KEY_A), expected(env.KEY_B)]]);
  expect([stdout, stderr, ...rig.model.requests.map(({ raw }) => raw)].join()).not.toContain("dummy-");
  const manual = readFileSync(fileOf("../../../docs/security.md"), "utf8");
  expect(BASE_VARIABLES.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test.each(TRANSPORTS)("over %s, only one agent's runs in one context share a connection", async (transport) => {
  const both = { a: { mcp_servers: ["s"] }, b: { mcp_servers: ["s"] } };
  const team = pipeline(["a", "b"]);
  const rig = await oneServer(transport, { agents: both, team, replies: { a: "Done", b: "Done" } });
  const dept = await rig.open();
  const openedAfter = async (context) => {
    await (await dept.run("team", "Go", { context })).result();
    return rig.mcp.got("initialize").length;
  };
  expect([await openedAfter("one"), await openedAfter("one"), await openedAfter("two")]).toEqual([2, 2, 4]);
});

test("past 32 idle sessions, the oldest is ended", async () => {
  const { open, mcp } = await oneServer("http", { replies: { a: "Done" } });
  const dept = await open();
  for (let count = 0; count < 33; count++) await (await dept.run("a", "Go")).result();
  const ended = () => mcp.requests.filter(({ method }) => method === "DELETE");
  await expect.poll(ended, { timeout: 30_000 }).toMatchObject([{ headers: { "mcp-session-id": "session-1" } }]);
});

const program = { s: { command: "server" } };
const using = (use, more) => ({ mcp_servers: [{ name: "s", approval: "none", ...use }], ...more });
const template = { name: "s__t", action: { type: "prompt-template", template: "x" } };

test.each([
  [{ s__x: program.s }, {}, /could not be told from another server's/],
  [{ s_: program.s }, {}, /could not be told from another server's/],
  [{ s: {} }, {}, /needs either command or url/],
  [{ s: { command: "x", url: "https://mcp.example.com" } }, {}, /needs either command or url/],
  [{ s: { url: "https://mcp.example.com", env: {} } }, {}, /has no "env"/],
  [{ s: { url: "https://mcp.example.com/{vars.id}" } }, {}, /takes no placeholders/],
  [{ s: { url: "http://127.0.0.1:1/mcp" } }, {}, /is a private address/],
  [program, { mcp_servers: ["constructor"] }, /no MCP server "constructor"/],
  [program, { mcp_servers: ["s", "s"] }, /"s" is repeated/],
  [program, using({}, { tools: [template] }), /"s__t" is the name of/],
  [program, using({ auth_ref: "key" }), /takes no auth_ref/],
  [program, using({ tools: [] }), /offers no tool/],
  [program, using({ tools: ["t", { name: "t" }] }), /"t" is repeated/],
  [program, using({ tools: ["read_*"] }), /takes no \*/],
  [program, using({ tools: ["t"] }, { must_call: ["s__u"] }), /no tool "s__u"/],
  [program, using({ tools: ["u", { name: "t", requires: ["u"] }] }), /no tool "u"/],
  [program, using({ tools: [{ name: "t", requires: ["s__t"] }] }), /requires itself/],
  [program, using({ tools: [{ name: "t", max_amount: {} }] }), /sets no cap/],
  [program, using({ tools: [{ name: "t", approval: { when: "args.n >" } }] }), /condition is not valid/],
  [
    { s: { url: "https://mcp.example.com" } },
    using({ auth_ref: "key" }, { credential_slots: [slot("KEY_A", { host: "example.org" })] }),
    /does not cover the host mcp.example.com/,
  ],
])("a fault in the files is one error (%#)", async (mcp_servers, a, message) => {
  const { problems } = await check({ project: { mcp_servers }, agents: { a } });
  expect(problems.filter(({ severity }) => severity === "error")).toMatchObject([
    { message: expect.stringMatching(message) },
  ]);
});

test("the report counts on no hint", async () => {
  const tools = [{ name: "get", read_only: true }, "put", { name: "pay", approval: { when: "args.amount > 5" } }];
  const { problems, teams } = await check({
    project: {
      mcp_servers: {
        s: { command: "server", env: { K: { from: "OURS" } } },
        web: { url: "https://mcp.example.com/x" },
      },
    },
    agents: { a: { mcp_servers: ["s", { name: "web", tools }] } },
  });
  expect(problems).toEqual([]);
  expect(teams[0].access[0]).toMatchObject({
    hosts: ["mcp.example.com"],
    keys: [{ env: "OURS", set: true }],
    tools: [
      { name: "s__*", writes: true, untrusted: true, gate: null },
      { name: "web__get", writes: false, gate: null },
      { name: "web__put", writes: true, gate: null },
      { name: "web__pay", writes: true, gate: "args.amount > 5" },
    ],
    other: [expect.stringMatching(/any tool of the MCP server s \(runs server/), expect.stringContaining("web")],
  });
});
