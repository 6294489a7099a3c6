// A strict Slack on loopback, for the examples and the tests. It has the Web API methods that Dept and the example
// teams call, delivers events and clicks by Socket Mode or as signed requests, and shows its channels on a page.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { createActions } from "./slack/actions.mjs";
import { createDelivery } from "./slack/delivery.mjs";
import { createWebApi } from "./slack/web-api.mjs";
import { createWorkspace } from "./slack/workspace.mjs";

const DEFAULTS = {
  botToken: "xoxb-loopback-bot-token",
  appToken: "xapp-loopback-app-token",
  signingSecret: "loopback-signing-secret",
  /** A user is {id, name}, and may be a `guest`, a `bot`, or of another `team`. */
  users: [
    { id: "U0MARIA", name: "maria" },
    { id: "U0SAM", name: "sam" },
  ],
  /** The app is a member of each, unless it has `isMember: false`. */
  channels: [{ id: "C0GENERAL", name: "general" }],
  scopes: ["app_mentions:read", "chat:write", "im:history", "users:read"],
  events: ["app_mention", "message.im"],
  ackMs: 3000,
  /** The waits before each new delivery of an event that was not acknowledged. */
  retryMs: [0, 60_000, 300_000],
  /** Hears of each call of the Web API, and may hold it up. */
  beforeCall: async (_method) => {},
};

const sendJson = (response, body, status = 200, headers = {}) =>
  response
    .writeHead(status, { "content-type": "application/json; charset=utf-8", ...headers })
    .end(JSON.stringify(body));

/** What the page asks for. It must post JSON, which a page of another site cannot. */
async function answerPage(request, { users, channels, messages, views }, actions) {
  if (request.url === "/page/state") return { users, channels, messages, views: Object.fromEntries(views) };
  if (request.headers["content-type"] !== "application/json") throw new Error("Send JSON.");
  const { user, text, channel, thread, ts, label, values } = await json(request);
  const surface = ts ? messages.find((one) => one.ts === ts) : views.get(user);
  if (request.url === "/page/say") return actions.say(user, text, { channel, thread });
  if (request.url === "/page/click") return actions.click(user, surface, label);
  return request.url === "/page/submit" ? actions.submit(user, values) : views.delete(user);
}

/**
 * Listens on `port` when that is free, and otherwise on any free one. Give Dept `apiUrl` as the channel's `api_url`.
 * Events and clicks go to an open socket, or once `deliverTo(url)` has been called, to that request URL.
 */
export async function startSlack({ port = 0, ...given } = {}) {
  const options = { ...DEFAULTS, ...given };
  const server = createServer();
  const listen = (on) => once(server.listen(on, "127.0.0.1"), "listening");
  await listen(port).catch(() => listen(0));
  const host = `127.0.0.1:${server.address().port}`;

  const delivery = createDelivery(server, host, options);
  const workspace = createWorkspace(options, delivery);
  const api = createWebApi(workspace, delivery, options);
  const actions = createActions(workspace, delivery);

  server.on("request", async (request, response) => {
    const url = new URL(request.url, `http://${host}`);
    try {
      if (url.pathname.startsWith("/api/")) {
        await options.beforeCall(url.pathname.slice("/api/".length));
        const { body, status, headers } = await api.answer(url, request.headers, await text(request));
        sendJson(response, body, status, headers);
      } else if (url.pathname.startsWith("/page/")) {
        sendJson(response, (await answerPage(request, workspace, actions)) ?? {});
      } else {
        const page = readFileSync(new URL("slack/page.html", import.meta.url));
        response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(page);
      }
    } catch (error) {
      sendJson(response, { error: error.message }, 400);
    }
  });

  return {
    host,
    port: server.address().port,
    url: `http://${host}`,
    apiUrl: `http://${host}/api/`,
    botToken: options.botToken,
    appToken: options.appToken,
    signingSecret: options.signingSecret,
    botUser: workspace.bot.id,
    /** Oldest first. One that only one user sees has `visibleTo`. */
    messages: workspace.messages,
    /** The modal that each user has open. */
    views: workspace.views,
    calls: api.calls,
    failNext: api.failNext,
    ...actions,
    deliveries: delivery.deliveries,
    sockets: delivery.sockets,
    deliverTo: delivery.deliverTo,
    redeliver: delivery.redeliver,
    disconnect: delivery.disconnect,
    stop() {
      delivery.stop();
      server.close().closeAllConnections();
    },
  };
}
