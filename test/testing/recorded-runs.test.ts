import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { openWorker } from "../../src/engine/open.ts";
import { recordTest } from "../../src/quality/testing/record.ts";
import { setUpWith, startMock } from "../a2a/client/mock.ts";
import { call, delegate } from "../rig/model-server.ts";
import { MODES, setUpMode } from "../rig/modes.ts";
import { hub, pipeline, setUp } from "../rig/project.ts";
import { sendJson } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { setUpCoder } from "../teams/coding-rig.ts";
import { testsOf } from "./rig.ts";

// Whatever a run has been through, its recording passes or is refused. Every reply here is scripted.

const rest = async (run) => (await run).result();
const retell = ({ results }) => results[0];

async function record({ dir }, { run_id }) {
  const worker = await openWorker({ dir, env: {} });
  onTestFinished(() => worker.close());
  return parse(readFileSync(join(dir, await recordTest(worker, run_id)), "utf8")).tests[0];
}

async function expectReplayed(rig, result) {
  const recorded = await record(rig, result);
  const before = [rig.model.requests.length, rig.tools.requests.length];
  expect((await testsOf(rig.dir)).flatMap(({ failures }) => failures)).toEqual([]);
  expect([rig.model.requests.length, rig.tools.requests.length]).toEqual(before);
  expect(recorded.expect.status).toBe(result.status);
  return recorded;
}

async function expectRefused(rig, result, cause) {
  await expect(record(rig, result)).rejects.toThrow(cause);
  expect(existsSync(join(rig.dir, "tests"))).toBe(false);
}

test.each(MODES)("$mode: a run replays, and so does its fork, which asked about a repeated write", async (mode) => {
  const rig = await setUpMode(mode, {
    second: (tools) => ({ tools: [tools.tool("refund")] }),
    replies: { second: [call("refund"), "Answer of second"] },
  });
  const { dept, result } = await rig.run();
  await expectReplayed(rig, result);
  const { pending } = await rest(dept.fork(result.run_id, "second"));
  expect((await expectReplayed(rig, await rest(dept.approve(pending[0].id)))).decisions).toBeUndefined();
});

test("a fork replays with the approvals, answers, threads and costs of the work that it reused", async () => {
  const again = ({ results }) =>
    delegate("billing", "Thanks", { context_id: /context_id: (\S+);/.exec(results[0])[1] });
  const rig = await setUp({
    team: hub(["desk", "billing", "writer"]),
    agents: (tools) => ({ billing: { tools: [tools.tool("refund", GATED)], ask_user: true } }),
    replies: {
      desk: [delegate("billing"), again, delegate("writer"), "Settled"],
      billing: [call("ask_user", { question: "Which?" }), call("refund"), "Refunded", "Welcome"],
      writer: "Written",
    },
  });
  const { dept, result } = await rig.run();
  const { pending } = await rest(dept.answer(result.pending[0].id, "The teapot"));
  const first = await expectReplayed(rig, await rest(dept.approve(pending[0].id)));
  const fork = await rest(dept.fork(result.run_id, "writer"));
  const second = await expectReplayed(rig, await rest(dept.fork(fork.run_id, "writer")));
  expect(second.decisions).toMatchObject([{ answer: "The teapot" }, { approve: "refund" }]);
  expect(second.recording).toEqual(first.recording);
});

test("a fork with an edited brief is refused, and so is one whose repeated write was denied", async () => {
  const rig = await setUp({
    agents: (tools) => ({ billing: { tools: [tools.tool("refund")] } }),
    replies: { billing: [({ brief }) => (brief === "Wait" ? "No" : call("refund")), "Done"] },
  });
  const { dept, run } = await rig.run();
  await expectRefused(rig, await rest(dept.fork(run.id, "billing", { brief: "Wait" })), "brief");
  const { pending } = await rest(dept.fork(run.id, "billing"));
  await expectRefused(rig, await rest(dept.deny(pending[0].id)), /refund.*fork/s);
});

test("a retry that went on from a failure replays, and one whose hub had answered already is refused", async () => {
  let isDown = true;
  const replies = { one: "One", two: () => (isDown ? { status: 400 } : "Two") };
  const piped = await setUp({ team: pipeline(["one", "two"]), replies });
  const led = await setUp({
    team: hub(["desk", "one", "two"]),
    replies: { ...replies, desk: [delegate("two"), delegate("one"), "Done"] },
  });
  const runs = [await piped.run(), await led.run()];
  isDown = false;
  const [mended, patched] = await Promise.all(runs.map(({ dept, run }) => rest(dept.retry(run.id))));
  await expectReplayed(piped, mended);
  await expectRefused(led, patched, "retried");
});

