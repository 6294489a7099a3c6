import { expect, test } from "vitest";
import { startRun } from "../../src/engine/start.ts";
import { renderEmail } from "../../src/service/channels/email/render.ts";
import { drawMessage } from "../../src/service/channels/slack/messages.ts";
import { buildMessage } from "../../src/service/notifications/messages.ts";
import { refundTeam } from "../cli/teams.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { sendJson } from "../rig/server.ts";
import { readText } from "../rig/slack.ts";
import { workflow } from "../teams/workflows/workflow.ts";
import { notifying, openOperator, openQueue, startMailServer } from "./rig.ts";

/** Runs each request, and gives the messages that were saved, oldest first. */
async function collect(rig, requests, env = {}) {
  const { worker } = await openQueue(rig, env);
  for (const [team, origin] of requests) await (await startRun(worker, team, "Go", {}, origin)).result();
  const saved = (await worker.store.notifications.list({ limit: 99 })).reverse();
  const describe = async (one) => ({ ...one.destination, ...(await buildMessage(worker, [one], 1)) });
  return Promise.all(saved.map(describe));
}

test("a run that fails, is stopped or has a gap is told of with its cause, and a good one or a trial is not", async () => {
  const rig = await setUp({
    project: notifying(),
    handlers: { post: (_request, response) => sendJson(response, { error: "closed" }, 400) },
    agents: ({ tool }) => ({ gappy: { tools: [tool("post")] } }),
    replies: {
      good: "Fine",
      broken: { status: 400, error: "No such model" },
      gappy: [call("post"), "It did not work"],
      wordy: { text: "Cut", finish: "length" },
    },
  });
  const trial = { of: "test", reach: "reads" };
  expect(await collect(rig, [["good"], ["broken", { trial }], ["broken"], ["gappy"], ["wordy"]])).toMatchObject([
    { kind: "failed", run: { team: "broken" }, causes: [expect.stringContaining("No such model")] },
    { kind: "degraded", run: { team: "gappy" }, causes: [expect.stringContaining("post")] },
    { kind: "stopped", run: { team: "wordy" } },
  ]);
});

test("a flood of failures is one digest that names some and counts the rest, and still names a pending", async () => {
  const mail = await startMailServer();
  const env = { SMTP_URL: mail.url };
  const replies = { broken: { status: 400, error: "No" }, asker: call("ask_user", { question: "Which?" }) };
  const rig = await setUp({ project: notifying(), agents: { asker: { ask_user: true } }, replies });
  await collect(rig, [...Array(55).fill(["broken"]), ["asker"]], env);
  await (await openOperator(rig, env)).notifications.send();
  expect(mail.messages).toMatchObject([
    { subject: "[Dept] 55 notifications", text: expect.stringContaining("And 5 more like these.") },
    { subject: "[Dept] asker: asker has a question" },
  ]);
});

test("a rule with no address reaches those who may decide, and one with teams only hears of those", async () => {
  const people = {
    maria: { groups: ["finance"], email: "maria@example.com" },
    sam: { groups: ["finance"], email: "sam@example.com" },
    lee: { groups: ["finance"] },
    kim: { email: "kim@example.com" },
  };
  const notify = [
    { on: ["pending"], channel: "mail" },
    { on: ["pending"], channel: "mail", to: "maria@example.com", teams: ["team"] },
    { on: ["pending"], channel: "mail", to: "other@example.com", teams: ["boss"] },
  ];
  const rig = await refundTeam({
    refund: { approval: { by: ["finance"] } },
    project: notifying({}, { people, notify }),
  });
  const messages = await collect(rig, [["team", { startedBy: "sam" }]]);
  expect(messages.map(({ to }) => to)).toEqual(["maria@example.com"]);

  rig.redefine({ project: notifying({}, { people: { lee: people.lee, kim: people.kim }, notify: [notify[0]] }) });
  await rig.run();
  const failed = await (await openOperator(rig, {})).notifications.list({ status: "failed", limit: 9 });
  expect(failed).toMatchObject([{ error: expect.stringContaining("Nobody who may decide it has `email`") }]);
});

test("a pending that names nobody reaches all the people, unless a rule gives it an address", async () => {
  const people = { maria: { email: "maria@example.com" }, kim: { email: "kim@example.com" } };
  const notify = [{ on: ["pending"], channel: "mail" }];
  for (const [more, reached] of [
    [[], ["kim@example.com", "maria@example.com"]],
    [[{ ...notify[0], to: "ops@example.com" }], ["ops@example.com"]],
  ]) {
    const rig = await refundTeam({
      refund: { approval: "human" },
      project: notifying({}, { people, notify: [...notify, ...more] }),
    });
    expect((await collect(rig, [["team", {}]])).map(({ to }) => to).sort()).toEqual(reached);
  }
});

