import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { inject, onTestFinished, vi } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";

export const input_schema = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
export const echo = ({ results }) => `Result: ${results.join()}`;

/** An agent "billing" whose tool `refund` is a function of the app. `replies` are its own, and `script` a whole team's. */
export async function setUpApp({
  tool = {},
  agent = {},
  replies = undefined,
  script = undefined,
  functions = {},
  ...more
} = {}) {
  const rig = await setUp({
    agents: { billing: { tools: [{ name: "refund", input_schema, approval: "human", ...tool }], ...agent } },
    replies: script ?? { billing: replies ?? [call("refund", { amount: 40 }), echo] },
    ...more,
  });
  const refund = vi.fn(({ amount }) => ({ refunded: amount }));
  const logs = [];
  const logTo = { write: (line) => logs.push(JSON.parse(line)) };
  const pageDir = join(inject("cli"), "../web");
  const openApp = (options?) =>
    rig.open({ work: true, functions: { billing: { refund, ...functions } }, logTo, pageDir, ...options });
  return { ...rig, refund, logs, openApp };
}

/** Gives the address of a loopback server with this Node listener. */
export async function listenWith(listener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const toListener = (handler) =>
  getRequestListener((request) => handler(request), { overrideGlobalObjects: false });
