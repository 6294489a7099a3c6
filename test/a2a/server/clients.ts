import { randomUUID } from "node:crypto";
import { SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import * as older from "a2a-sdk-0.3/client";

export const CARD = ".well-known/agent-card.json";

const fetchWith =
  (token) =>
  (url, init = {}) => {
    const headers = new Headers(init.headers);
    headers.set("authorization", `Bearer ${token}`);
    return fetch(url, { ...init, headers });
  };

/** The official 1.x client, which learns all that it knows from the card. */
export function officialClient(base, name, token, binding = "JSONRPC") {
  const Transport = binding === "JSONRPC" ? JsonRpcTransportFactory : RestTransportFactory;
  const transports = [new Transport({ fetchImpl: fetchWith(token) })];
  return new ClientFactory({ transports }).createFromUrl(`${base}/a2a/${name}/`);
}

export function olderClient(base, name, token) {
  const transports = [new older.JsonRpcTransportFactory({ fetchImpl: fetchWith(token) })];
  return new older.ClientFactory({ transports }).createFromUrl(`${base}/a2a/${name}/`);
}

/** The params of a send, as 1.0 has them on the wire. `content` is text, or a list of parts. */
export function saying(content, { configuration, metadata, ...ids } = {}) {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts, ...ids }, configuration, metadata };
}

export function olderSaying(content, { configuration, ...ids } = {}) {
  const parts = typeof content === "string" ? [{ kind: "text", text: content }] : content;
  return { message: { kind: "message", messageId: randomUUID(), role: "user", parts, ...ids }, configuration };
}

export const AT_ONCE = { configuration: { returnImmediately: true } };

export async function all(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

async function* onWire(stream) {
  for await (const event of stream) yield StreamResponse.toJSON(event);
}

/** The official 1.x client, taking and giving the wire's JSON, which is shorter to write and to read. */
export async function peerOf({ url }, name, token, binding) {
  const client = await officialClient(url, name, token, binding);
  const request = (...given) => SendMessageRequest.fromJSON(saying(...given));
  return {
    client,
    send: async (content, more) => Task.toJSON(await client.sendMessage(request(content, more))),
    stream: (content, more, options) => onWire(client.sendMessageStream(request(content, more), options)),
    subscribe: (id) => onWire(client.resubscribeTask({ id })),
    get: async (id, more) => Task.toJSON(await client.getTask({ id, ...more })),
    cancel: async (id) => Task.toJSON(await client.cancelTask({ id })),
    async list(query = {}) {
      const page = await client.listTasks({ contextId: "", pageToken: "", status: 0, ...query });
      return { ...page, tasks: page.tasks.map(Task.toJSON) };
    },
  };
}

/** One JSON-RPC call with no client between. It gives the HTTP status beside `result` or `error`. */
export function rpcOf(server, name, token, version = "1.0") {
  return async (method, params) => {
    const body = { jsonrpc: "2.0", id: 7, method, params };
    const headers = version ? { "a2a-version": version } : {};
    const response = await server.send("POST", `/a2a/${name}`, { token, body, headers });
    return { status: response.status, ...(await response.json()) };
  };
}

export const answerOf = (task) => task.artifacts.find(({ artifactId }) => artifactId === "answer").parts[0].text;
export const wordsOf = ({ status }) => status.message.parts[0].text;
