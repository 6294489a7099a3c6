import { DeptError } from "../../base/errors.ts";
import { decideOwnPending } from "../scopes/scope.ts";
import { type AppChat, findChatRun, requireOwnDecision, unlessLate } from "./chat.ts";

export interface ApprovalResponse {
  id: string;
  approved: boolean;
  reason?: string;
}

/**
 * Of all that the client sends, only an id, a yes or a no, and a reason count. Nothing is decided unless each id is of
 * this run, and the user's to decide. One that was decided before stays as it was.
 */
export async function decideApprovals(chat: AppChat, run: string, responses: ApprovalResponse[]): Promise<void> {
  const { scope } = chat;
  if (!(await findChatRun(chat, run))) throw new DeptError("not_found", "That reply is not of this chat.");
  for (const { id } of responses) {
    const pending = await scope.worker.store.pending(id);
    if (pending?.run_id !== run || pending.kind !== "approval") {
      throw new DeptError("not_found", "That approval was not asked for in this reply.");
    }
    await requireOwnDecision(chat, pending);
  }
  for (const { id, approved, reason } of responses) {
    const choice = approved ? ({ verdict: "approved" } as const) : ({ verdict: "denied", text: reason } as const);
    await unlessLate(decideOwnPending(scope, id, choice));
  }
}
