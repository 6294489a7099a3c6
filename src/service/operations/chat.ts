import type { ChatRequest } from "../chat/chat.ts";
import { allow, type Scope, type View } from "../scopes/scope.ts";

/** For clients that keep the conversation themselves, and send all of it with each message. */
export function bindChat<V extends View>(scope: Scope<V>) {
  return {
    /** Starts a run only for a message that is neither a retry, nor an answer, nor a look at a run that waited. */
    send: allow(scope, ["caller"], async (request: ChatRequest) =>
      (await import("../chat/send.ts")).sendChat(scope, request),
    ),
  };
}
