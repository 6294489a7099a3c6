import { expect, test } from "vitest";
import { openDoomed } from "../rig/crash.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { gate, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";
import { workflow } from "../teams/workflows/workflow.ts";
import { startMcp, tool } from "../tools/mcp/mock.ts";
import { FINANCE, REFUND_SCHEMA, refund, retell, serveToPeople, setUpBilling } from "./rig.ts";

test("the changed call is what is sent and counted, the model is told, and the record has both", async () => {
  const gates = { approval: { when: "total > 50", by: ["finance"] }, max_amount: 100 };
  const replies = [refund(80, { memo: "Late" }), refund(30, { order: "8" }), retell];
  const rig = await setUpBilling(gates, { replies });
  const { start, approve, tokens, adminToken } = await serveToPeople(rig);
  const run = await start(adminToken);
  expect(run.pending[0].input_schema).toEqual(REFUND_SCHEMA);
  const { body: done } = await approve(tokens.noor, run, { arguments: { amount: "20", memo: null } });

  expect(rig.sent()).toEqual([
    { order: "7", amount: 20 },
    { order: "8", amount: 30 },
  ]);
  expect(rig.model.callsOf("billing")[1].results[0]).toMatch(/A person changed .*\{"amount":20,"memo":null\}/);
  const changed = { from: { order: "7", amount: 80, memo: "Late" }, to: { order: "7", amount: 20 } };
  expect(done).toMatchObject({ status: "completed", actions: [{ arguments: changed.to }, {}] });
  expect(done.decisions.map((one) => one.changed)).toEqual([changed]);
});

test("a change that any gate refuses leaves the pending open, while another process holds the run", async () => {
  const finish = gate();
  const gates = {
    approval: { when: "args.amount > 50" },
    max_amount: { per_call: 200, per_context: 150 },
    requires: ["look_up"],
  };
  const rig = await setUp({
    env: { SHOP_API_KEY: "sk-very-secret-value-1234" },
    team: hub(["boss", "billing", "slow"]),
    agents: ({ tool }) => ({
      billing: {
        guardrails: { output: { deny: ["bribe"] } },
        credential_slots: [{ ref: "shop", env: "SHOP_API_KEY", allowed_hosts: ["shop.example.com"] }],
        tools: [tool("look_up"), tool("refund", { input_schema: REFUND_SCHEMA, ...gates })],
      },
    }),
    replies: {
      boss: [{ calls: [delegate("billing"), delegate("slow")] }, "Done"],
      billing: [call("look_up", { order: "7" }), refund(10), refund(80), retell],
      slow: () => finish.then(() => "Late"),
    },
  });
  const [holder, other] = [await rig.open(), await rig.open()];
  const run = await holder.run("team", "Go");
  const { id } = await until(async () => (await other.pending())[0]);
  for (const [changes, cause] of [
    [{ amount: "much" }, "amount must be number"],
    [{ amount: 2000 }, "must be <= 1000"],
    [{ order: null }, "order must be string"],
    [{ amonut: 20 }, 'Did you mean "amount"?'],
    [{ amount: Number.NaN }, "not an exact number"],
    [{ amount: 201 }, "at most 200 in one call"],
    [{ amount: 141 }, "10 of 150 is used in this context, so 141 is too much.\n"],
    [{ order: "8" }, 'look_up with {"order":"8"}'],
    [{ memo: "A Bribe" }, "forbidden phrase"],
    [{ memo: "sk-very-secret-value-1234" }, "hold a secret"],
    [{ amount: 10 }, "same write"],
    [[20], "not an object"],
  ]) {
    await expect(other.approve(id, { arguments: changes })).rejects.toThrow(cause);
  }
  expect(await other.pending()).toMatchObject([{ id, arguments: { amount: 80 } }]);

  expect((await other.approve(id, { arguments: { amount: 140 } })).isLocal).toBe(false);
  await expect(other.approve(id, { arguments: { amount: 1 } })).rejects.toMatchObject({ code: "conflict" });
  await until(() => rig.tools.callsOf("refund").length === 2);
  finish.open();
  expect((await run.result()).status).toBe("completed");
  expect(rig.tools.callsOf("refund").map(({ raw }) => JSON.parse(raw).amount)).toEqual([10, 140]);
});

