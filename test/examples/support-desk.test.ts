import { expect, test } from "vitest";
import { until } from "../rig/server.ts";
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
  const { ts } = await findMessage(({ blocks }) => blocks?.some(({ type }) => type === "actions"));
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

  const output = await stop();
  const eachTicket = ["started", "own_post"];
  const outcomes = ["started", "duplicate", "own_post", ...eachTicket, ...eachTicket];
  expect(output.match(/started|duplicate|own_post/g)).toEqual(outcomes);
});