test.each([
  ["max_turns", 2, 9],
  ["max_tokens", 1, 1_000_000],
])("a run that %s stopped replays, before and after it is resumed", async (limit, low, high) => {
  const desk = ({ turn, body }) => (turn < 3 && body.tool_choice !== "none" ? delegate("one", `Part ${turn}`) : "Done");
  const rig = await setUp({ team: hub(["desk", "one"]), replies: { desk, one: "One" } });
  const { dept, run, result } = await rig.run("Go", { limits: { [limit]: low } });
  await expectReplayed(rig, result);
  rmSync(join(rig.dir, "tests"), { recursive: true });
  await expectReplayed(rig, await rest(dept.resume(run.id, { limits: { [limit]: high } })));
});

test("a resumed run whose hub had been refused a hop is refused", async () => {
  const desk = ({ turn, body }) => (turn < 3 && body.tool_choice !== "none" ? delegate("one", `Part ${turn}`) : "Done");
  const rig = await setUp({ team: hub(["desk", "one"]), replies: { desk, one: "One" } });
  const { dept, run } = await rig.run("Go", { limits: { max_hops: 1 } });
  const resumed = await rest(dept.resume(run.id, { limits: { max_hops: 9 } }));
  await expectRefused(rig, resumed, /desk had a call of delegate that was refused.*It was resumed/s);
});

test("a run that was compacted replays, on its whole history", async () => {
  let turn = 0;
  const rig = await setUp({
    agents: (tools) => ({ reader: { compact_at_tokens: 3500, tools: [tools.tool("page", READ_ONLY)] } }),
    handlers: { page: () => "lorem ipsum ".repeat(250) },
    replies: {
      reader: ({ raw }) => ({
        ...(raw.includes("Write a summary")
          ? { text: "Some are read" }
          : ++turn < 8
            ? { calls: [call("page", { n: turn })] }
            : { text: "All read" }),
        usage: { prompt_tokens: Math.ceil(raw.length / 3), completion_tokens: 5 },
      }),
    },
  });
  const { result, events } = await rig.run();
  expect(events.some(({ summary }) => summary)).toBe(true);
  await expectReplayed(rig, result);
});

test("an attachment that is named by its id replays", async () => {
  const idIn = (text) => /file_[0-9a-f]{20}/.exec(text)?.[0];
  const rig = await setUp({
    team: hub(["desk", "clerk"]),
    replies: {
      desk: [({ brief }) => delegate("clerk", "Read it", { files: [idIn(brief)] }), "Done"],
      clerk: [({ brief }) => call("read_attachment", { file: idIn(brief) }), retell],
    },
  });
  const files = [{ name: "bill.txt", media_type: "text/plain", data: Buffer.from("Teapot, $40\n".repeat(9000)) }];
  const { result } = await rig.run("Go", { files });
  await expectReplayed(rig, result);
});

test("a write whose answer was lost replays as a person settled it", async () => {
  const rig = await setUp({
    agents: (tools) => ({ billing: { tools: [tools.tool("refund")] } }),
    handlers: { refund: (_request, response) => void response.socket.destroy() },
    replies: { billing: [call("refund"), retell] },
  });
  const { dept, result } = await rig.run();
  await expectReplayed(rig, result);
  rmSync(join(rig.dir, "tests"), { recursive: true });
  await expectReplayed(rig, await rest(dept.resolve(result.pending[0].id, "done")));
});

test("a run that had a note is refused", async () => {
  const rig = await setUp({
    agents: (tools) => ({ billing: { tools: [tools.tool("refund", GATED)] } }),
    replies: { billing: [call("refund"), "Done"] },
  });
  const { dept, run, result } = await rig.run();
  await rest(dept.note(run.id, "billing", "Be brief"));
  await expectRefused(rig, await rest(dept.approve(result.pending[0].id)), "note");
});

test("remote and coding agents replay with neither reached", async () => {
  const mock = await startMock((task) => task.finish("Booked"));
  const rigs = [await setUpWith(mock), await setUpCoder([[{ say: "Coded" }]])];
  for (const rig of rigs) await expectReplayed(rig, (await rig.run()).result);
  expect([mock.messages.length, rigs[1].prompts().length]).toEqual([1, 1]);
});

test.each([
  ["was told of a next page", undefined, false],
  ["read a list that was cut short", { by: "link", max_pages: 1 }, true],
])("a run that %s replays", async (_case, paging, degraded) => {
  const rig = await setUp({
    handlers: { list: (_request, response) => sendJson(response, [1], 200, { link: "</list?page=2>; rel=next" }) },
    agents: ({ tool }) => ({ a: { tools: [tool("list", { action: { method: "GET", paging } })] } }),
    replies: { a: [call("list"), retell] },
  });
  const { result } = await rig.run();

  expect(result.degraded).toBe(degraded);
  await expectReplayed(rig, result);
});