test("wherever the process dies after a change, the changed call is sent once and the old one never", async () => {
  const rig = await setUpBilling(GATED);
  for (const more of [0, 1, 2, 3]) {
    const before = rig.sent().length;
    const { dept, result } = await rig.run();
    const doomed = await openDoomed(rig.dir, result.last_event_id + more);
    await (await doomed.approve(result.pending[0].id, { arguments: { amount: 20 } })).result().catch(() => {});
    await doomed.close();
    let resumed = await (await dept.resume(result.run_id)).result();
    for (const { id, kind, arguments: args, request } of resumed.pending) {
      expect([kind, args.amount, JSON.parse(request.body).amount]).toEqual(["outcome_unknown", 20, 20]);
      resumed = await (await dept.resolve(id, rig.sent().length > before ? "done" : "retry")).result();
    }
    expect(resumed.output).toContain('{"amount":20}');
    expect(rig.sent().slice(before)).toEqual([{ order: "7", amount: 20 }]);
    await dept.close();
  }
});

test("a fork's repeat is approved once with its change, and a run that is moved to another request asks again", async () => {
  const rig = await setUpBilling(GATED);
  const { dept, run, result } = await rig.run();
  await (await dept.approve(result.pending[0].id)).result();
  const fork = await (await dept.fork(run.id, "billing")).result();
  expect(fork.pending[0].causes[0].code).toBe("repeat");
  expect((await (await dept.approve(fork.pending[0].id, { arguments: { amount: 5 } })).result()).status).toBe(
    "completed",
  );

  const second = await (await dept.run("billing", "Go")).result();
  const doomed = await openDoomed(rig.dir, second.last_event_id + 1);
  await (await doomed.approve(second.pending[0].id, { arguments: { amount: 6 } })).result().catch(() => {});
  await doomed.close();
  rig.regate({ ...GATED, action: { url: `${rig.tools.url}/refund/v2` } });
  const { pending } = await (await dept.resume(second.run_id, { repin: true })).result();
  expect(pending).toMatchObject([{ arguments: { amount: 6 }, request: { url: `${rig.tools.url}/refund/v2` } }]);
  expect(rig.sent().map(({ amount }) => amount)).toEqual([80, 5]);
});

test("a function, an MCP tool, a kit's tool and a tool step can be changed, and an approve step cannot", async () => {
  const inputSchema = { type: "object", properties: { amount: { type: "integer" } } };
  const server = await startMcp([tool("pay", { inputSchema })]);
  const rig = await setUp({
    project: { network: { allow_private: [server.host] }, mcp_servers: { bank: server.http } },
    agents: {
      payer: {
        mcp_servers: [{ name: "bank", ...GATED }],
        workspace: { access: "write" },
        tools: [{ name: "book", input_schema: inputSchema, ...GATED }],
      },
    },
    replies: {
      payer: [
        { calls: [call("bank__pay", { amount: 9 }), call("write_file", { path: "a.txt", content: "9" })] },
        retell,
      ],
    },
    team: {
      ...workflow([
        { id: "payer", member: "payer" },
        { id: "book", member: "payer", tool: "book", input: { amount: 9 } },
        { id: "sign", approve: "Go on?", input: { amount: 9 } },
      ]),
      require_approval: ["write_file"],
    },
  });
  const dept = await rig.open({ functions: { payer: { book: ({ amount }) => `Booked ${amount}` } } });
  const run = await dept.run("team", "Go");
  const approve = async (name, changes) => {
    const { id } = (await run.result()).pending.find((one) => one.tool === name);
    return dept.approve(id, { arguments: changes });
  };
  await expect(approve("bank__pay", { amount: 1.5 })).rejects.toThrow("do not match the schema");
  await expect(approve("sign", { amount: 2 })).rejects.toThrow("A step's approval cannot change");
  for (const name of ["bank__pay", "book"]) await approve(name, { amount: 2 });
  await approve("write_file", { path: "b.txt" });
  await approve("sign", { amount: 9 });
  const { status, actions, tasks } = await run.result();
  expect([status, tasks.find(({ task }) => task === "book").output]).toEqual(["completed", "Booked 2"]);
  expect(actions.map((action) => action.arguments)).toEqual([
    { amount: 2 },
    { path: "b.txt", content: "9" },
    { amount: 2 },
  ]);
});

test("a call that has been sent keeps its arguments", async () => {
  const rig = await setUpBilling({}, { handlers: { refund: (_request, response) => void response.destroy() } });
  const { dept, result } = await rig.run();
  await expect(dept.approve(result.pending[0].id, { arguments: { amount: 1 } })).rejects.toThrow("outcome is unknown");
  rig.regate(FINANCE);
  const [again] = (await (await dept.resolve(result.pending[0].id, "retry", "", { by: "noor" })).result()).pending;
  await expect(dept.approve(again.id, { by: "noor", arguments: { amount: 1 } })).rejects.toThrow(
    "before it is first sent",
  );
});
