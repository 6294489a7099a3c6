import { z } from "zod";
import { refuse } from "../../base/errors.ts";
import type { Reply } from "../../service/app-chat/chat.ts";
import type { ApprovalResponse } from "../../service/app-chat/decide.ts";
import type { UserMessage } from "../../service/app-chat/send.ts";
import { fromUrl } from "../chat/messages.ts";
import { parseAs } from "../http/body.ts";

const MAX_RESPONSES = 1000;
const id = z.string().min(1).max(256);

const message = z.object({
  id,
  role: z.string(),
  parts: z.array(z.looseObject({ type: z.string() })),
  metadata: z.unknown().optional(),
});
type Message = z.infer<typeof message>;

/** What `DefaultChatTransport` posts. An app may send only the last message, as `message`, and may add keys of its own. */
const chatBody = z.object({
  id,
  messages: z.array(z.unknown()).optional(),
  message: z.unknown().optional(),
  trigger: z.string().optional(),
  messageId: z.string().nullish(),
});

const textPart = z.object({ text: z.string() });
const filePart = z.object({ url: z.string(), filename: z.string().nullish() });
const toolPart = z.object({ toolCallId: z.string(), state: z.string(), approval: z.unknown().optional() });
const response = z.object({ id, approved: z.boolean(), reason: z.string().nullish() });
const progress = z.object({ dept: z.object({ last_event_id: z.number().int().min(0) }) });
const named = z.object({ id: z.string(), role: z.literal("assistant") });

/** What the client shows of a reply already. It decides only what that client is sent next. */
export interface Shown {
  /** The id of the client's message. */
  id?: string;
  /** The state of each tool part, by its id. */
  tools: Map<string, string>;
  responses: ApprovalResponse[];
  lastText?: string;
}

export type ChatPost = { chat: string } & ({ message: UserMessage } | { reply: Reply; shown: Shown });

/** The id of the assistant's message. A run that asks questions gives one for each answer. */
export const nameReply = ({ run, after }: Reply): string => (after === 0 ? run : `${run}-${after}`);

function findReply(given: unknown): Reply | undefined {
  const [, run, after = 0] = /^(run_\w{1,64})(?:-(\d{1,12}))?$/.exec(named.safeParse(given).data?.id ?? "") ?? [];
  return run === undefined ? undefined : { run, after: Number(after) };
}

function readContent({ parts }: Message): Pick<UserMessage, "text" | "files"> {
  const pieces = parts.flatMap((part) => {
    if (part.type === "text") return [parseAs(textPart, part, "A text part")];
    const file = part.type === "file" ? parseAs(filePart, part, "A file part") : undefined;
    return file ? [fromUrl(file.url, file.filename)] : [];
  });
  return {
    text: pieces.flatMap((piece) => ("text" in piece ? [piece.text] : [])).join("\n"),
    files: pieces.flatMap((piece) => ("file" in piece ? [piece.file] : [])),
  };
}

function readShown({ id, parts }: Message): Shown {
  const tools = parts.flatMap((part) => toolPart.safeParse(part).data ?? []);
  const responded = tools.filter(({ state }) => state === "approval-responded");
  if (responded.length > MAX_RESPONSES) refuse(`That is more than ${MAX_RESPONSES} approvals.`, "Send fewer.");
  const responses = responded.map(({ approval }) => {
    const { reason, ...decided } = parseAs(response, approval, "An approval's response");
    return { ...decided, reason: reason ?? undefined };
  });
  return {
    id,
    tools: new Map(tools.map(({ toolCallId, state }) => [toolCallId, state])),
    responses,
    lastText: textPart.safeParse(parts.findLast(({ type }) => type === "text")).data?.text,
  };
}

/** Only one message is read: the user's last, or the assistant's that holds responses to approvals. */
export function readPost(given: unknown): ChatPost {
  const body = parseAs(chatBody, given, "The request");
  const { id: chat, messages = [body.message], messageId, trigger } = body;
  const continued = messages.findLast((one) => messageId && named.safeParse(one).data?.id === messageId);
  const last = parseAs(message, continued ?? messages.at(-1), "The last message");
  if (last.role === "user") {
    const action = trigger === "regenerate-message" ? "regenerate" : messageId === last.id ? "edit" : "send";
    return { chat, message: { id: last.id, ...readContent(last), action, follows: findReply(messages.at(-2))?.run } };
  }
  const reply = findReply(last);
  if (!reply)
    refuse("The last message is neither the user's nor a reply of the team's.", "End with what the user asks.");
  const after = progress.safeParse(last.metadata).data?.dept.last_event_id ?? reply.after;
  return { chat, reply: { run: reply.run, after }, shown: readShown(last) };
}
