import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { startSlack } from "../../examples/services/slack.mjs";
import { setUp } from "./project.ts";
import { startServer } from "./serve.ts";
import { until } from "./server.ts";

/** Maria and Omar are in finance, and Sam is a person outside it. Lee is a member whom dept.yaml does not list. */
export const [MARIA, OMAR, SAM, LEE] = ["U0MARIA", "U0OMAR", "U0SAM", "U0LEE"];
export const [GUEST, STRANGER, OTHER_BOT] = ["U0GUEST", "U0STRANGER", "U0OTHER"];

/** The app of the manual. The tests' Slack allows it nothing more. */
export const MANIFEST = JSON.parse(/```json\n(.*?)```/s.exec(readFileSync("docs/slack.md", "utf8"))[1]);
export const APP = {
  scopes: MANIFEST.oauth_config.scopes.bot,
  events: MANIFEST.settings.event_subscriptions.bot_events,
};

const USERS = [
  ...[MARIA, OMAR, SAM, LEE].map((id) => ({ id, name: id.slice(2).toLowerCase() })),
  { id: GUEST, name: "guest", guest: true },
  { id: STRANGER, name: "stranger", team: "T0ELSEWHERE" },
  { id: OTHER_BOT, name: "other", bot: true },
];
const CHANNELS = [
  { id: "C0GENERAL", name: "general" },
  { id: "C0APPROVALS", name: "approvals" },
  { id: "C0PRIVATE", name: "private", isMember: false },
];
const PEOPLE = {
  maria: { groups: ["finance"], slack: MARIA },
  omar: { groups: ["finance"], slack: OMAR },
  sam: { slack: SAM },
};

function* walk(value) {
  if (typeof value !== "object" || value === null) return;
  yield value;
  for (const inner of Object.values(value)) yield* walk(inner);
}

export const listElements = ({ blocks }) => [...walk(blocks)].filter(({ type }) => type);

export const listButtons = (surface) =>
  listElements(surface).flatMap(({ type, text }) => (type === "button" ? text.text : []));

/** All the words of a message or a modal. */
export const readText = (surface) =>
  listElements(surface)
    .flatMap(({ text, url }) => (typeof text === "string" ? text : (url ?? [])))
    .join("\n");

/** A project whose channel "office" is a loopback Slack, and whose pendings go to #approvals. The rest is as for `setUp`. */
export async function setUpSlack({ http = false, slack: options = {}, channel = {}, project = {}, ...definitions }) {
  const slack = await startSlack({ ...APP, users: USERS, channels: CHANNELS, ackMs: 30_000, ...options });
  onTestFinished(() => slack.stop());
  const env = { SLACK_BOT: slack.botToken, SLACK_APP: slack.appToken, SLACK_SIGNING: slack.signingSecret };
  const transport = http ? { signing_secret_env: "SLACK_SIGNING" } : { app_token_env: "SLACK_APP" };
  const office = { type: "slack", bot_token_env: "SLACK_BOT", api_url: slack.apiUrl, group_secs: 0, ...transport };
  const rig = await setUp({
    ...definitions,
    env,
    project: (tools) => ({
      people: PEOPLE,
      channels: { office: { ...office, ...channel } },
      notify: [{ on: ["pending"], channel: "office", to: "#approvals" }],
      network: { allow_private: [tools.host, slack.host] },
      ...project,
    }),
  });
  const find = (text) => slack.messages.findLast((message) => !message.visibleTo && readText(message).includes(text));
  const servers = [];
  /** A card is in Slack a moment before Dept has its receipt. */
  const isOnRecord = ({ thread_ts }) => {
    const sent = servers.flatMap(({ logs }) => logs).filter(({ msg }) => msg === "notification sent");
    const posted = slack.messages.filter(({ user, visibleTo }) => user === slack.botUser && !visibleTo);
    const isThere = (one) => (one.thread ?? one.thread_ts) === thread_ts;
    return sent.filter(isThere).length >= posted.filter(isThere).length;
  };
  return {
    ...rig,
    slack,
    env,
    /** Resolves once Slack can reach the server. */
    async serve() {
      const server = await startServer(rig, { env });
      servers.push(server);
      if (http) await slack.deliverTo(`${server.url}/channels/office`);
      else await until(() => server.logs.some(({ msg }) => msg === "connected to Slack"));
      const start = async (name, input = "Go") => (await server.api("POST", "/runs", { body: { name, input } })).body;
      const listRuns = async () => (await server.api("GET", "/runs")).body.runs;
      return { ...server, start, listRuns };
    },
    /** The app's newest message with this text, once there is one. */
    async waitFor(text) {
      const message = await until(() => find(text));
      await until(() => listButtons(message).length === 0 || isOnRecord(message));
      return message;
    },
    /** The newest message that only this user sees. */
    readPrivate: (user) => readText(slack.messages.findLast(({ visibleTo }) => visibleTo === user) ?? {}),
  };
}
