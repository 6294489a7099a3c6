import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recordTest } from "../../src/quality/testing/record.ts";
import { setUpEvaluation } from "../evaluation/rig.ts";
import { setUp } from "../rig/project.ts";
import { calls, failuresOf, testsOf } from "../testing/rig.ts";
import { forCustomer, forget, PER_CUSTOMER, recall, remember } from "./rig.ts";

// Every reply here is scripted.

const vars = { customer_id: "7" };

test("an evaluation has its case's memories and its own, and neither reads nor changes the stored ones", async () => {
  const script = [[remember("Likes walnuts"), "Done"]];
  const rig = await setUpEvaluation({
    agents: { desk: PER_CUSTOMER },
    replies: { desk: (request) => script[0][request.turn] },
  });
  const { dept } = await rig.run("Go", forCustomer("7"));
  const stored = await dept.memories();
  rig.model.requests.length = 0;
  const changes = [remember("Likes plums"), forget("mem_1"), forget(stored[0].id), recall("like")];
  script[0] = [{ calls: changes }, "Done"];

  const one = { input: "Go", vars, memories: { desk: ["Likes figs", "Likes dates"] }, expected: "Done" };
  const { attempts } = await rig.evaluate([one], { writes: "allowed" });
  const [first, second] = rig.model.requests;
  expect([attempts[0].verdict, first.raw.match(/Likes \w+/g)]).toEqual(["passed", ["Likes dates", "Likes figs"]]);
  expect(second.results.slice(1, 3)).toEqual(["Forgotten.", "You have no note with that id."]);
  expect(second.results[3].match(/Likes \w+/g)).toEqual(["Likes plums", "Likes dates"]);
  expect(await dept.memories()).toEqual(stored);
  expect(await rig.faultsIn([{ ...one, memories: { dsek: [] } }])).toEqual(['1: "dsek" is not an agent with memory.']);
});

test("a test can give memories, marked ones too, and expect what is remembered", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ desk: { ...PER_CUSTOMER, tools: [tool("send", { approval: undefined })] } }),
  });
  const replies = { desk: [calls(["remember", { text: "Likes figs" }], ["send", {}]), "Done"] };
  const base = { vars, replies, tools: { send: "Sent" } };
  const made = [{ tool: "remember", arguments: { text: "Likes figs" } }];
  expect(await failuresOf(rig, { ...base, memories: { desk: ["Clean"] }, expect: { calls: made } }, "desk")).toEqual(
    [],
  );
  const memories = { desk: [{ text: "Planted", outside: true }] };
  expect(await failuresOf(rig, { ...base, memories, expect: { status: "waiting" } }, "desk")).toEqual([]);
});

test("a recording of a run that remembered replays, and holds no memory's text", async () => {
  const replies = [
    remember("Likes walnuts"),
    recall("likes"),
    (request) => forget(/mem_\w+/.exec(request.results[0])[0]),
    remember("Likes figs"),
    "Done",
  ];
  const rig = await setUpEvaluation({ agents: { desk: PER_CUSTOMER }, replies: { desk: replies } });
  await rig.run("Go", forCustomer("7"));
  const { result } = await rig.run("Go", forCustomer("7"));
  const text = readFileSync(join(rig.dir, await recordTest(rig.worker, result.run_id)), "utf8");
  expect([/walnuts|figs/.test(text), text.includes("Your notes from earlier work")]).toEqual([false, true]);
  expect((await testsOf(rig.dir)).map(({ failures }) => failures)).toEqual([[]]);
});
