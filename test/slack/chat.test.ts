import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { writeFiles } from "../rig/project.ts";
import { until } from "../rig/server.ts";
import { GUEST, LEE, listButtons, MARIA, OMAR, OTHER_BOT, readText, SAM, STRANGER, setUpSlack } from "../rig/slack.ts";
import { workflow } from "../teams/workflows/workflow.ts";

const OFFICE = { run: "desk", chat: { channel: "office" } };
const IN_GENERAL = { channel: "general" };

/** It says whom it serves, in which turn, and what it was asked. */
const echo = ({ body: { messages }, turn }) =>
  `${/Serve (\w+)/.exec(JSON.stringify(messages[0]))[1]}, turn ${turn}: ${messages.at(-1).content}`;

function setUpChat({ trigger = {}, files = {}, ...more } = {}) {
  return setUpSlack({
    replies: { desk: echo },
    agents: { desk: { system_prompt: "You are desk. Serve {vars.user}." } },
    files: { "triggers/office.yaml": { ...OFFICE, ...trigger }, ...files },
    ...more,
  });
}

test.each([
  ["Socket Mode", false],
  ["signed requests", true],
])("by %s, a thread is a context, each message has its own author, and starts one run", async (_way, http) => {
  const events = ["app_mention", "message.im", "message.channels"];
  const rig = await setUpChat({ http, slack: { events } });
  const { slack } = rig;
  const server = await rig.serve();

  const first = await slack.say(LEE, "@dept is 1 < 2 & see https://example.com/a?b=1&c", IN_GENERAL);
  const answer = await rig.waitFor("U0LEE, turn 0: is 1 < 2 & see ");
  expect(answer).toMatchObject({ channel: "C0GENERAL", thread_ts: first.ts });
  expect(readText(answer)).toContain("https://example.com/a?b=1&c");
  await Promise.all(slack.deliveries.slice().map(slack.redeliver));

  await slack.say(SAM, "@dept and me?", { ...IN_GENERAL, thread: first.ts });
  expect((await rig.waitFor("U0SAM, turn 1: and me?")).thread_ts).toBe(first.ts);
  const direct = await slack.say(SAM, "between us");
  expect(await rig.waitFor("U0SAM, turn 0: between us")).toMatchObject({ channel: "D0SAM", thread_ts: direct.ts });

  await slack.say(SAM, "not for the app", IN_GENERAL);
  await slack.say(OTHER_BOT, "@dept hello from a bot", IN_GENERAL);
  await slack.say(SAM, "an edit", { subtype: "message_changed" });
  // Slack has echoed the app's own answers too.
  await until(() => slack.deliveries.every(({ ack }) => ack));
  expect(slack.deliveries.some(({ payload }) => payload.event?.user === slack.botUser)).toBe(true);
  expect((await server.listRuns()).map(({ caller }) => caller)).toEqual(Array(3).fill("trigger:office"));
});

test("a run that names no user is not given that of a thread's earlier author", async () => {
  const rig = await setUpChat();
  const server = await rig.serve();
  await rig.slack.say(LEE, "hello");
  await rig.waitFor("U0LEE, turn 0");
  const [{ context_id: context }] = await server.listRuns();
  await expect((await rig.open()).run("desk", "And?", { context })).rejects.toThrow(/needs a value for user/);
});

test("an author cannot approve their own request, and the thread is not shown it", async () => {
  const rig = await setUpChat({
    replies: { desk: [call("refund", { order: "A-77" }), "Refunded."] },
    agents: (tools) => ({ desk: { tools: [tools.tool("refund", { approval: { by: ["finance"] } })] } }),
  });
  const { slack } = rig;
  await rig.serve();
  const { ts } = await slack.say(MARIA, "@dept refund it", IN_GENERAL);
  const card = await rig.waitFor("needs approval for refund");
  await slack.click(MARIA, card, "Approve");
  expect(rig.readPrivate(MARIA)).toMatch(/maria started this run/);
  await slack.click(OMAR, card, "Approve");
  expect((await rig.waitFor("Refunded.")).thread_ts).toBe(ts);
  expect(slack.messages.filter(({ thread_ts }) => thread_ts === ts).map(readText)).not.toContainEqual(
    expect.stringContaining("A-77"),
  );
});

