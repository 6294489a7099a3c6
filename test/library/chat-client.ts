import { describe } from "vitest";
import { until } from "../rig/server.ts";
import { listenWith, setUpApp, toListener } from "./rig.ts";

/** The state that `useChat` keeps in React. */
function createState(messages) {
  return {
    status: "ready",
    error: undefined,
    messages,
    pushMessage(message) {
      this.messages = [...this.messages, structuredClone(message)];
    },
    popMessage() {
      this.messages = this.messages.slice(0, -1);
    },
    replaceMessage(index, message) {
      this.messages = this.messages.with(index, structuredClone(message));
    },
    snapshot: (value) => structuredClone(value),
  };
}

/** Runs the same tests with the AI SDK 6 and, where Node is new enough, 7. */
export function describeEachSdk(define) {
  describe("AI SDK 6", () => define(() => import("ai")));
  describe.skipIf(Number.parseInt(process.versions.node, 10) < 22)("AI SDK 7", () => define(() => import("ai-7")));
}

/** A line for each part that a page would show. */
export function show({ parts }) {
  return parts.flatMap(({ type, text, state, errorText }) => {
    if (type === "step-start") return [];
    if (type === "text") return text;
    return type.startsWith("tool-") ? `${type} ${errorText ?? state}` : `${type} ${text ?? ""}`.trim();
  });
}

/** The SDK's own chat client, set up as the manual says. */
export function createChat(sdk, { api, user = "ann", id = "chat 1", messages = [] }) {
  const chat = new (class extends sdk.AbstractChat {})({
    id,
    state: createState(structuredClone(messages)),
    transport: new sdk.DefaultChatTransport({ api, headers: { "x-user": user } }),
    sendAutomaticallyWhen: sdk.lastAssistantMessageIsCompleteWithApprovalResponses,
    onFinish: () => chat.finished++,
  });
  const asked = () => chat.lastMessage.parts.filter(({ state }) => state === "approval-requested");
  /** Responds to the open approvals in order, and waits for the reply that the client then asks for by itself. */
  const respond = async (...responses) => {
    const before = chat.finished;
    for (const [index, { approval }] of asked().entries()) {
      await chat.addToolApprovalResponse({ id: approval.id, ...responses[index] });
    }
    await until(() => chat.finished > before);
  };
  return Object.assign(chat, { finished: 0, asked, respond, shown: () => show(chat.lastMessage) });
}

/**
 * An app that mounts a chat at /api/chat, and takes its user from the header `x-user`. `terms` are what it tells Dept
 * besides. `sent` holds the bodies of all its answers.
 */
export async function startChatApp(loadSdk, { terms = {}, ...definitions } = {}) {
  const [sdk, rig] = await Promise.all([loadSdk(), setUpApp(definitions)]);
  const app = { ...rig, sdk, dept: await rig.openApp(), terms: { canApprove: true, ...terms }, sent: "", posts: 0 };
  const record = () =>
    new TransformStream({
      transform(chunk, queue) {
        app.sent += Buffer.from(chunk);
        queue.enqueue(chunk);
      },
    });
  const answer = async (request) => {
    app.posts += Number(request.method === "POST");
    const user = request.headers.get("x-user");
    const response = await app.dept.chat(request, { team: "billing", user, ...app.terms });
    return new Response(response.body?.pipeThrough(record()), response);
  };
  const url = await listenWith(toListener(answer));
  const api = `${url}/api/chat`;

  const openChat = (options?) => createChat(sdk, { api, ...options });
  const send = (method, path, { user = "ann", body = undefined, headers = {} } = {}) =>
    fetch(url + path, {
      method,
      headers: { "x-user": user, "content-type": "application/json", ...headers },
      body: body && JSON.stringify(body),
    });
  return Object.assign(app, { openChat, send });
}
