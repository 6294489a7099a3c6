// How the loopback Slack reaches its app: in Socket Mode's envelopes, or as signed requests.

import { createHmac, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";
import { APP } from "./workspace.mjs";

const MAX_SOCKETS = 10;
const PING_MS = 10_000;

export function createDelivery(server, host, { signingSecret, ackMs, retryMs }) {
  const socketServer = new WebSocketServer({ noServer: true });
  const sockets = socketServer.clients;
  const tickets = new Set();
  const awaitedAcks = new Map();
  const deliveries = [];
  const stopped = new AbortController();
  const pinging = setInterval(() => {
    for (const socket of sockets) socket.ping();
  }, PING_MS).unref();
  let requestUrl;
  let turn = 0;

  function greet(socket) {
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const { envelope_id, payload = {} } = JSON.parse(data);
      awaitedAcks.get(envelope_id)?.(payload);
    });
    const hello = { type: "hello", num_connections: sockets.size, connection_info: { app_id: APP } };
    socket.send(
      JSON.stringify(sockets.size > MAX_SOCKETS ? { type: "disconnect", reason: "too_many_websockets" } : hello),
    );
  }

  server.on("upgrade", (request, socket, head) => {
    const ticket = new URL(request.url, `http://${host}`).searchParams.get("ticket");
    if (tickets.delete(ticket)) socketServer.handleUpgrade(request, socket, head, greet);
    else socket.end("HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\n\r\n");
  });

  /** Any one of the open sockets gets it. */
  async function sendEnvelope(type, payload, attempt) {
    const socket = [...sockets][turn++ % sockets.size];
    if (!socket) return undefined;
    const envelope_id = randomUUID();
    const retry = type === "events_api" && { retry_attempt: attempt, retry_reason: attempt ? "timeout" : "" };
    const accepts_response_payload = payload.type === "view_submission";
    socket.send(JSON.stringify({ envelope_id, type, payload, accepts_response_payload, ...retry }));
    const acked = new Promise((resolve) => awaitedAcks.set(envelope_id, resolve));
    const ack = await Promise.race([acked, sleep(ackMs, undefined, { ref: false })]);
    awaitedAcks.delete(envelope_id);
    return ack;
  }

  async function sendRequest(type, payload, attempt) {
    const isEvent = type === "events_api";
    const body = isEvent ? JSON.stringify(payload) : String(new URLSearchParams({ payload: JSON.stringify(payload) }));
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers = {
      "content-type": isEvent ? "application/json" : "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": `v0=${createHmac("sha256", signingSecret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
      ...(attempt > 0 && { "x-slack-retry-num": String(attempt), "x-slack-retry-reason": "http_error" }),
    };
    try {
      const response = await fetch(requestUrl, { method: "POST", headers, body, signal: AbortSignal.timeout(ackMs) });
      const answer = await response.text();
      return response.ok ? JSON.parse(answer || "{}") : undefined;
    } catch {
      return undefined;
    }
  }

  /** Gives what the app acknowledged it with, or nothing when it did not in time. */
  async function send(type, payload, attempt = 0) {
    const delivery = { type, payload, attempt };
    deliveries.push(delivery);
    delivery.ack = await (requestUrl ? sendRequest : sendEnvelope)(type, payload, attempt);
    return delivery.ack;
  }

  async function retryEvent(payload) {
    for (const [index, waitMs] of retryMs.entries()) {
      await sleep(waitMs, undefined, { ref: false });
      if (stopped.signal.aborted || (await send("events_api", payload, index + 1))) return;
    }
  }

  return {
    deliveries,
    sockets,

    /** Each address opens one socket. */
    issueSocketUrl() {
      const ticket = randomUUID();
      tickets.add(ticket);
      return `ws://${host}/link/?ticket=${ticket}&app_id=${APP}`;
    },

    /** Slack takes a request URL only once it has answered a challenge. */
    async deliverTo(url) {
      requestUrl = url;
      const challenge = randomUUID();
      const answer = await send("events_api", { type: "url_verification", challenge });
      if (answer?.challenge !== challenge) throw new Error(`${url} did not answer the challenge.`);
    },

    async sendEvent(payload) {
      if (!(await send("events_api", payload))) retryEvent(payload);
    },

    /** A click is never sent again: its user sees a warning. */
    sendInteraction: (payload) => send("interactive", payload),

    redeliver: ({ type, payload, attempt }) => send(type, payload, attempt + 1),

    /** With a reason, such as "refresh_requested", the app is told. Without one, its sockets are cut. */
    disconnect(reason) {
      for (const socket of sockets) {
        if (reason) socket.send(JSON.stringify({ type: "disconnect", reason }));
        else socket.terminate();
      }
    },

    stop() {
      stopped.abort();
      clearInterval(pinging);
      for (const socket of sockets) socket.terminate();
    },
  };
}
