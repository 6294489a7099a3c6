import { cancelRun } from "../../engine/handle.ts";
import { allow, type Scope } from "../scopes/scope.ts";
import { listAnswers } from "./answers.ts";
import { findLatestRun, listRuns, openChat, type Reply } from "./chat.ts";
import { type ApprovalResponse, decideApprovals } from "./decide.ts";
import { followReply } from "./follow.ts";
import { sendMessage, type UserMessage } from "./send.ts";

const MOST_STOPPED = 100;

/** What a user can do in one chat with one team. */
export function bindAppChat(scope: Scope, team: string, id: string) {
  const chat = openChat(scope, team, id);
  const withEvents = (reply: Reply) => ({
    ...reply,
    follow: (signal: AbortSignal) => followReply(chat, reply, signal),
  });
  return {
    send: allow(scope, ["caller"], async (message: UserMessage) => withEvents(await sendMessage(chat, message))),

    /** Records the responses, if any, and goes on with a reply of which the client has the start. */
    goOn: allow(scope, ["caller"], async (reply: Reply, responses: ApprovalResponse[]) => {
      await decideApprovals(chat, reply.run, responses);
      return withEvents(reply);
    }),

    /** The reply that is under way, or else the last one to have changed, from its start. */
    findLatest: allow(scope, ["caller"], async () => {
      const run = (await findLatestRun(chat))?.run_id;
      return run === undefined ? undefined : withEvents((await listAnswers(chat, run)).at(-1) ?? { run, after: 0 });
    }),

    /** Cancels the runs that are at work. One that waits costs nothing. */
    stop: allow(scope, ["caller"], async () => {
      const working = await listRuns(chat, { status: "working", limit: MOST_STOPPED });
      await Promise.all(working.map(({ run_id }) => cancelRun(scope.worker, run_id)));
    }),
  };
}

export type AppChatClient = ReturnType<typeof bindAppChat>;
export type OpenReply = Awaited<ReturnType<AppChatClient["send"]>>;
