import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, inject, onTestFinished, test, vi } from "vitest";
import { startProgress } from "../../src/server/mcp/progress.ts";
import { refundTeam } from "../cli/teams.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";
import { ERAS, overStdio } from "./mcp-client.ts";

test.each(ERAS)("a %s client needs no grant, answers a question, and cancels a run", async (era) => {
  const rig = await setUp({
    agents: { solo: { ask_user: true, system_prompt: "You are solo. Serve {vars.customer}." } },
    replies: { solo: [call("ask_user", { question: "Which?" }), ({ results }) => `Told: ${results[0]}`, () => never] },
  });
  const { client, ask } = await overStdio(rig, ["solo", "--var", "customer=c1"], era);
  expect(client.getProtocolEra()).toBe(era);
  const { run_id, context_id } = await ask({ message: "Go" });
  expect(await ask({ run_id, answer: "Seven" })).toMatchObject({ run_id, output: "Told: Seven" });
  expect(rig.model.requests[0].raw).toContain("Serve c1.");

  const [heard, stop] = [[], new AbortController()];
  const options = { onprogress: ({ message }) => heard.push(message), signal: stop.signal };
  const asking = ask({ message: "More", context_id }, options);
  await until(() => heard.length > 0 && rig.model.requests.length === 3);
  stop.abort();
  await expect(asking).rejects.toThrow();
  await until(() => rig.model.requests[2].closed);
  expect(await ask({ run_id: /run_\w+/.exec(heard[0])[0] })).toMatchObject({ status: "canceled" });
});

test("I6: the host's model cannot approve, and reaches no run that was started another way", async () => {
  const rig = await refundTeam();
  const [{ ask }, other] = await Promise.all([overStdio(rig, ["team"]), overStdio(rig, ["team", "--var", "a=b"])]);
  const { run_id, pending } = await ask({ message: "Go" });
  expect(await ask({ run_id, answer: "Approved" })).toMatchObject({ isError: true });
  expect(rig.tools.requests).toEqual([]);
  const { dept, run } = await rig.run();
  expect((await ask({ run_id: run.id })).text).toContain("There is no run");
  expect((await other.ask({ run_id })).text).toContain("There is no run");

  await dept.approve(pending[0].id);
  expect(await ask({ run_id })).toMatchObject({ status: "completed", output: "All settled" });
  expect(rig.tools.requests).toHaveLength(1);
});

test("when stdin closes it exits 0, having printed only protocol, and a later process goes on with the run", async () => {
  let isFirst = true;
  const rig = await setUp({ replies: { solo: () => (isFirst ? never : "Done") } });
  const child = spawn(process.execPath, [inject("cli"), "-C", rig.dir, "mcp", "solo"], { env: {} });
  onTestFinished(() => child.kill("SIGKILL"));
  const printed = child.stdout.setEncoding("utf8").toArray();
  const params = { name: "solo", arguments: { message: "Go" }, _meta: { progressToken: 1 } };
  child.stdin.write(`not JSON\n${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`);
  await until(() => rig.model.requests.length === 1);
  isFirst = false;
  child.stdin.end();
  expect(await once(child, "exit")).toEqual([0, null]);
  const lines = (await printed).join("").trim().split("\n");
  expect(new Set(lines.map((line) => JSON.parse(line).method))).toEqual(new Set(["notifications/progress"]));

  const { ask } = await overStdio(rig, ["solo"], "legacy");
  expect(await ask({ run_id: /run_\w+/.exec(lines[0])[0] })).toMatchObject({ output: "Done" });
});

test("an unknown name exits 2, with nothing on stdout", async () => {
  const { cli } = await setUp({ replies: { solo: "Hi" } });
  expect(await cli("mcp", "sole")).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("solo") });
});

test("a client that has stopped reading has one notification waiting, however much happens", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const notify = vi.fn(() => never);
  const progress = startProgress("run_1", { _meta: { progressToken: 1 }, notify });
  for (let turn = 0; turn < 1000; turn++) {
    progress.see({ type: "tool.started", task: "solo", member: "solo", tool: `tool${turn}` });
    vi.advanceTimersByTime(1000);
  }
  progress.end();
  expect(notify).toHaveBeenCalledOnce();
});
