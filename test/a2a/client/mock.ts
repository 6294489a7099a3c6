import { setUp } from "../../rig/project.ts";
import { listen, sendJson } from "../../rig/server.ts";

export const TOKEN = "remote-token-0123456789";
export const textOf = ({ parts }) => parts.map(({ text }) => text ?? "").join("");

/** One task of the mock. What its agent does goes to every open stream. */
class MockTask {
  streams = new Set();
  artifacts = [];
  history = [];
  status = { state: "TASK_STATE_SUBMITTED" };
  #said = 0;

  constructor(id, contextId) {
    Object.assign(this, { id, contextId });
  }

  get state() {
    return this.status.state.slice("TASK_STATE_".length).toLowerCase();
  }

  toJSON() {
    const { id, contextId, status, artifacts, history } = this;
    return { id, contextId, status, artifacts, history };
  }

  #tell(kind, update) {
    for (const stream of this.streams)
      stream.send({ [kind]: { taskId: this.id, contextId: this.contextId, ...update } });
  }

  set(state, text) {
    const message = text && { messageId: `${this.id}-said-${++this.#said}`, role: "ROLE_AGENT", parts: [{ text }] };
    this.status = { state: `TASK_STATE_${state.toUpperCase()}`, message };
    this.#tell("statusUpdate", { status: this.status });
    if (state !== "working") for (const { response } of this.streams) response.end();
  }

  /** Adds text or parts to the answer, or replaces it. */
  write(content, append = true) {
    const parts = typeof content === "string" ? [{ text: content }] : content;
    this.artifacts = [{ artifactId: "answer", parts: [...((append && this.artifacts[0]?.parts) || []), ...parts] }];
    this.#tell("artifactUpdate", { artifact: { artifactId: "answer", parts }, append });
  }

  finish(content) {
    this.write(content);
    this.set("completed");
  }

  cut() {
    for (const { response } of this.streams) response.socket.end();
    this.streams.clear();
  }
}

/**
 * A scripted A2A 1.0 agent over JSON-RPC, for what no SDK would do. It knows no repeats: each message with no task id
 * makes a task. `agent(task, message)` does the work. `intercept(request, response)` may answer first, and gives true.
 */
export async function startMock(agent, { streaming = true, card, intercept } = {}) {
  const tasks = [];
  const messages = [];
  const server = await listen(async (request, response) => {
    if (await intercept?.(request, response)) return;
    if (request.method === "GET") {
      const supportedInterfaces = [{ url: `${server.url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
      return sendJson(response, { name: "Mock", supportedInterfaces, capabilities: { streaming }, ...card });
    }
    const { id, method, params } = request.body;
    const answer = (body) => sendJson(response, { jsonrpc: "2.0", id, ...body });
    const { message } = params;
    if (message && !message.taskId) {
      tasks.push(new MockTask(`task-${tasks.length + 1}`, message.contextId ?? `context-${tasks.length + 1}`));
    }
    const task =
      message && !message.taskId ? tasks.at(-1) : tasks.find((one) => one.id === (message?.taskId ?? params.id));
    if (!task) return answer({ error: { code: -32001, message: "No such task" } });
    const hasEnded = ["completed", "failed", "canceled", "rejected"].includes(task.state);
    if (hasEnded && method !== "GetTask") return answer({ error: { code: -32002, message: "It has ended" } });
    if (method === "CancelTask") task.set("canceled");
    if (message) {
      messages.push(message);
      task.history.push(message);
    }
    if (["SendStreamingMessage", "SubscribeToTask"].includes(method)) {
      const send = (result) => response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
      const stream = { response: response.writeHead(200, { "content-type": "text/event-stream" }), send };
      task.streams.add(stream);
      response.on("close", () => task.streams.delete(stream)).on("error", () => {});
      send({ task });
    } else answer({ result: message ? { task } : task });
    if (!message) return;
    task.set("working");
    await agent(task, message);
  });
  const callsOf = (method) => server.requests.filter(({ body }) => body?.method === method);
  return { ...server, cardUrl: `${server.url}/card.json`, tasks, messages, callsOf };
}

export const isSend = ({ body }) => /^Send/.test(body?.method);

export function remoteAgent({ cardUrl, host }, more = {}, env = "FAR_TOKEN") {
  return {
    system_prompt: undefined,
    remote: { card_url: cardUrl, auth_ref: "key" },
    credential_slots: [{ ref: "key", env, allowed_hosts: [host] }],
    ...more,
  };
}

/** A project in which the agent "far" is this peer. Without a team, `run` runs it alone. */
export async function setUpWith(peer, { far, agents, allow = [], token = TOKEN, env, ...more } = {}) {
  const rig = await setUp({
    env: { FAR_TOKEN: token, ...env },
    agents: (tools) => ({ far: remoteAgent(peer, far), ...(typeof agents === "function" ? agents(tools) : agents) }),
    project: (tools) => ({ network: { allow_private: [tools.host, peer.host, ...allow] } }),
    ...more,
  });
  return { ...rig, run: (input, options) => rig.run(input, { name: more.team ? "team" : "far", ...options }) };
}

export const streamedBy = (events, member) =>
  events.flatMap((event) => (event.type === "text.delta" && event.member === member ? [event.text] : [])).join("");
