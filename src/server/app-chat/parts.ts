import type { CallName, OwnApproval, ReplyEvent } from "../../service/app-chat/follow.ts";
import type { Shown } from "./request.ts";

/** One event of the AI SDK's UI message stream. Only the types and keys that versions 6 and 7 share are used. */
export type Chunk = { type: string } & Record<string, unknown>;

const UNFINISHED = ["input-available", "approval-requested", "approval-responded"];

const NOT_DONE: Record<string, string | undefined> = {
  failed: "The call failed.",
  denied: "A person declined it.",
  expired: "Nobody approved it in time.",
  void: "It is no longer asked for.",
};

/** Keeps track of the parts of one assistant message, since a chunk for a part that the client lacks is an error there. */
export class Parts {
  /** The last thing that was said to the user, if it stands. */
  lastText: string;
  readonly #run: string;
  readonly #tools: Map<string, string>;
  readonly #denied: Set<string>;
  readonly #texts = new Map<string, { kind: "text" | "reasoning"; text: string }>();
  #count = 0;

  constructor(run: string, { tools, responses, lastText = "" }: Shown) {
    this.#run = run;
    this.#tools = tools;
    this.#denied = new Set(responses.flatMap(({ id, approved }) => (approved ? [] : [id])));
    this.lastText = lastText;
  }

  /** A whole text part. `notice` marks one that Dept wrote, and not the team. */
  *say(text: string, notice?: string): Iterable<Chunk> {
    const id = `said-${++this.#count}`;
    yield { type: "text-start", id, ...(notice && { providerMetadata: { dept: { notice } } }) };
    yield { type: "text-delta", id, delta: text };
    yield { type: "text-end", id };
  }

  *#addTool(toolCallId: string, toolName: string, input: unknown, dept: object): Iterable<Chunk> {
    this.#tools.set(toolCallId, "input-available");
    // The browser has nothing to run.
    yield {
      type: "tool-input-available",
      toolCallId,
      toolName,
      input,
      providerExecuted: true,
      providerMetadata: { dept },
    };
  }

  #addApproval({ id, tool, member, arguments: input, causes }: OwnApproval): Iterable<Chunk> {
    return this.#addTool(id, tool, input, { member, causes });
  }

  *#endTool(toolCallId: string, outcome: string, errorText = NOT_DONE[outcome]): Iterable<Chunk> {
    if (!this.#tools.has(toolCallId)) return;
    this.#tools.set(toolCallId, "ended");
    // The SDK takes a denied part to hold the user's own response.
    if (outcome === "denied" && this.#denied.has(toolCallId)) yield { type: "tool-output-denied", toolCallId };
    else if (errorText) yield { type: "tool-output-error", toolCallId, errorText };
    else yield { type: "tool-output-available", toolCallId, output: { ok: true } };
  }

  /** A call that the user was asked about stays in the part of that approval. */
  #findPart({ call, approvals }: CallName): string {
    const asked = approvals.findLast((id) => UNFINISHED.includes(this.#tools.get(id) ?? ""));
    return asked ?? `${this.#run}:${call}`;
  }

  *show(event: Exclude<ReplyEvent, { type: "rest" }>): Iterable<Chunk> {
    if (event.type === "text") {
      const { message: id, member, text, isAnswer } = event;
      const part = this.#texts.get(id) ?? { kind: isAnswer ? "text" : "reasoning", text: "" };
      if (!this.#texts.has(id)) yield { type: `${part.kind}-start`, id, providerMetadata: { dept: { member } } };
      this.#texts.set(id, { ...part, text: part.text + text });
      yield { type: `${part.kind}-delta`, id, delta: text };
    } else if (event.type === "text.ended") yield* this.#endText(event.message, event.isDropped);
    else if (event.type === "tool.started") {
      const id = this.#findPart(event);
      if (!this.#tools.has(id)) yield* this.#addTool(id, event.tool, {}, { member: event.member });
    } else if (event.type === "tool.ended") yield* this.#endTool(this.#findPart(event), event.outcome);
    else {
      const { approval, verdict, hasCall, own } = event;
      if (own && !this.#tools.has(approval)) yield* this.#addApproval(own);
      if (verdict !== "approved" || !hasCall) yield* this.#endTool(approval, verdict);
    }
  }

  /** Streamed text cannot be taken back, so the user is told when it does not stand. */
  *#endText(id: string, isDropped: boolean): Iterable<Chunk> {
    const part = this.#texts.get(id);
    if (!part) return;
    this.#texts.delete(id);
    yield { type: `${part.kind}-end`, id, ...(isDropped && { providerMetadata: { dept: { dropped: true } } }) };
    if (part.kind !== "text") return;
    this.lastText = isDropped ? "" : part.text;
    if (isDropped) yield* this.say("[That reply broke off, and does not count.]", "dropped");
  }

  *endTexts(): Iterable<Chunk> {
    for (const id of [...this.#texts.keys()]) yield* this.#endText(id, true);
  }

  /** For a run that has ended. */
  *endTools(): Iterable<Chunk> {
    for (const [id, state] of this.#tools) {
      if (state === "approval-requested") yield* this.#endTool(id, "void");
      else if (UNFINISHED.includes(state)) yield* this.#endTool(id, "cut", "The work ended before this had a result.");
    }
  }

  /**
   * A client sends its responses once the last step holds nothing else that is unfinished, and sends them again for as
   * long as that step holds one. So new approvals get a step of their own, and so does a response that has led nowhere yet.
   */
  *ask(approvals: OwnApproval[]): Iterable<Chunk> {
    const fresh = approvals.filter(({ id }) => !this.#tools.has(id));
    if (fresh.length > 0 || [...this.#tools.values()].includes("approval-responded")) yield { type: "start-step" };
    for (const approval of fresh) {
      if (approval.causes.includes("repeat")) {
        yield* this.say("The same was done before in this conversation. Approving does it again.", "repeat");
      }
      if (approval.causes.includes("outside_text")) {
        yield* this.say("The team has read text from outside, which may have steered this.", "outside_text");
      }
      if (approval.question) yield* this.say(approval.question);
      yield* this.#addApproval(approval);
      yield { type: "tool-approval-request", toolCallId: approval.id, approvalId: approval.id };
    }
  }
}
