import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startRun } from "../../src/engine/start.ts";
import { openQueue } from "../notify/rig.ts";
import { makeFolder } from "../rig/project.ts";
import { listen, sendJson, until } from "../rig/server.ts";
import { startExample } from "./launcher-rig.ts";

const get = async (url, key) => (await fetch(url, { headers: { authorization: `Bearer ${key}` } })).json();

test("a ticket that comes twice gets one refund of finance's amount and one reply, and only its customer is remembered", async () => {
  const { read, slack, stop } = await startExample("support-desk");
  const [github, stripe] = [await read(/GitHub \((\S+)\)/), await read(/Stripe \((\S+)\)/)];
  const listRefunds = async () => (await get(`${stripe}/v1/refunds`, "sk_test_loopback")).data;
  const listReplies = async (ticket) =>
    (await get(`${github}/repos/acme/shop/issues/${ticket}/comments`, "github_pat_loopback")).map(({ body }) => body);
  const findMessage = (isWanted) => until(async () => (await slack.read()).messages.find(isWanted));

  await read(/200 .*duplicate/);
  const { ts, blocks } = await findMessage(({ blocks }) => blocks?.some(({ type }) => type === "actions"));
  expect(JSON.stringify(blocks)).toMatch(/customer: ada.*ticket: 1/);
  await slack.act("click", { user: "U0SAM", ts, label: "Approve" });
  expect(JSON.stringify(await findMessage(({ visibleTo }) => visibleTo === "U0SAM"))).toContain("finance");
  expect(await listRefunds()).toEqual([]);

  await slack.act("click", { user: "U0MARIA", ts, label: "Change" });
  await until(async () => (await slack.read()).views.U0MARIA);
  expect(await slack.act("submit", { user: "U0MARIA", values: { amount: "4000" } })).toEqual({});
  await read(/the last ticket/);
  expect(await listRefunds()).toMatchObject([{ charge: "ch_1042", amount: 4000 }]);
  expect(await listReplies(1)).toEqual([expect.stringContaining("refunded $40")]);
  expect(await listReplies(2)).toEqual([expect.stringContaining("your teapot arrived broken")]);
  expect(await listReplies(3)).toEqual([expect.stringContaining("no note of an earlier problem")]);

  const question = await slack.act("say", { user: "U0SAM", channel: "C0REFUNDS", text: "@dept what has ada paid?" });
  expect(JSON.stringify(await findMessage(({ thread_ts }) => thread_ts === question.ts))).toContain("has had a refund");

  // The echoes of the team's own replies are not missed runs.
  expect(JSON.stringify((await slack.read()).messages)).not.toContain("missed");
  const [server, token] = [await read(/(http:\S+)\/\?token=/), await read(/\/\?token=([\w-]+)/)];
  const { notifications } = await get(`${server}/api/v1/notifications`, token);
  expect(notifications.map(({ event }) => event).sort()).toEqual(["pending", "reply"]);

  const output = await stop();
  const eachTicket = ["started", "own_post"];
  const outcomes = ["started", "duplicate", "own_post", ...eachTicket, ...eachTicket];
  expect(output.match(/started|duplicate|own_post/g)).toEqual(outcomes);
});

test("when `confirm` finds a refund whose answer was lost, the script tells the customer that it was made", async () => {
  const [refunds, replies] = [[], []];
  const charge = { id: "ch_1042", description: "A teapot", amount: 8000, amount_refunded: 0 };
  const services = await listen(({ method, url, raw, body }, response) => {
    if (url.includes("/charges/")) return sendJson(response, { data: [charge], next_page: null });
    if (url.endsWith("/comments")) return sendJson(response, { id: replies.push(body.body) });
    if (method === "GET") return sendJson(response, { data: refunds });
    const metadata = { github_login: "ada", key: new URLSearchParams(raw).get("metadata[key]") };
    refunds[0] = { amount: 8000, status: "succeeded", metadata };
    response.destroy();
  });
  const dir = makeFolder();
  cpSync("examples/support-desk/team", dir, { recursive: true, filter: (path) => !/\.(dept|env)$/.test(path) });
  for (const file of ["dept.yaml", "agents/billing.yaml", "agents/bookkeeper.yaml", "agents/front-desk.yaml"]) {
    const text = readFileSync(join(dir, file), "utf8").replaceAll(/127\.0\.0\.1:900\d/g, services.host);
    writeFileSync(join(dir, file), text.replace("total > 5000", "total > 9000"));
  }
  const { worker } = await openQueue({ dir }, { STRIPE_KEY: "sk_test_loopback", GITHUB_TOKEN: "github_pat_loopback" });
  const options = { model: "scripted/demo", vars: { customer: "ada", ticket: "1" } };
  await (await startRun(worker, "support", "The teapot arrived broken.", options)).result();
  expect(replies).toEqual([expect.stringContaining("We have made a refund")]);
});
