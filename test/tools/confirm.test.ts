import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp } from "../rig/project.ts";
import { never, sendJson, until } from "../rig/server.ts";
import { endLeases } from "../rig/store.ts";
import { calls, failuresOf } from "../testing/rig.ts";
import { takes } from "./one-tool.ts";

const CONFIRM = {
  tool: "list_refunds",
  input: { charge: "args.charge" },
  done_when: "result.data.exists(r, r.metadata.key == call.key)",
};

/** The shop has two earlier refunds of the charge. `onRefund` gets a function that books the new one. */
async function setUpShop(onRefund, { confirm, read, has_more, ...more } = {}) {
  const refunds = [{ metadata: {} }, { metadata: { key: "earlier" } }];
  const define = ({ tool }) => [
    tool("refund", {
      ...takes({ charge: "string" }),
      action: { body_template: { charge: "{charge}", metadata: { key: "{call.key}" } } },
      confirm: { ...CONFIRM, ...confirm },
    }),
    tool("list_refunds", { ...takes({ charge: "string" }), action: { method: "GET" }, ...read }),
  ];
  const rig = await setUp({
    handlers: {
      refund: ({ body }, response) => onRefund(() => refunds.push(body), response),
      list_refunds: () => ({ data: refunds, has_more }),
    },
    agents: (tools) => ({ a: { tools: define(tools), must_call: ["refund"] } }),
    replies: { a: [call("refund", { charge: "ch_1" }), "Refunded"] },
    ...more,
  });
  return { ...rig, count: (name) => rig.tools.callsOf(name).length };
}

function bookAndHangUp(book, response) {
  book();
  response.destroy();
}

test("a write whose answer was lost is proved by its read, and nobody is asked", async () => {
  const rig = await setUpShop(bookAndHangUp);
  const { result, events } = await rig.run();

  expect(result).toMatchObject({ status: "completed", degraded: false });
  expect(rig.tools.requests.map(({ url }) => url)).toEqual(["/refund", "/list_refunds?charge=ch_1"]);
  expect(rig.model.requests[1].results).toEqual(["The answer was lost, but list_refunds shows that this was done."]);
  expect(events).toContainEqual(expect.objectContaining({ type: "tool.checked", tool: "list_refunds", is_done: true }));
});

test("a write that shows only on the second look is proved too", async () => {
  const rig = await setUpShop((book, response) => {
    sendJson(response, {}, 504);
    until(() => rig.count("list_refunds") === 1).then(book);
  });

  expect((await rig.run()).result.status).toBe("completed");
  expect([rig.count("refund"), rig.count("list_refunds")]).toEqual([1, 2]);
});

test("an earlier write like it proves nothing, so a person decides, and is told what was tried", async () => {
  const rig = await setUpShop((_book, response) => sendJson(response, {}, 500));
  const { result, dept, run } = await rig.run();
  const rule = expect.stringMatching(/HTTP 500.*list_refunds did not show that it was done/);
  expect(result.pending).toMatchObject([{ kind: "outcome_unknown", rule }]);

  await dept.resolve(result.pending[0].id, "done");
  expect((await (await dept.resume(run.id)).result()).status).toBe("completed");
  expect([rig.count("refund"), rig.count("list_refunds")]).toEqual([1, 3]);
});

const NONE_PENDING = "!result.data.exists(r, has(r.pending) && r.pending == call.key)";

test.each([
  [CONFIRM.done_when, "completed"],
  [NONE_PENDING, "waiting"],
  [NONE_PENDING, "waiting", "none"],
])("on the first page of a longer list, %s leaves the run %s (paging: %s)", async (done_when, status, paging) => {
  const read = { action: { method: "GET", paging } };
  const rig = await setUpShop(bookAndHangUp, { confirm: { done_when }, read, has_more: true });
  expect((await rig.run()).result.status).toBe(status);
});

test("a write whose process was killed is proved by the next", async () => {
  const rig = await setUpShop((book) => book() && never);
  const first = rig.start("run", "a", "Go");
  await until(() => rig.count("refund") === 1);
  await first.kill();
  await endLeases(rig);
  const dept = await rig.open();
  const [{ run_id: id }] = await dept.runs();

  expect((await (await dept.resume(id)).result()).status).toBe("completed");
  expect(rig.count("refund")).toBe(1);
});

test.each(["deny_tools", "require_approval"])("a read that is under %s is not made", async (gate) => {
  const rig = await setUpShop(bookAndHangUp, { team: pipeline([{ alias: "a", [gate]: ["list_refunds"] }, "b"]) });
  const { result } = await rig.run();

  expect(result.pending).toMatchObject([{ kind: "outcome_unknown", rule: expect.stringContaining("denied or gated") }]);
  expect(rig.count("list_refunds")).toBe(0);
});

test.each([
  [{ confirm: { tool: "list_refund" } }, /no tool "list_refund".*list_refunds/s],
  [{ confirm: { tool: "refund" } }, '"refund" is not a read'],
  [{ confirm: { input: { chrage: "args.charge" } } }, 'no argument "chrage"'],
  [{ confirm: { done_when: "response.ok" } }, '"response" is not known here'],
  [{ read: { approval: "human" } }, "has gates"],
])("%j is refused at load", async (change, cause) => {
  await expect((await setUpShop(bookAndHangUp, change)).run()).rejects.toThrow(cause);
});

test("dept check shows the read and its pages, and warns of a condition that an earlier write would meet", async () => {
  const read = { action: { method: "GET", paging: { by: "link" } } };
  const rig = await setUpShop(bookAndHangUp, { confirm: { done_when: "size(result.data) > 0" }, read });
  const { stdout, stderr } = await rig.cli("check", "a");

  expect(stdout + stderr).toContain("An earlier write like this one would pass for it");
  expect(stdout).toMatch(/list_refunds \(up to 20 pages\).*refund \(no gate; confirmed by list_refunds\)/s);
});

test("a fork's write has a key of its own, so the first run's write does not pass for it", async () => {
  const rig = await setUpShop((book, response) => {
    if (rig.count("refund") === 1) book();
    response.destroy();
  });
  const { dept, run } = await rig.run();
  const { pending } = await (await dept.fork(run.id, "a")).result();
  expect(pending).toMatchObject([{ kind: "approval" }]);

  expect((await (await dept.approve(pending[0].id)).result()).pending).toMatchObject([{ kind: "outcome_unknown" }]);
});

test("in dept test, the read's stub can prove a lost write", async () => {
  const rig = await setUpShop(bookAndHangUp, { confirm: { done_when: "size(result.data) > 0" } });
  const replies = { a: [calls(["refund", { charge: "ch_1" }]), "Refunded"] };
  const play = (data, more) =>
    failuresOf(
      rig,
      { replies, tools: { refund: { lost: true }, list_refunds: { response: { body: { data } } } }, ...more },
      "a",
    );

  expect(await play([{}])).toEqual([]);
  expect(await play([], { expect: { status: "waiting" } })).toEqual([]);
  expect(rig.tools.requests).toEqual([]);
});
