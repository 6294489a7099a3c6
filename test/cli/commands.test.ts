import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { runCli } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { askingAgent, doubtfulTeam, echoAgent, refundTeam } from "./teams.ts";

/** Runs the team in this process until it waits, and gives the ids. */
async function waiting(rig) {
  const { result, dept } = await rig.run();
  await dept.close();
  return { run: result.run_id, id: result.pending[0].id };
}

const bothWays = (rig, ...args) => Promise.all([rig.cli(...args), rig.cli(...args, "--json")]);

test("--version and --help exit 0", async () => {
  const dir = makeFolder();
  const [version, help] = await Promise.all([runCli(dir, ["--version"]), runCli(dir, ["run", "--help"])]);
  expect(version).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  expect(help).toMatchObject({ code: 0, stdout: expect.stringContaining("--input-file") });
});

test("`check` shows the limits in force, and `agents` lists and searches", async () => {
  const rig = await refundTeam();
  const [[check, checkJson], [agents, agentsJson]] = await Promise.all([
    bothWays(rig, "check"),
    bothWays(rig, "agents", "refund"),
  ]);

  expect(check).toMatchObject({ code: 0, stdout: expect.stringMatching(/boss, billing\n.*max_hops=32.*\n.*0 errors/) });
  expect(checkJson.json).toMatchObject({ ok: true, problems: [] });
  expect(agents.stdout).toMatch(/AGENT +JOB +TOOLS\nbilling +Does billing +refund/);
  expect(agentsJson.json.agents).toMatchObject([{ slug: "billing" }]);
});

test("`runs` and `usage` report on what has run, newest first", async () => {
  const rig = await echoAgent();
  const first = (await rig.run("One", { context: "chat" })).result.run_id;
  const second = (await rig.run("Two")).result.run_id;
  const [[runs, runsJson], [usage, usageJson], chat, later] = await Promise.all([
    bothWays(rig, "runs"),
    bothWays(rig, "usage"),
    rig.cli("runs", "--context", "chat", "--status", "completed", "-n", "1", "--json"),
    rig.cli("usage", "--since", "2999-01-01"),
  ]);

  expect(runs.stdout).toMatch(new RegExp(`${second} +solo +completed +\\$0.000020.*\n${first}`));
  expect(runsJson.json.runs).toMatchObject([{ run_id: second, status: "completed" }, { run_id: first }]);
  expect(chat.json.runs).toMatchObject([{ run_id: first }]);
  expect(usage.stdout).toMatch(/solo +solo +lab\/small[\s\S]*Total: \$0\.000040/);
  expect(usageJson.json.cost_usd).toBe(40e-6);
  expect(later.stdout).toBe("No model has been called.\n");
});

test("`pending` and `show` say what waits, and `approve` takes the run to its end, once", async () => {
  const rig = await refundTeam();
  const { run, id } = await waiting(rig);
  const [[pending, pendingJson], [shown, shownJson]] = await Promise.all([
    bothWays(rig, "pending"),
    bothWays(rig, "show", run, "--events"),
  ]);
  expect(pending.stdout).toMatch(new RegExp(`wants to call refund[\\s\\S]*dept approve ${id}`));
  expect(pendingJson.json.pending).toMatchObject([{ id, kind: "approval", tool: "refund", arguments: { amount: 40 } }]);
  expect(shown).toMatchObject({ code: 0, stdout: expect.stringMatching(/boss: waiting.*\n {2}billing: waiting/) });
  expect(shownJson.json.events.at(-1)).toMatchObject({ type: "run.waiting" });

  expect(await rig.cli("approve", id, "--json")).toMatchObject({ code: 0, json: { output: "All settled" } });
  const again = await rig.cli("approve", id);
  expect(again).toMatchObject({ code: 2, stderr: expect.stringContaining("already been decided") });
  expect(rig.tools.requests).toHaveLength(1);
});

test("`deny` tells the model why", async () => {
  const rig = await refundTeam();
  const denied = await rig.cli("deny", (await waiting(rig)).id, "--reason", "Too much");
  expect(denied).toMatchObject({ code: 0, stderr: expect.stringMatching(/\[billing\] Told: .*Too much/) });
  expect(rig.tools.requests).toEqual([]);
});

test("`answer` settles a question, which `approve` cannot", async () => {
  const rig = await askingAgent();
  const { id } = await waiting(rig);
  expect(await rig.cli("approve", id)).toMatchObject({ code: 2, stderr: expect.stringContaining("dept answer") });
  expect(await rig.cli("answer", id, "order", "1042")).toMatchObject({ code: 0, stdout: "Told: order 1042\n" });
});

test.each([
  ["--done", "this was done", 1],
  ["--failed", "this was not done", 1],
  ["--retry", '{"done":"refund"}', 2],
])("`resolve %s` settles an unknown outcome", async (flag, told, sends) => {
  const rig = await doubtfulTeam();
  const resolved = await rig.cli("resolve", (await waiting(rig)).id, flag, "--json");
  expect(resolved).toMatchObject({ code: 0, json: { status: "completed" } });
  expect(rig.model.callsOf("billing")[1].results[0]).toContain(told);
  expect(rig.tools.requests).toHaveLength(sends);
});

test("`resume` reports a waiting run with 3, and a canceled one with 130", async () => {
  const rig = await refundTeam();
  const { run } = await waiting(rig);
  expect(await rig.cli("resume", run)).toMatchObject({ code: 3, stderr: expect.stringContaining("dept approve") });
  expect(await rig.cli("cancel", run)).toMatchObject({ code: 0, stdout: expect.stringContaining("canceled") });
  expect(await rig.cli("resume", run, "--json")).toMatchObject({ code: 130, json: { pending: [] } });
  expect(rig.model.requests).toHaveLength(2);
});
