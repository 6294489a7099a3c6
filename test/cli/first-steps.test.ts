import { join } from "node:path";
import { expect, test } from "vitest";
import { remoteAgent } from "../a2a/client/mock.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { echoAgent, refundTeam } from "./teams.ts";

// What a newcomer gets wrong, and what they are then told.

test("a team with no model is refused once, for all its members, and a script is offered", async () => {
  const files = { "scripted/demo.yaml": { replies: {} } };
  const rig = await refundTeam({ project: { model: undefined }, files });
  await expect(rig.run()).rejects.toThrow(/^No model is set for boss, billing\.\n.*\n.*--model scripted\/demo\.$/);
});

test("a key by another tool's name is pointed to Dept's", async () => {
  const dir = makeFolder({ "agents/a.yaml": { system_prompt: "Hi", instructions: "Hi", max_tokens: 9 } });
  const { problems } = await loadCatalog({ dir, env: {} });
  expect(problems.map(({ remedy }) => remedy)).toEqual([
    'Did you mean "system_prompt"?',
    'Did you mean "max_output_tokens"?',
  ]);
});

test("an empty list in a folder that is no project says so", async () => {
  const dir = makeFolder();
  for (const { code, stderr } of await Promise.all([runCli(dir, ["runs"]), runCli(dir, ["pending"])])) {
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/lists no agent[\s\S]*-C <dir>/) });
  }
});

test("a pending names its run, a run's id leads to its pendings, and a late cancel says that it did nothing", async () => {
  const rig = await refundTeam();
  const { dept, run, result } = await rig.run();
  expect((await rig.cli("pending")).stdout).toContain(`Run: ${run.id}`);
  await expect(dept.approve(run.id)).rejects.toThrow(`dept pending ${run.id}`);
  await (await dept.approve(result.pending[0].id)).result();
  expect((await rig.cli("cancel", run.id)).stderr).toContain("nothing was canceled");
});

test("runs that a move gave up are marked, and nobody is told to resume them here", async () => {
  const rig = await echoAgent();
  const dept = await rig.open();
  const { id } = await dept.run("solo", "Go", { async: true });
  expect((await rig.cli("export", join(rig.dir, "move.jsonl"), "--move")).code).toBe(0);

  expect(await dept.runs()).toMatchObject([{ moved: true, interrupted: false }]);
  const [runs, shown] = await Promise.all([rig.cli("runs"), rig.cli("show", id)]);
  expect(runs.stdout).toContain("working, moved");
  expect(shown.stdout).toContain("It has moved to another store");
  expect(shown.stdout).not.toContain("dept resume");
});

test("`dept show` has a refused call in its place among those that were sent", async () => {
  const refund = call("refund", { amount: 40 });
  const rig = await setUp({
    agents: ({ tool }) => ({ solo: { tools: [tool("check"), tool("refund", { requires: ["check"] })] } }),
    replies: { solo: [refund, call("check"), refund, "Done"] },
  });
  const { run } = await rig.run();
  expect((await rig.cli("show", run.id)).stdout).toMatch(
    /refund \{"amount":40\}: refused, not sent: requires in agents\/solo.yaml\n +check .*succeeded\n +refund .*succeeded/,
  );
});

test("a workflow's report shows its guards and who approves, and JSON given as a prompt is called text", async () => {
  const steps = [
    { id: "sign", approve: "Go on?", when: "input.size > 2" },
    { id: "work", member: "a", depends_on: ["sign"] },
    { id: "more", member: "b" },
  ];
  const input_schema = { type: "object", properties: { size: { type: "integer" } }, required: ["size"] };
  const members = ["a", "b"].map((alias) => ({ alias, agent: alias }));
  const rig = await setUp({ team: { members, orchestration: { mode: "workflow", input_schema, steps } } });
  expect((await rig.cli("check", "team")).stdout).toContain("step sign: a person approves, when input.size > 2");
  await expect(rig.run('{"size": 3}')).rejects.toThrow(/is plain text[\s\S]*Pass --input/);
});

test("a peer that cannot be called is answered with the command or flag that mends it", async () => {
  const rig = await setUp({ replies: { open: "A", hidden: "B" } });
  const server = await startServer(rig);
  await server.admit("open");
  const cases = [
    [["opne", "Hi"], /Did you mean "open"/],
    [["hidden", "Hi", "--as", "open"], /dept a2a exposure enable hidden/],
    [["open", "Hi", "--as", "hidden"], /dept a2a callers add open --caller-agent hidden/],
    [[`${new URL(server.url).host}/a2a/open`, "Hi"], /Start a URL with https/],
    [[`${server.url}/a2a/open`, "Hi"], /HTTP 401[\s\S]*--token-env <VAR>/],
    [[server.url, "Hi"], /an address of its own, \/a2a\/<name>/],
  ];
  await Promise.all(
    cases.map(async ([args, message]) => expect((await rig.cli("a2a", "send", ...args)).stderr).toMatch(message)),
  );

  const peer = { cardUrl: `${server.url}/a2a/open`, host: new URL(server.url).host };
  const caller = await setUp({
    agents: {
      far: remoteAgent(peer),
      locked: remoteAgent({ ...peer, cardUrl: `${peer.cardUrl}/.well-known/agent-card.json` }),
    },
    project: { network: { allow_private: [peer.host] } },
    env: { FAR_TOKEN: "a-token-that-is-wrong" },
  });
  const { result } = await caller.run("Hi", { name: "far" });
  expect(result.reason.message).toContain("usually ends in /.well-known/agent-card.json");
  expect((await caller.run("Hi", { name: "locked" })).result.reason.message).toMatch(/401[\s\S]*the key FAR_TOKEN/);
});
