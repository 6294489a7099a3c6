import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import * as server1 from "@a2a-js/sdk/server";
import * as express1 from "@a2a-js/sdk/server/express";
import * as server03 from "a2a-sdk-0.3/server";
import * as express03 from "a2a-sdk-0.3/server/express";
import express from "express";
import { onTestFinished } from "vitest";

const ABOUT = { name: "Echo", description: "Scripted.", version: "1", skills: [] };
const MODES = { defaultInputModes: ["text/plain"], defaultOutputModes: ["text/plain"] };

const V1 = {
  server: server1,
  routes: express1,
  card: (url, protocolBinding, streaming) =>
    AgentCard.fromJSON({
      ...ABOUT,
      ...MODES,
      capabilities: { streaming },
      supportedInterfaces: [{ url, protocolBinding, protocolVersion: "1.0" }],
    }),
  textOf: ({ parts }) => parts[0].content.value,
  task: (task, ids) =>
    server1.AgentEvent.task(
      task ?? Task.fromJSON({ ...ids, id: ids.taskId, status: { state: "TASK_STATE_SUBMITTED" } }),
    ),
  status(ids, state, text) {
    const message = text && { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }] };
    const status = { state: `TASK_STATE_${state.toUpperCase().replace("-", "_")}`, message };
    return server1.AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status }));
  },
  text: (ids, text, append) =>
    server1.AgentEvent.artifactUpdate(
      TaskArtifactUpdateEvent.fromJSON({ ...ids, append, artifact: { artifactId: "a", parts: [{ text }] } }),
    ),
};

const V03 = {
  server: server03,
  routes: express03,
  card: (url, preferredTransport, streaming) => ({
    ...ABOUT,
    ...MODES,
    capabilities: { streaming },
    url,
    preferredTransport,
    protocolVersion: "0.3.0",
  }),
  textOf: ({ parts }) => parts[0].text,
  task: (task, { taskId: id, contextId }) => task ?? { kind: "task", id, contextId, status: { state: "submitted" } },
  status(ids, state, text) {
    const message = text && {
      kind: "message",
      messageId: randomUUID(),
      role: "agent",
      parts: [{ kind: "text", text }],
    };
    return { kind: "status-update", ...ids, status: { state, message }, final: state !== "working" };
  },
  text: (ids, text, append) => ({
    kind: "artifact-update",
    ...ids,
    append,
    artifact: { artifactId: "a", parts: [{ kind: "text", text }] },
  }),
};

/** A scripted agent on an official server SDK. It asks back at "Ask", works until canceled at "Hold", and else echoes. */
export async function startOfficial(version, binding, streaming = true) {
  const sdk = version === "1.0" ? V1 : V03;
  const [seen, canceled, requests, held] = [[], [], [], new Map()];
  const executor = {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      const [ids, text] = [{ taskId, contextId }, sdk.textOf(userMessage)];
      seen.push({ ...ids, text, isNew: !task, heard: task?.history.length });
      bus.publish(sdk.task(task, ids));
      bus.publish(sdk.status(ids, "working"));
      if (text === "Hold") return new Promise((resolve) => held.set(taskId, { ids, resolve }));
      if (text === "Ask") bus.publish(sdk.status(ids, "input-required", "Which one?"));
      else {
        bus.publish(sdk.text(ids, "You said: ", false));
        bus.publish(sdk.text(ids, text, true));
        bus.publish(sdk.status(ids, "completed"));
      }
      return bus.finished();
    },
    async cancelTask(taskId, bus) {
      canceled.push(taskId);
      bus.publish(sdk.status(held.get(taskId).ids, "canceled"));
      held.get(taskId).resolve();
    },
  };
  const app = express();
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const host = `127.0.0.1:${listener.address().port}`;
  const url = `http://${host}`;
  const card = sdk.card(`${url}/a2a`, binding, streaming);
  const requestHandler = new sdk.server.DefaultRequestHandler(card, new sdk.server.InMemoryTaskStore(), executor);
  const { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } = sdk.routes;
  app.use((request, _response, next) => {
    requests.push(request);
    next();
  });
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  const transport = binding === "JSONRPC" ? jsonRpcHandler : restHandler;
  app.use("/a2a", transport({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return { host, url, cardUrl: `${url}/.well-known/agent-card.json`, seen, canceled, requests };
}
