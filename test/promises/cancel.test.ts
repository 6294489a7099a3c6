import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, peers, setUp } from "../rig/project.ts";
import { gate, never, until } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

test.each([
  ["its own process", (_rig, run) => run.cancel()],
  ["another process", async (rig, run) => (await rig.cli("cancel", run.id, "--json")).json],
])("D1: a cancel from %s reaches a whole tree, and is final", async (_name, cancel) => {
  const isGated = gate();
  const rig = await setUp({
    team: peers(["top", "gated", "middle", "talker", "caller", "queued"], { limits: { max_concurrent: 2 } }),
    agents: ({ tool }) => ({ caller: { tools: [tool("slow", READ_ONLY)] }, gated: { tools: [tool("pay", GATED)] } }),
    handlers: { slow: () => never },
    replies: {
      top: [{ calls: [delegate("gated"), delegate("middle")] }],
      gated: [call("pay")],
      middle: [() => isGated.then(() => ({ calls: ["talker", "caller", "queued"].map((alias) => delegate(alias)) }))],
      talker: (_request, stream) => {
        stream.text("Half a thought ");
        return never;
      },
      caller: [call("slow")],
    },
  });
  const dept = await rig.open();
  const run = await dept.run("team", "Go");
  const pending = await until(async () => (await dept.pending())[0]);
  isGated.open();
  await until(() => rig.tools.requests.length === 1 && rig.model.callsOf("talker").length === 1);
  const sent = rig.model.requests.length;

  const result = await cancel(rig, run);
  expect(result).toMatchObject({ status: "canceled", pending: [], partial: true });
  expect(result.output).toContain("Half a thought");
  expect(result.tasks.map(({ status }) => status)).toEqual(Array(6).fill("canceled"));
  await until(() => [...rig.model.requests, ...rig.tools.requests].every(({ closed }) => closed));
  await expect(dept.approve(pending.id)).rejects.toThrow("is void");
  await dept.close();

  expect(await rig.cli("resume", run.id, "--json")).toMatchObject({ code: 130, json: { status: "canceled" } });
  expect((await rig.cli("retry", run.id)).code).toBe(2);
  expect(rig.model.requests).toHaveLength(sent);
  expect(rig.tools.requests).toHaveLength(1);
});

test("a waiting run is canceled with no key, and a write cut short is reported as unknown", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ a: { tools: [tool("pay", GATED)] } }),
    handlers: { pay: () => never },
    replies: { a: [call("pay")] },
  });
  const [first, second] = [await rig.run(), await rig.run()];
  const { dept, result } = second;
  const approved = await dept.approve(result.pending[0].id);
  await until(() => rig.tools.requests.length === 1);
  expect(await approved.cancel()).toMatchObject({ status: "canceled", actions: [{ outcome: "unknown" }] });

  rig.redefine({ project: { providers: { lab: { base_url: rig.model.url, api_key_env: "UNSET_KEY" } } } });
  expect((await rig.cli("cancel", first.run.id, "--json")).json).toMatchObject({ status: "canceled", pending: [] });
});

test("D2: work that ignores a cancel and throws later harms no other run", async () => {
  const [late, other] = [gate(), gate()];
  let started = 0;
  const deaf = {
    async stream({ messages }, onDelta) {
      started += 1;
      if (messages[0].text === "second") return { parts: [{ type: "text", text: await other }], finish: "stop" };
      await late;
      onDelta("text", "Too late");
      throw new Error("Far too late");
    },
  };
  const rig = await setUp({ agents: { a: {} } });
  const dept = await rig.open({ models: { "lab/small": deaf } });
  const [first, second] = [await dept.run("a", "first"), await dept.run("a", "second")];
  await until(() => started === 2);

  const canceled = await first.cancel();
  late.open();
  await sleep(50);
  other.open("Fine");
  expect((await second.result()).output).toBe("Fine");
  expect(canceled.status).toBe("canceled");
  expect(await first.snapshot()).toEqual(canceled);
});

test("D3: hung children time out, say meanwhile what they wait for, and leave their sibling's result", async () => {
  const aliases = ["fine", "silent", "chatty", "stuck"];
  const rig = await setUp({
    team: hub(["boss", ...aliases.map((alias) => ({ alias, timeout_secs: 4 }))]),
    agents: ({ tool }) => ({ stuck: { tools: [tool("look", READ_ONLY)] } }),
    handlers: { look: () => never },
    replies: {
      boss: [{ calls: aliases.map((alias) => delegate(alias)) }, "One of four"],
      fine: "Fine",
      silent: (_request, { response }) =>
        response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders(),
      chatty: async (request, stream) => {
        for (; !request.closed; await sleep(100)) stream.send(": keep-alive\n\n");
      },
      stuck: [call("look")],
    },
  });
  const run = await (await rig.open()).run("team", "Go");
  await until(() => rig.tools.requests.length === 1);
  const waits = (await run.snapshot()).tasks.slice(2).map((task) => task.waiting_for);
  expect(waits).toEqual(["the model lab/small", "the model lab/small", "the tool look"]);

  const result = await run.result();
  expect(result).toMatchObject({ status: "completed", degraded: true });
  expect(result.tasks.slice(2)).toMatchObject(Array(3).fill({ reason: { code: "timeout_secs", limit: 4 } }));
  expect(rig.model.callsOf("boss")[1].results).toEqual([
    expect.stringContaining("Fine"),
    ...aliases.slice(1).map((alias) => expect.stringMatching(`^${alias}: stopped.*\n${alias} timed out`)),
  ]);
  await until(() => [...rig.model.requests, ...rig.tools.requests].every(({ closed }) => closed));
});
