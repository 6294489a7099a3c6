import type { Team } from "../../definitions/compile/team.ts";
import type { RunEvent } from "../../engine/events.ts";
import { createHandle, findRun } from "../../engine/handle.ts";
import type { ApprovalCause, Decision, Origin, Pending, ToolResult } from "../../journal/events.ts";
import { type CallerResult, isAudible, redactResult } from "../caller-view.ts";
import { type AppChat, type Reply, readState, selectOwn } from "./chat.ts";

/** A call that the user may decide. Only of such a call are the arguments shown. */
export interface OwnApproval extends Pick<Pending, "id" | "tool" | "member" | "arguments" | "question"> {
  causes: ApprovalCause["code"][];
}

/** `approvals` are the ids of those that were asked for the call, oldest first. */
export interface CallName {
  call: string;
  approvals: string[];
}

/** What a caller is shown of a run, with the user's own approvals and whether each call succeeded. */
export type ReplyEvent =
  /** With `isAnswer`, it is said to the user, though it may not be the last word. */
  | { type: "text"; message: string; member: string; text: string; isAnswer: boolean }
  | { type: "text.ended"; id: number; message: string; isDropped: boolean }
  | ({ type: "tool.started"; tool: string; member: string } & CallName)
  | ({ type: "tool.ended"; id: number; outcome: "succeeded" | "failed" | "denied" | "expired" } & CallName)
  /** `own` is set when the user decided it. One with no call is a workflow's step. */
  | { type: "decided"; approval: string; verdict: Decision["verdict"]; hasCall: boolean; own?: OwnApproval }
  /** `others` are the kinds of what waits for someone else. */
  | { type: "rest"; result: CallerResult; approvals: OwnApproval[]; question?: string; others: Pending["kind"][] };

function showApproval({ id, tool, member, arguments: args, question, causes = [] }: Pending): OwnApproval {
  return { id, tool, member, arguments: args, question, causes: causes.map(({ code }) => code) };
}

function describeOutcome({ ok, refused }: ToolResult) {
  return ok ? "succeeded" : refused === "denied" || refused === "expired" ? refused : "failed";
}

/** The steps of a graph, and a member that must give JSON, have nothing to say to the user until the run ends. */
function speaksToUser({ driver, members }: Team, { parent, member }: Origin): boolean {
  return driver.kind === "member" && parent === null && !members.get(member)?.agent.output_schema;
}

type Approvals = Map<string, { pending: Pending; call?: string }>;

function showEvent(chat: AppChat, team: Team, asked: Approvals, event: RunEvent): ReplyEvent | undefined {
  const nameCall = (call: string): CallName => ({
    call,
    approvals: [...asked].flatMap(([id, one]) => (one.call === call ? [id] : [])),
  });
  switch (event.type) {
    case "text.delta": {
      const { message, member, text } = event;
      return isAudible(team, event)
        ? { type: "text", message, member, text, isAnswer: speaksToUser(team, event) }
        : undefined;
    }
    case "model.replied":
      return { type: "text.ended", id: event.id, message: event.message, isDropped: false };
    case "model.failed":
      return { type: "text.ended", id: event.id, message: event.message, isDropped: event.next !== "end" };
    case "tool.started":
      // A question is shown as text.
      if (event.tool === "ask_user") return undefined;
      return { type: "tool.started", tool: event.tool, member: event.member, ...nameCall(event.call) };
    case "tool.ended":
      return { type: "tool.ended", id: event.id, outcome: describeOutcome(event.result), ...nameCall(event.call) };
    case "pending.closed": {
      const { pending, call } = asked.get(event.pending_id) ?? {};
      if (!pending) return undefined;
      const { verdict, by, via } = event.decision;
      const own = by === chat.scope.name && via === "chat" ? showApproval(pending) : undefined;
      return { type: "decided", approval: pending.id, verdict, hasCall: call !== undefined, own };
    }
    default:
      return undefined;
  }
}

/** Ends with the run at rest, unless `signal` ends the reading first. That leaves the run at work. */
export async function* followReply(chat: AppChat, reply: Reply, signal: AbortSignal): AsyncIterable<ReplyEvent> {
  const { worker, takeOver } = chat.scope;
  const state = await readState(chat, reply.run);
  const team = await worker.loadPinnedTeam(state);
  const asked: Approvals = new Map([...state.pendings].filter(([, { pending }]) => pending.kind === "approval"));
  const run = createHandle(worker, await findRun(worker, reply.run), { takeOver });
  let { after } = reply;
  for (let lookedAt: number | undefined; ; lookedAt = after) {
    for await (const event of run.events({ after, signal })) {
      after = event.id ?? after;
      if (event.type === "pending.opened" && event.pending.kind === "approval") asked.set(event.pending.id, event);
      const shown = showEvent(chat, team, asked, event);
      if (shown) yield shown;
    }
    if (signal.aborted) return;
    const result = await run.snapshot();
    // Someone may have let it go on just as it came to rest.
    const hasMoved = result.last_event_id > after || result.status === "working";
    if (hasMoved && after !== lookedAt && !worker.isHandingOver) continue;
    const own = result.status === "waiting" ? await selectOwn(chat, result.pending) : [];
    yield {
      type: "rest",
      result: redactResult(result),
      approvals: own.filter(({ kind }) => kind === "approval").map(showApproval),
      question: own.find(({ kind }) => kind === "question")?.question,
      others: result.pending.filter((one) => !own.includes(one)).map(({ kind }) => kind),
    };
    return;
  }
}
