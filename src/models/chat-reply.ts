import type { CallPart, Finish, Part, Usage } from "../journal/events.ts";
import { brokenOff, cutShort, streamError, tooLarge } from "./http.ts";
import { MAX_REPLY_BYTES, type ModelReply, type OnDelta } from "./model.ts";
import { frameOf } from "./text-frame.ts";

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown } | null;
  extra_content?: unknown;
}

type Detail = Record<string, unknown>;

interface Chunk {
  error?: unknown;
  choices?: {
    finish_reason?: string | null;
    delta?: {
      content?: unknown;
      refusal?: unknown;
      reasoning?: unknown;
      reasoning_content?: unknown;
      reasoning_details?: Detail[];
      tool_calls?: CallDelta[];
    };
  }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    total_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  };
}

const FINISHES: Record<string, Finish> = { length: "length", content_filter: "filtered" };
/** What OpenRouter, vLLM and DeepSeek say when they give up in the middle. */
const BROKEN_OFF = /error|abort|insufficient/;

function usageOf({ usage }: Chunk): Usage | undefined {
  if (typeof usage?.prompt_tokens !== "number" || typeof usage.completion_tokens !== "number") return undefined;
  return {
    input_tokens: usage.prompt_tokens,
    // Some servers count reasoning only in the total.
    output_tokens: Math.max(usage.completion_tokens, (usage.total_tokens ?? 0) - usage.prompt_tokens),
    cache_read_tokens: usage.prompt_tokens_details?.cached_tokens || undefined,
    cache_write_tokens: usage.prompt_tokens_details?.cache_write_tokens || undefined,
  };
}

const contentOf = (data: string): unknown => (JSON.parse(data) as Chunk).choices?.[0]?.delta?.content;

/** Mistral's reasoning models send a list of parts, in which a thought is a list of its own. */
function textIn(content: unknown, kind: "text" | "thinking" = "text"): string {
  if (!Array.isArray(content)) return "";
  return content.map((part) => (kind === "text" ? (part?.text ?? "") : textIn(part?.thinking))).join("");
}

/** Puts one reply together from the chunks of a chat completions stream. */
export class ChatReply {
  readonly #onDelta: OnDelta;
  readonly #calls: CallPart[] = [];
  readonly #callAt = new Map<number | undefined, CallPart>();
  readonly #details: Detail[] = [];
  #text = "";
  #reasoning = "";
  #reasoningField?: string;
  #size = 0;
  #finish?: string;
  #usage?: Usage;
  #framed?: ReturnType<typeof frameOf>;
  /** A server whose frames all differ is not worth more tries. */
  #triesLeft = 3;

  constructor(onDelta: OnDelta) {
    this.#onDelta = onDelta;
  }

  add(data: string): void {
    const text = this.#framed?.(data);
    if (text) this.#addText(text);
    else this.#parse(data);
  }

  #addText(text: string): void {
    this.#text += this.#counted(text);
    this.#onDelta("text", text);
  }

  #parse(data: string): void {
    let chunk: Chunk;
    try {
      chunk = JSON.parse(data) ?? {};
    } catch {
      throw streamError("an event is not JSON", true);
    }
    if (chunk.error) throw streamError(chunk.error, this.#size + this.#calls.length + this.#details.length > 0);
    this.#usage = usageOf(chunk) ?? this.#usage;
    const choice = chunk.choices?.[0];
    this.#finish = choice?.finish_reason || this.#finish;
    const delta = choice?.delta;
    if (!delta) return;
    const reasoning = delta.reasoning_content || delta.reasoning || textIn(delta.content, "thinking");
    if (reasoning && typeof reasoning === "string") {
      this.#reasoningField = delta.reasoning_content ? "reasoning_content" : "reasoning";
      this.#reasoning += this.#counted(reasoning);
      this.#onDelta("reasoning", reasoning);
    }
    const text = textIn(delta.content) || delta.content || delta.refusal;
    if (text && typeof text === "string") {
      this.#addText(text);
      const hasMore = reasoning || delta.reasoning_details?.length || delta.tool_calls?.length;
      if (!hasMore && !chunk.usage && !choice.finish_reason && this.#triesLeft-- > 0) {
        this.#framed = frameOf(data, text, contentOf) ?? this.#framed;
      }
    }
    if (delta.reasoning_details) for (const detail of delta.reasoning_details) this.#addDetail(detail);
    if (delta.tool_calls) for (const call of delta.tool_calls) this.#addCall(call);
  }

  #counted(text: string): string {
    this.#size += text.length;
    if (this.#size > MAX_REPLY_BYTES) throw tooLarge();
    return text;
  }

  /** OpenRouter streams a signed block in pieces, and needs it back whole. */
  #addDetail(detail: Detail): void {
    const last = this.#details.at(-1);
    const field = { "reasoning.text": "text", "reasoning.summary": "summary" }[String(detail.type)];
    if (!last || !field || last.type !== detail.type || last.index !== detail.index) this.#details.push(detail);
    else {
      const joined = `${last[field] ?? ""}${detail[field] ?? ""}`;
      Object.assign(last, Object.fromEntries(Object.entries(detail).filter(([, value]) => value)), { [field]: joined });
    }
  }

  /** Some servers give every call the same index, or none, so a name with a new id, or with neither, starts a new call. */
  #addCall({ index, id, function: called, extra_content }: CallDelta): void {
    const { name, arguments: input } = called ?? {};
    let call = this.#callAt.get(index);
    const isAnother = name && call?.tool && (id ? call.id && id !== call.id : index === undefined);
    if (!call || isAnother) {
      call = { type: "call", id: "", tool: "", input: "" };
      this.#calls.push(call);
      this.#callAt.set(index, call);
    }
    call.id ||= id ?? "";
    call.tool ||= name ?? "";
    if (input != null) call.input += this.#counted(typeof input === "string" ? input : JSON.stringify(input));
    if (extra_content) call.opaque = { chat: { extra_content } };
  }

  end(sawDone: boolean): ModelReply {
    if (this.#finish && BROKEN_OFF.test(this.#finish)) throw brokenOff(this.#finish, this.#usage);
    // A few servers never give a reason, but a call that was cut before its arguments must not pass for one with none.
    if (!this.#finish && (!sawDone || this.#calls.some(({ input }) => !input))) throw cutShort();
    const parts: Part[] = [];
    if (this.#reasoning || this.#details.length > 0) {
      const chat = {
        field: this.#reasoningField,
        ...(this.#details.length > 0 && { reasoning_details: this.#details }),
      };
      parts.push({ type: "reasoning", text: this.#reasoning, opaque: { chat } });
    }
    if (this.#text) parts.push({ type: "text", text: this.#text });
    return { parts: [...parts, ...this.#calls], finish: FINISHES[this.#finish ?? ""] ?? "stop", usage: this.#usage };
  }
}
