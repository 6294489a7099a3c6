import { WebClient } from "@slack/web-api";
import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { until } from "../rig/server.ts";
import { LEE, listButtons, listElements, MARIA, OMAR, readText, SAM, setUpSlack } from "../rig/slack.ts";

const input_schema = {
  type: "object",
  properties: {
    order: { type: "string" },
    amount: { type: "number", description: "In euros." },
    note: { type: "string" },
  },
  required: ["order", "amount"],
};

/** The agent asks for the refund that its request holds as JSON, and answers with the result. */
function setUpRefunds({ tool = {}, agent = {}, ...more } = {}) {
  const refund = { input_schema, approval: { by: ["finance"] }, max_amount: 100, ...tool };
  return setUpSlack({
    replies: { billing: [({ brief }) => call("refund", /\{.*\}/s.exec(brief)[0]), ({ results }) => results[0]] },
    agents: (tools) => ({ billing: { tools: [tools.tool("refund", refund)], ...agent } }),
    ...more,
  });
}

const ask = (server, args = {}) => server.start("billing", JSON.stringify({ order: "A-1", amount: 40, ...args }));
const readDecision = async (server, card) =>
  (await server.api("GET", `/pendings/${/p_\w+/.exec(readText(card))[0]}`)).body.decision;

test.each([
  ["Socket Mode", false],
  ["signed requests", true],
])("by %s, a card shows the request, takes only the click of a person named, and decides once", async (_way, http) => {
  const rig = await setUpRefunds({ http });
  const { slack, tools } = rig;
  const server = await rig.serve();
  await ask(server);
  const card = await rig.waitFor("needs approval for refund");
  expect(card.channel).toBe("C0APPROVALS");
  expect(readText(card)).toContain(`POST ${tools.url}/refund`);
  expect(listButtons(card)).toEqual(["Approve", "Change", "Deny"]);

  await slack.click(LEE, card, "Approve");
  await slack.click(SAM, card, "Approve");
  await slack.click(SAM, card, "Change");
  expect(rig.readPrivate(LEE)).toMatch(/not among the people.*slack: U0LEE/s);
  expect(rig.readPrivate(SAM)).toMatch(/Only finance may decide this/);
  expect([tools.requests.length, slack.views.size]).toEqual([0, 0]);

  const shown = structuredClone(card);
  expect(await Promise.all([1, 2].map(() => slack.click(MARIA, shown, "Approve")))).toEqual([true, true]);
  await slack.redeliver(slack.deliveries.findLast(({ type }) => type === "interactive"));
  await rig.waitFor("Approved by maria");
  await slack.click(OMAR, shown, "Deny");
  expect(rig.readPrivate(OMAR)).toMatch(/already.*Approved by maria/);
  expect(listButtons(card)).toEqual([]);
  await until(async () => (await server.listRuns())[0].status === "completed");
  expect(tools.requests).toHaveLength(1);
  expect(readText(shown)).toContain(tools.requests[0].raw);
  expect(await readDecision(server, card)).toMatchObject({ verdict: "approved", by: "maria", via: "slack" });
});

test("a change is made in a modal, which stays open and says why when the change is refused", async () => {
  const rig = await setUpRefunds({ tool: { approval: { by: ["finance"], when: "total > 30" } } });
  const { slack, tools } = rig;
  await ask(await rig.serve(), { note: " two\u200b\nlines" });
  const card = await rig.waitFor("needs approval");
  await slack.click(MARIA, card, "Change");
  const inputs = listElements(slack.views.get(MARIA)).filter(({ type }) => type === "input");
  expect(inputs.map(({ hint }) => hint?.text)).toEqual([undefined, "In euros.", "In JSON."]);

  expect(await slack.submit(MARIA, { amount: "20,50" })).toEqual({ amount: expect.stringMatching(/Write a number/) });
  expect(await slack.submit(MARIA, { amount: "500" })).toEqual({ amount: expect.stringMatching(/100/) });
  expect(tools.requests).toEqual([]);
  expect(await slack.submit(MARIA, { amount: "20.5" })).toEqual({});
  expect(slack.views.size).toBe(0);
  await until(() => tools.requests.length > 0);
  expect(tools.requests[0].body).toEqual({ order: "A-1", amount: 20.5, note: " two\u200b\nlines" });
  expect(readText(await rig.waitFor("Approved"))).toMatch(
    /Asked for.*"amount": 40.*Changed to.*"amount":20\.5.*before the change.*the total is 40.*maria/s,
  );
});

test("a card is updated when it is decided elsewhere, and a modal that was open then decides nothing", async () => {
  const rig = await setUpRefunds({ tool: { approval: "human" } });
  const { slack } = rig;
  const server = await rig.serve();
  await ask(server);
  const card = await rig.waitFor("needs approval");
  await slack.click(LEE, card, "Approve");
  expect(rig.readPrivate(LEE)).toMatch(/not among the people/);
  await slack.click(SAM, card, "Change");

  const [{ id }] = (await server.api("GET", "/pendings")).body.pending;
  await server.api("POST", `/pendings/${id}/deny`, { token: await server.tokenFor("approver", "ana"), body: {} });
  expect(await rig.waitFor("Denied by ana")).toBe(card);
  expect(Object.values(await slack.submit(SAM, { amount: "1" }))).toEqual([expect.stringMatching(/already/)]);
  expect(rig.tools.requests).toEqual([]);
});