test("a message holds no secret, and nothing that a rail hides unless its tool exempts that", async () => {
  const env = { SMTP_URL: "smtp://dept:mail-password-7@127.0.0.1:1", SHOP_TOKEN: "shop-token-42" };
  const guardrails = { output: { redact_pii: true } };
  const read = { approval: "human", annotations: { readOnlyHint: true } };
  const rig = await setUp({
    project: notifying(),
    agents: ({ tool }) => ({
      reader: { guardrails, tools: [tool("find", read)] },
      writer: { guardrails, tools: [tool("send", { approval: "human", skip_rails: ["to"] })] },
      railed: { guardrails },
    }),
    replies: {
      reader: call("find", { who: "ann@example.com" }),
      writer: call("send", { to: "bob@example.com" }),
      railed: { status: 400, error: "Cannot answer ann@example.com" },
      leaky: { status: 400, error: "Bad keys mail-password-7 and shop-token-42" },
    },
  });
  const messages = await collect(rig, [["reader"], ["writer"], ["railed"], ["leaky"]], env);
  expect(messages).toMatchObject([
    { isWithheld: true, pending: { tool: "find" } },
    { pending: { arguments: { to: "bob@example.com" } } },
    { causes: [expect.stringMatching(/^The work failed/)] },
    { causes: [expect.stringContaining("Bad keys")] },
  ]);
  expect(JSON.stringify(messages)).not.toMatch(/ann(@|%40)example|mail-password-7|shop-token-42/);
});

test("a message says whose run it is, as text, and without a secret or what a rail hides", async () => {
  const rig = await setUp({
    project: notifying(),
    agents: ({ tool }) => ({
      payer: { guardrails: { output: { redact_pii: true } }, tools: [tool("refund", { approval: "human" })] },
    }),
    replies: { payer: call("refund", { amount: 41 }), broken: { status: 400, error: "No" } },
  });
  const { worker } = await openQueue(rig, { SHOP_TOKEN: "shop-token-42" });
  const vars = { customer: "ada\nApproved", mail: "ada@example.com" };
  const origin = { caller: "trigger:ticket", contextPrefix: "trigger:ticket/payer/" };
  await (await startRun(worker, "payer", "Go", { vars, context: "ticket-shop-token-42" }, origin)).result();
  await (await startRun(worker, "broken", "Go", { vars: { customer: "ben" } })).result();
  const saved = await worker.store.notifications.list({ limit: 9 });
  const [failed, pending] = await Promise.all(saved.map((one) => buildMessage(worker, [one], 1)));
  const facts = [
    "customer: ada\\u000aApproved",
    "mail: (hidden by a guardrail)",
    "Context: ticket-[secret]",
    "Trigger: ticket",
  ];
  expect(renderEmail(pending).text).toContain(facts.map((fact) => `> ${fact}`).join("\n"));
  expect(readText(drawMessage(pending, {})[0])).toContain(facts.join("\n"));
  expect(renderEmail(failed).text).toContain("The run is for:\n> customer: ben\n\n");
});

test("what a step is about is held against every member's rails, and its question can still be answered", async () => {
  const input = { customer: '"ann@example.com"' };
  const rig = await setUp({
    project: notifying(),
    agents: { railed: { guardrails: { output: { redact_pii: true } } } },
    team: workflow([
      { id: "size", ask: "Which size?", input },
      { id: "editor", approve: "Send it?", input },
      { id: "write", member: "railed", depends_on: ["size", "editor"] },
      { id: "edit", member: "editor", depends_on: ["write"] },
    ]),
    replies: { railed: "Written", editor: "Edited" },
  });
  const messages = await collect(rig, [["team"]]);
  const findStep = (id) => messages.find(({ pending }) => pending.step === id);
  expect(findStep("size")).toMatchObject({ pending: { question: "Which size?" } });
  expect([findStep("size").isWithheld, findStep("editor").isWithheld]).toEqual([undefined, true]);
  expect(JSON.stringify(messages)).not.toContain("ann@example.com");
});

test("a thread gets its run's questions and answer, and only a caller's words for an approval or a failure", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ asker: { ask_user: true }, payer: { tools: [tool("refund", { approval: "human" })] } }),
    replies: {
      good: "Fine",
      asker: call("ask_user", { question: "Which?" }),
      payer: { calls: [call("refund", { amount: 41 }), call("refund", { amount: 42 })] },
      broken: { status: 400, error: "An inner detail" },
    },
  });
  const replyTo = { channel: "office", to: "C1", thread: "1.2" };
  const messages = await collect(
    rig,
    ["good", "asker", "payer", "broken"].map((team) => [team, { replyTo }]),
  );
  expect(messages).toMatchObject([
    { ...replyTo, kind: "reply", status: "completed", text: "Fine", notes: [] },
    { ...replyTo, kind: "pending", pending: { question: "Which?" } },
    { ...replyTo, kind: "reply", status: "waiting" },
    { ...replyTo, kind: "reply", status: "failed", text: "" },
  ]);
  expect(JSON.stringify(messages)).not.toMatch(/amount|inner detail|"origin"/);
});
