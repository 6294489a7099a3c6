import { useChat } from "@ai-sdk/react";
import {
  type ChatAddToolApproveResponseFunction,
  generateId,
  getToolName,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from "ai";
import { useEffect } from "react";
import { createRoot } from "react-dom/client";

type Message = UIMessage<{ dept: { status: string; scripted?: boolean } }>;

const SUGGESTIONS = [
  "Where are my cups? And please cancel the tea tray.",
  "The teapot came broken. I would like a refund.",
];
const STATES: Record<string, string> = { "output-available": "done", "output-denied": "denied" };

// The page keeps the messages that it shows, so that they outlast a reload. The team's history is on the server.
const saved: { id: string; messages: Message[] } = JSON.parse(sessionStorage.getItem("chat") ?? "null") ?? {
  id: generateId(),
  messages: [],
};

function Part({ part, respond }: { part: Message["parts"][number]; respond: ChatAddToolApproveResponseFunction }) {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "reasoning") return <p className="aside">{part.text}</p>;
  if (!isToolUIPart(part)) return null;
  if (part.state !== "approval-requested") {
    return <p className="aside">{`${getToolName(part)}: ${part.errorText ?? STATES[part.state] ?? "under way"}`}</p>;
  }
  const { id } = part.approval;
  return (
    <fieldset>
      <legend>Allow {getToolName(part)}?</legend>
      <code>{JSON.stringify(part.input)}</code>
      <div className="buttons">
        <button type="button" onClick={() => respond({ id, approved: true })}>
          Approve
        </button>
        <button type="button" onClick={() => respond({ id, approved: false })}>
          Deny
        </button>
      </div>
    </fieldset>
  );
}

function Action({ name, onClick }: { name: string; onClick(): unknown }) {
  return (
    <button type="button" onClick={() => onClick()}>
      {name}
    </button>
  );
}

function startAfresh() {
  sessionStorage.removeItem("chat");
  location.reload();
}

function Chat() {
  const chat = useChat<Message>({
    ...saved,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const { id, messages, status, error } = chat;
  useEffect(() => sessionStorage.setItem("chat", JSON.stringify({ id, messages })), [id, messages]);
  const isBusy = status === "submitted" || status === "streaming";
  const run = messages.at(-1)?.metadata?.dept;
  // A run outlasts its connection, so stopping it takes a request.
  const stop = () => fetch(`/api/chat/${id}/stream`, { method: "DELETE" });

  return (
    <>
      <h1>Example Ceramics</h1>
      {messages.map((message) => (
        <article key={message.id} className={message.role}>
          {message.parts.map((part, index) => (
            <Part key={index} part={part} respond={chat.addToolApprovalResponse} />
          ))}
        </article>
      ))}
      {run?.scripted && <p className="aside">These replies are scripted, and come from no real model.</p>}
      {error && <p role="alert">{error.message}</p>}
      <div className="buttons">
        {messages.length === 0 &&
          SUGGESTIONS.map((text) => <Action key={text} name={text} onClick={() => chat.sendMessage({ text })} />)}
        {isBusy && <Action name="Stop" onClick={stop} />}
        {error && <Action name="Try again" onClick={chat.regenerate} />}
        {!isBusy && run?.status === "waiting" && <Action name="Check again" onClick={chat.resumeStream} />}
        {messages.length > 0 && <Action name="New chat" onClick={startAfresh} />}
      </div>
      <form action={(form) => void chat.sendMessage({ text: String(form.get("text")) })}>
        <input name="text" aria-label="Message" autoComplete="off" required />
        <button type="submit" disabled={isBusy}>
          Send
        </button>
      </form>
    </>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(<Chat />);
