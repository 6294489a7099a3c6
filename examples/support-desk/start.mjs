// Runs team/ against stand-ins for GitHub, Stripe and Slack, and plays the customers who write three tickets.

import { EventEmitter, once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { launch, readOptions, say } from "../launcher.mjs";
import { startGitHub } from "../services/github.mjs";
import { startSlack } from "../services/slack.mjs";
import { startStripe } from "../services/stripe.mjs";

const { model } = readOptions("npm run support-desk [-- --model provider/model]");
const echoes = new EventEmitter();

const slack = await startSlack({ channels: [{ id: "C0REFUNDS", name: "refunds" }] });
const stripe = await startStripe({
  charges: [
    { id: "ch_1042", amount: 8000, description: "Order 1042: a teapot", metadata: { github_login: "ada" } },
    { id: "ch_1043", amount: 2400, description: "Order 1043: four cups", metadata: { github_login: "ben" } },
  ],
  onRefund: ({ charge, amount }) => say(`  Stripe refunds $${(amount / 100).toFixed(2)} of ${charge}.`),
});
const github = await startGitHub({
  onComment: ({ number }, { body }) => say(`  The reply on ticket ${number}: ${body}`),
  onDelivery({ event, payload, status, answer }) {
    say(`  Dept answers the webhook for ${event === "issues" ? "the ticket" : "that reply"}: ${status} ${answer}`);
    if (event === "issue_comment") echoes.emit(`ticket ${payload.issue.number}`);
  },
});
const dept = await launch({
  team: new URL("team", import.meta.url),
  model,
  hosts: { "127.0.0.1:9001": github.host, "127.0.0.1:9002": stripe.host, "127.0.0.1:9003": slack.host },
  keys: {
    GITHUB_TOKEN: github.token,
    GITHUB_HOOK_SECRET: github.hookSecret,
    STRIPE_KEY: stripe.key,
    SLACK_BOT_TOKEN: slack.botToken,
    SLACK_APP_TOKEN: slack.appToken,
  },
});
github.deliverTo(`${dept.url}/hooks/ticket`);
// A click is lost while the app is not connected.
while (slack.sockets.size === 0) await setTimeout(20);

say(`GitHub (${github.url}), Stripe (${stripe.url}) and Slack are stand-ins on this machine.

Open Slack at ${slack.url}, where a refund will wait in #refunds.
  1. As sam, press Approve. He is not in finance, so he is refused.
  2. As maria, press Change, and make the amount 4000 (cents).
  3. Two more tickets then come. You can also write: @dept what has ada paid?
The runs are at ${dept.link}
Ctrl-C stops it all.`);

const tickets = [
  ["ada", "Broken teapot", "The teapot in order 1042 arrived broken. Please refund it."],
  ["ada", "A new order", "I would like to order again. Do you know what went wrong last time?"],
  ["ben", "A new order", "I would like to order again. Do you know what went wrong last time?"],
];
for (const [index, [customer, title, body]] of tickets.entries()) {
  say(`\nTicket ${index + 1}, from ${customer}: ${body}`);
  const replied = once(echoes, `ticket ${index + 1}`);
  const delivery = await github.openIssue(customer, title, body);
  if (delivery.status !== 202) {
    await dept.run("triggers", "show", "ticket");
    await dept.stop(2);
  }
  if (index === 0) {
    say("  GitHub delivers it a second time.");
    await github.redeliver(delivery);
  }
  await replied;
}
say("\nThat was the last ticket.");