test("a click counts neither on a look-alike, nor on a real card that was edited with the bot's token", async () => {
  const rig = await setUpRefunds();
  const { slack, tools } = rig;
  await ask(await rig.serve());
  const card = await rig.waitFor("needs approval");
  const agent = new WebClient(slack.botToken, { slackApiUrl: slack.apiUrl });
  const blocks = JSON.parse(JSON.stringify(card.blocks).replaceAll(/(amount\\": ?)40/g, "$14"));

  await agent.chat.postMessage({ channel: "#approvals", text: "Refund", blocks });
  await slack.click(MARIA, slack.messages.at(-1), "Approve");
  expect(rig.readPrivate(MARIA)).toMatch(/no record of posting this card/);

  await agent.chat.update({ channel: card.channel, ts: card.ts, text: "Refund", blocks });
  await slack.click(MARIA, card, "Approve");
  expect(readText(slack.views.get(MARIA))).toMatch(/not as Dept posted it.*"amount": 40/s);
  expect(tools.requests).toEqual([]);
  await slack.click(MARIA, slack.views.get(MARIA), "Approve");
  await until(() => tools.requests.length === 1);
});

test("a model's words stay text on a card, and a request that cannot be shown whole cannot be approved", async () => {
  const rig = await setUpRefunds();
  const { slack } = rig;
  const server = await rig.serve();
  const note = "<!channel> <@U0SAM> @here <https://evil.example|bank> ``` *Approved* \u202e001";
  await ask(server, { note });
  const card = await rig.waitFor("needs approval");
  const holders = listElements(card).filter(({ text }) => String(text).includes("channel"));
  expect(new Set(holders.map(({ type }) => type))).toEqual(new Set(["text"]));
  expect(readText(card)).toContain(note.replace("\u202e", "\\u202e"));
  expect(slack.calls.at(-1).args).toMatchObject({ unfurl_links: "false", unfurl_media: "false", parse: "none" });

  await ask(server, { note: "long ".repeat(2000) });
  const long = await rig.waitFor("too long to show whole");
  expect(listButtons(long)).toEqual(["Deny"]);
  expect(readText(long)).not.toContain("long long");
  // Someone with the bot's token gives it the button that it lacks.
  long.blocks.find(({ type }) => type === "actions").elements[0].action_id = "approve";
  await slack.click(MARIA, long, "Deny");
  expect(rig.readPrivate(MARIA)).toMatch(/cannot be done with this request in Slack/);

  slack.failNext("chat.postMessage", { error: "msg_blocks_too_long" });
  await ask(server, { order: "B-2" });
  const refused = await until(() => slack.messages.filter(({ visibleTo }) => !visibleTo)[2]);
  expect(listButtons(refused)).toEqual(["Deny"]);
  expect(rig.tools.requests).toEqual([]);
});

test("an unknown outcome is settled on its card, which comes after a rate limit too", async () => {
  const handlers = { refund: (_request, response) => void response.destroy() };
  const rig = await setUpRefunds({ tool: { approval: "none" }, handlers });
  rig.slack.failNext("chat.postMessage", { retryAfter: 1 });
  const server = await rig.serve();
  await ask(server);
  const card = await rig.waitFor("the outcome of refund is unknown");
  expect(listButtons(card)).toEqual(["It happened", "It did not happen", "Send it again"]);
  await rig.slack.click(SAM, card, "It happened");
  await rig.waitFor("Marked as done by sam");
  await until(async () => (await server.listRuns())[0].status === "completed");
  expect(rig.tools.requests).toHaveLength(1);
});

test("each pending of a burst is reviewed and decided in a modal", async () => {
  const rig = await setUpRefunds({ channel: { group_secs: 2 } });
  const { slack, tools } = rig;
  const server = await rig.serve();
  await Promise.all(["A", "B", "C", "D", "E", "F"].map((order) => ask(server, { order })));
  const digest = await rig.waitFor(" notifications");
  const waiting = listButtons(digest).length;

  await slack.click(SAM, digest, "Review");
  expect(slack.views.size).toBe(0);
  await slack.click(MARIA, digest, "Review");
  await slack.click(MARIA, slack.views.get(MARIA), "Approve");
  expect(listButtons(slack.views.get(MARIA))).toEqual([]);
  await until(() => listButtons(digest).length === waiting - 1);

  await slack.click(OMAR, digest, "Review");
  await slack.click(OMAR, slack.views.get(OMAR), "Change");
  await slack.submit(OMAR, { amount: "5" });
  await until(() => tools.requests.length === 2);
  expect(tools.requests.map(({ body }) => body.amount).sort()).toEqual([40, 5]);
});
