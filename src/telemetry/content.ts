import type { Attributes } from "@opentelemetry/api";
import { truncate } from "../base/text.ts";
import type { Member, Team } from "../definitions/compile/team.ts";
import type { ModelReplied, Outcome, Part } from "../journal/events.ts";
import type { CallState, Entry, TaskState } from "../journal/state.ts";
import type { Secrets } from "../net/secrets.ts";
import { hasOutputRails } from "../policy/rails/rails.ts";

/** For all the text in one attribute. */
const MAX_CHARS = 8192;
const MAX_PARTS = 32;
const MAX_NAME = 128;

type Cut = (text: string) => string;

/** The conventions' words. */
export function getFinishReason({ finish, parts }: ModelReplied): string {
  if (finish === "stop") return parts.some(({ type }) => type === "call") ? "tool_call" : "stop";
  return finish === "filtered" ? "content_filter" : finish;
}

/**
 * All that a span says in the words of a person, a model or a tool comes from here, and only when dept.yaml asks.
 * What one member's rail hides may be in another's brief or tool call, so in a team with any rail there is only what
 * has passed an output rail, and the run's answer.
 */
export class Content {
  readonly #secrets: Secrets;
  readonly #isAsked: boolean;
  readonly #showsAll: boolean;

  constructor(isAsked: boolean, team: Team, secrets: Secrets) {
    const members = [...team.members.values(), ...team.departments.values()];
    const hasRails = members.some(({ rails }) => rails.some((set) => set.input || set.output));
    this.#secrets = secrets;
    this.#isAsked = isAsked;
    this.#showsAll = isAsked && !hasRails;
  }

  /** Its texts share one allowance. Each is masked before it is cut, so that no half of a secret is left. */
  #cutter(): Cut {
    let room = MAX_CHARS;
    return (text) => {
      const masked = this.#secrets.mask(text);
      const kept = truncate(masked, room);
      room -= kept.length;
      // A slice would keep the whole text in memory while its span waits, so it is copied.
      return kept.length < masked.length ? Buffer.from(`${kept}…`).toString() : kept;
    };
  }

  #part(part: Part, id: string | undefined, cut: Cut): object {
    if (part.type !== "call") return { type: part.type, content: cut(part.text) };
    return {
      type: "tool_call",
      id,
      name: truncate(this.#secrets.mask(part.tool), MAX_NAME),
      arguments: cut(part.input),
    };
  }

  #answer({ status, output }: Outcome): Attributes {
    if (output == null) return {};
    const content = this.#cutter()(typeof output === "string" ? output : JSON.stringify(output));
    const finish_reason = status === "completed" ? "stop" : "error";
    const message = { role: "assistant", parts: [{ type: "text", content }], finish_reason };
    return { "gen_ai.output.messages": JSON.stringify([message]) };
  }

  /** A tool's results, or the notices. The replies themselves are on their own spans. */
  #input(entries: Entry[]): Attributes {
    const cut = this.#cutter();
    const toMessages = (entry: Entry): object[] =>
      entry.role === "user"
        ? [{ role: "user", parts: [{ type: "text", content: cut(entry.text) }] }]
        : entry.calls.slice(0, MAX_PARTS).map(({ key, result }) => ({
            role: "tool",
            parts: [{ type: "tool_call_response", id: key, response: cut(result?.text ?? "") }],
          }));
    return { "gen_ai.input.messages": JSON.stringify(entries.slice(-MAX_PARTS).flatMap(toMessages)) };
  }

  /** An error may quote a prompt or a reply. */
  error(message: string | undefined): string | undefined {
    return this.#showsAll && message ? this.#cutter()(message) : undefined;
  }

  ofRun(outcome: Outcome): Attributes {
    return this.#isAsked ? this.#answer(outcome) : {};
  }

  ofTask({ history, tool }: TaskState, member: Member | undefined, outcome: Outcome): Attributes {
    if (!this.#showsAll || tool) return {};
    const prompt = member?.agent.system_prompt;
    return {
      "gen_ai.system_instructions": prompt && JSON.stringify([{ type: "text", content: this.#cutter()(prompt) }]),
      ...this.#input(history.slice(0, 1)),
      ...this.#answer(outcome),
    };
  }

  /** The input is only what is new since the last reply, so that a trace grows as the journal does. */
  ofReply({ history }: TaskState, member: Member | undefined, event: ModelReplied): Attributes {
    const reply = history.at(-1);
    const hasPassedRails = this.#isAsked && member && hasOutputRails(member);
    if (event.summary || reply?.role !== "assistant" || !(this.#showsAll || hasPassedRails)) return {};
    const cut = this.#cutter();
    const parts = event.parts
      .filter(({ type }) => type === "text" || (this.#showsAll && !event.hide_reasoning))
      .slice(0, MAX_PARTS)
      .map((part) => this.#part(part, reply.calls.find((call) => call.part === part)?.key, cut));
    const previous = history.findLastIndex((entry) => entry.role === "assistant" && entry !== reply);
    return {
      ...(this.#showsAll && this.#input(history.slice(Math.max(previous, 0), -1))),
      "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts, finish_reason: getFinishReason(event) }]),
    };
  }

  ofCall({ part, result }: CallState): Attributes {
    if (!this.#showsAll) return {};
    return {
      "gen_ai.tool.call.arguments": this.#cutter()(part.input),
      "gen_ai.tool.call.result": result?.ok ? this.#cutter()(result.text) : undefined,
    };
  }
}
