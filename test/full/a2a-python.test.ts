import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { setUpWith } from "../a2a/client/mock.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { spawnServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { preparePython, run } from "./python.ts";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

let python = "";
beforeAll(async () => {
  python = await preparePython(beside("a2a-requirements.txt"));
});

async function startPythonServer(binding) {
  const child = spawn(python, [beside("a2a-server.py"), binding], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const told = [];
  createInterface(child.stdout).on("line", (line) => told.push(JSON.parse(line)));
  await until(() => told.length > 0 || child.exitCode !== null);
  if (told.length === 0) throw new Error("a2a-server.py ended before it listened. Its error is above.");
  const { url } = told.shift();
  return { url, host: new URL(url).host, cardUrl: `${url}/.well-known/agent-card.json`, told };
}

describe.each(["JSONRPC", "HTTP+JSON"])("the official Python SDK over %s", (binding) => {
  test("I2: as a server, it is asked, answered after a restart, sent a file, canceled and listed", async () => {
    const peer = await startPythonServer(binding);
    const rig = await setUpWith(peer);
    const asked = await rig.cli("run", "far", "Ask", "--context", "talk", "--json");
    expect(asked).toMatchObject({ code: 3, json: { pending: [{ kind: "question", question: "Which one?" }] } });
    const dept = await rig.open();
    expect((await (await dept.answer(asked.json.pending[0].id, "Red")).result()).output).toBe("You said: Red");

    const files = [{ name: "a.bin", data: Buffer.from([0, 255]) }];
    const { result } = await rig.run("Copy", { context: "talk", files });
    expect(result).toMatchObject({ output: "You said: Copy", files: [{ name: "a.bin", size: 2 }] });

    const held = await dept.run("far", "Hold");
    for await (const { type } of held.events()) if (type === "remote.accepted") break;
    expect(await held.cancel()).toMatchObject({ status: "canceled", actions: [{ outcome: "failed" }] });

    const { json } = await rig.cli("a2a", "tasks", "list", peer.url, "--json");
    expect(json.tasks.map(({ status }) => status).sort()).toEqual(["canceled", "completed", "completed"]);
    const [first, answer, later, last, cancel] = peer.told;
    expect(answer).toEqual({ ...first, text: "Red" });
    expect(later.context).toBe(first.context);
    expect(later.task).not.toBe(first.task);
    expect(cancel).toEqual({ canceled: last.task });
  });

  test("I1: as a client of dept serve, it sends, answers, streams, gets, cancels and lists", async () => {
    const replies = { desk: [call("ask_user", { question: "Which order?" }), "Refunded"] };
    const server = await spawnServer(await setUp({ agents: { desk: { ask_user: true } }, replies }));
    const args = [`${server.url}/a2a/desk`, binding, await server.admit("desk")];
    const seen = JSON.parse((await run(python, [beside("a2a-client.py"), ...args])).stdout);
    expect(seen).toMatchObject({
      asked: { state: "TASK_STATE_INPUT_REQUIRED", said: "Which order?" },
      done: { id: seen.asked.id, state: "TASK_STATE_COMPLETED", artifacts: ["Refunded"] },
      canceled: { state: "TASK_STATE_CANCELED" },
      listed: [seen.canceled.id, seen.asked.id],
      missing: "TaskNotFoundError",
    });
    expect([seen.streamed[0], ...seen.streamed.slice(-2)]).toEqual(["task", "artifact_update", "status_update"]);
  });
});
