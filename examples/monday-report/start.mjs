// Runs team/ against stand-ins for GitHub, Slack and a mail server, and fires its trigger without waiting for Monday.

import { launch, readOptions, say } from "../launcher.mjs";
import { startGitHub } from "../services/github.mjs";
import { startMail } from "../services/mail.mjs";
import { startSlack } from "../services/slack.mjs";
import { makePulls } from "./pulls.mjs";

const usage = "npm run monday-report [-- --fail] [-- --model provider/model]";
const { model, fail } = readOptions(usage, { fail: { type: "boolean" } });

const mail = await startMail();
const slack = await startSlack({ channels: [{ id: "C0ENGINEERING", name: "engineering", isMember: !fail }] });
const github = await startGitHub({
  pulls: makePulls(),
  onRequest: (_method, url) => say(`GitHub is asked for page ${url.searchParams.get("page") ?? 1}.`),
});
const dept = await launch({
  team: new URL("team", import.meta.url),
  model,
  hosts: { "127.0.0.1:9001": github.host, "127.0.0.1:9003": slack.host },
  keys: { GITHUB_TOKEN: github.token, SLACK_BOT_TOKEN: slack.botToken, SMTP_URL: mail.url },
});

say("GitHub, Slack and the mail server are stand-ins on this machine.");
if (fail) say("Somebody has removed the app from #engineering, so Slack will refuse the report.");
say("\n$ dept triggers fire monday");
const code = await dept.run("triggers", "fire", "monday");
say(`
${code === 0 ? `Read the report in Slack, at ${slack.url}` : `Nothing was posted in Slack, at ${slack.url}. Mail is printed here.`}
The run is at ${dept.link}
Ctrl-C stops it all.`);