test("a question is asked in the thread, where its author answers it without being in people", async () => {
  const rig = await setUpChat({
    trigger: { chat: { channel: "office", guests: true } },
    project: { notify: [] },
    replies: { desk: [call("ask_user", { question: "Which order?" }), ({ results }) => `Heard ${results[0]}`] },
    agents: { desk: { ask_user: true } },
  });
  const { slack } = rig;
  await rig.serve();
  const { ts } = await slack.say(LEE, "@dept where is my parcel?", IN_GENERAL);
  const card = await rig.waitFor("Which order?");
  expect([card.thread_ts, listButtons(card)]).toEqual([ts, ["Answer", "Deny"]]);
  await slack.click(GUEST, card, "Answer");
  expect(slack.messages.at(-1)).toMatchObject({ visibleTo: GUEST, thread_ts: ts });

  await slack.click(LEE, card, "Answer");
  expect(await slack.submit(LEE, { "Your answer": "Order 1042" })).toEqual({});
  expect(readText(await rig.waitFor("Heard"))).toContain("Order 1042");
  expect(await rig.waitFor("Answered by slack:U0LEE")).toBe(card);
});

test("of an ask step, the thread and its author see only the question, and the staff also what it is about", async () => {
  const rig = await setUpChat({
    trigger: { run: "team" },
    team: workflow([
      { id: "draft", member: "desk" },
      { id: "size", ask: "Which size?", depends_on: ["draft"] },
    ]),
    replies: { desk: "An inner note" },
  });
  const { slack } = rig;
  await rig.serve();
  const { ts } = await slack.say(LEE, "@dept order a shirt", IN_GENERAL);
  const findCard = (thread) => slack.messages.find((one) => one.thread_ts === thread && listButtons(one).length > 0);
  const [inThread, forStaff] = [await until(() => findCard(ts)), await until(() => findCard(undefined))];
  expect(readText(forStaff)).toContain("An inner note");

  await slack.click(LEE, inThread, "Answer");
  for (const shown of [inThread, slack.views.get(LEE)].map(readText)) {
    expect(shown).toContain("Which size?");
    expect(shown).not.toMatch(/inner note|\.yaml|U0LEE/);
  }
  expect(await slack.submit(LEE, { "Your answer": "Large" })).toEqual({});
  await until(() => readText(inThread).includes("Answered"));
  expect(readText(inThread)).not.toContain("inner note");
});

test("guests and other workspaces reach only a trigger that takes them, and what they write is outside text", async () => {
  const rig = await setUpChat({
    replies: { desk: "For staff.", lobby: [call("note"), "Noted."] },
    agents: (tools) => ({ lobby: { tools: [tools.tool("note", { approval: undefined })] } }),
    files: {
      "triggers/visitors.yaml": { run: "lobby", chat: { channel: "office", guests: true }, when: "message.direct" },
    },
  });
  const { slack } = rig;
  const server = await rig.serve();
  for (const user of [GUEST, STRANGER]) {
    const { ts } = await slack.say(user, "@dept hello", IN_GENERAL);
    expect((await rig.waitFor("Only members of this workspace")).thread_ts).toBe(ts);
  }
  expect(await server.listRuns()).toEqual([]);

  await slack.say(LEE, "hello");
  await rig.waitFor("For staff.");
  await slack.say(GUEST, "hello");
  expect(readText(await rig.waitFor("needs approval for note"))).toContain("a Slack message from U0GUEST");
  expect((await server.listRuns()).map(({ name }) => name).sort()).toEqual(["desk", "lobby"]);
});

test("a refusal is said in the thread once, in words that name no file", async () => {
  const rig = await setUpChat({
    trigger: { max_daily_usd: 0.00001 },
    agents: { desk: { guardrails: { input: { max_length: 40 } } } },
    replies: { desk: "Hello." },
  });
  const { slack } = rig;
  const server = await rig.serve();
  const readThread = async (text) => {
    const { ts } = await slack.say(SAM, text, IN_GENERAL);
    await slack.redeliver(slack.deliveries.at(-1));
    await until(() => slack.messages.some(({ thread_ts }) => thread_ts === ts));
    return slack.messages.filter(({ thread_ts }) => thread_ts === ts).map(readText);
  };
  slack.failNext("chat.postMessage", { retryAfter: 1 });
  expect(await readThread("@dept")).toEqual([expect.stringMatching(/Write what you need/)]);
  expect(await readThread(`@dept ${"long ".repeat(20)}`)).toEqual([expect.stringMatching(/guardrail blocked/)]);
  expect(await readThread("@dept hello")).toEqual([expect.stringMatching(/quota|budget/)]);
  writeFiles(rig.dir, { "agents/desk.yaml": "description: [" });
  await until(() => server.logs.some(({ msg }) => msg === "files reloaded"));
  expect(await readThread("@dept hello")).toEqual([expect.stringMatching(/^The team could not start/)]);
  await server.api("POST", "/triggers/office/pause");
  expect(await readThread("@dept hello")).toEqual([expect.stringMatching(/paused/)]);
});
