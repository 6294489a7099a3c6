import type { CallPart, Finish, Part } from "../journal/events.ts";
import { brokenOffError, cutShortError, streamError, tooLargeError } from "./http.ts";
import { MAX_REPLY_BYTES, type ModelReply, type OnDelta, type ReportedUsage } from "./model.ts";
import { readReportedCost } from "./usage.ts";
import { keepWrittenArguments, type ListCalls } from "./written-arguments.ts";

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
    /** OpenRouter passes its provider's own reason on here, also where it says `tool_calls` for a call that was cut. */
    native_finish_reason?: string | null;
    usage?: Counts;
    delta?: {
      content?: unknown;
      refusal?: unknown;
      reasoning?: unknown;
      reasoning_content?: unknown;
      reasoning_details?: Detail[];
      thinking_blocks?: Detail[];
      tool_calls?: CallDelta[];
    };
  }[];
  usage?: Counts;
  x_groq?: { usage?: Counts };
}

interface Counts {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number; cache_creation_tokens?: number };
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  cache_creation_input_tokens?: number;
}

const CUT = /^(length|model_length|max_(output_)?tokens|model_context_window_exceeded)$/i;
const FILTERED = /^(content_filter|refusal|sensitive|guardrail_intervened)$/i;
/** What OpenRouter, vLLM and DeepSeek say when they give up in the middle. */
const BROKEN_OFF = /error|abort|insufficient|malformed/i;

function readUsage(chunk: Chunk): ReportedUsage | undefined {
  const usage = chunk.usage ?? chunk.x_groq?.usage ?? chunk.choices?.[0]?.usage;
  if (!usage) return undefined;
  const cost_usd = readReportedCost(usage);
  if (typeof usage.prompt_tokens !== "number" || typeof usage.completion_tokens !== "number") {
    return cost_usd === undefined ? undefined : { input_tokens: 0, output_tokens: 0, cost_usd };
  }
  const details = usage.prompt_tokens_details;
  return {
    input_tokens: usage.prompt_tokens,
    // Some servers count reasoning only in the total.
    output_tokens: Math.max(usage.completion_tokens, (usage.total_tokens ?? 0) - usage.prompt_tokens),
    cache_read_tokens: details?.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens || undefined,
    cache_write_tokens:
      details?.cache_write_tokens || details?.cache_creation_tokens || usage.cache_creation_input_tokens || undefined,
    cost_usd,
  };
}

/** `what` is the name that an error gives it. */
export function parseChunk<Parsed>(data: string, listCalls: ListCalls<Parsed>, what: string): Parsed {
  try {
    const chunk: Parsed = JSON.parse(data) ?? {};
    keepWrittenArguments(chunk, data, listCalls, "arguments");
    return chunk;
  } catch {
    throw streamError(`${what} is not JSON`, true);
  }
}

const listCalls = (chunk: Chunk) => chunk.choices?.[0]?.delta?.tool_calls?.map((call) => call.function);

/** Mistral's reasoning models send a list of parts, in which a thought is a list of its own. */
function joinContent(content: unknown, kind: "text" | "thinking" = "text"): string {
  if (!Array.isArray(content)) return "";
  return content.map((part) => (kind === "text" ? (part?.text ?? "") : joinContent(part?.thinking))).join("");
}

/** Puts one reply together from the chunks of a chat completions stream. */
export class ChatReply {
  readonly #onDelta: OnDelta;
  readonly #calls: CallPart[] = [];
  readonly #callAt = new Map<number | undefined, CallPart>();
  readonly #details: Detail[] = [];
  readonly #blocks: Detail[] = [];
  #text = "";
  #reasoning = "";
  #reasoningField?: string;
  #size = 0;
  #finish?: string;
  #isRefusal = false;
  #usage?: ReportedUsage;

  constructor(onDelta: OnDelta) {
    this.#onDelta = onDelta;
  }

  add(data: string): void {
    this.addChunk(parseChunk(data, listCalls, "an event"));
  }

  addChunk(chunk: Chunk): void {
    this.#usage = readUsage(chunk) ?? this.#usage;
    if (chunk.error) this.#fail(chunk.error);
    const choice = chunk.choices?.[0];
    if (this.#finish !== "length") this.#finish = choice?.finish_reason || this.#finish;
    if (CUT.test(choice?.native_finish_reason ?? "")) this.#finish = "length";
    const delta = choice?.delta;
    if (!delta) return;
    const reasoning =
      delta.reasoning_content ||
      delta.reasoning ||
      joinContent(delta.content, "thinking") ||
      joinContent(delta.reasoning_details);
    if (reasoning && typeof reasoning === "string") {
      if (delta.reasoning_content) this.#reasoningField = "reasoning_content";
      else this.#reasoningField = Array.isArray(delta.content) ? "content" : "reasoning";
      this.#reasoning += this.#count(reasoning);
      this.#onDelta("reasoning", reasoning);
    }
    this.#isRefusal ||= Boolean(delta.refusal);
    const content = joinContent(delta.content) || delta.content || delta.refusal;
    const text = typeof content === "string" ? content : "";
    if (text) {
      this.#text += this.#count(text);
      this.#onDelta("text", text);
    }
    for (const block of delta.thinking_blocks || []) this.#addBlock(block);
    for (const detail of delta.reasoning_details || []) this.#addDetail(detail);
    for (const call of delta.tool_calls || []) this.#addCall(call);
  }

  #fail(cause: unknown): void {
    // OpenRouter reports some replies that reach their cap in this way.
    if (Object(cause).message === "Token limit reached") this.#finish = "length";
    else {
      const hasOutput = this.#size + this.#calls.length + this.#details.length > 0;
      throw Object.assign(streamError(cause, hasOutput), { usage: this.#usage });
    }
  }

  /** Adds a text to the size of the reply, and gives it back. */
  #count(text: string): string {
    this.#size += text.length;
    if (this.#size > MAX_REPLY_BYTES) throw tooLargeError();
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

  /** LiteLLM streams Claude's thinking in pieces. The piece with the signature ends a block, and may repeat all its text. */
  #addBlock(block: Detail): void {
    const last = this.#blocks.at(-1);
    if (block.type !== "thinking" || last?.type !== "thinking" || last.signature) this.#blocks.push(block);
    else {
      const soFar = String(last.thinking ?? "");
      const more = String(block.thinking ?? "");
      Object.assign(last, block, { thinking: block.signature && more === soFar ? soFar : soFar + more });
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
    if (input != null) call.input += this.#count(typeof input === "string" ? input : JSON.stringify(input));
    if (extra_content) call.opaque = { chat: { extra_content } };
  }

  end(sawDone: boolean): ModelReply {
    if (this.#finish && BROKEN_OFF.test(this.#finish)) throw brokenOffError(this.#finish, this.#usage);
    // A few servers never give a reason, but a call that was cut before its arguments must not pass for one with none.
    if (!this.#finish && (!sawDone || this.#calls.some(({ input }) => !input))) throw cutShortError();
    const parts: Part[] = [];
    // Claude refuses thinking that has no signature.
    const blocks = this.#blocks.filter(({ type, signature }) => signature || type !== "thinking");
    if (this.#reasoning || this.#details.length + blocks.length > 0) {
      const chat = {
        field: this.#reasoningField,
        ...(this.#details.length > 0 && { reasoning_details: this.#details }),
        ...(blocks.length > 0 && { thinking_blocks: blocks }),
      };
      parts.push({ type: "reasoning", text: this.#reasoning, opaque: { chat } });
    }
    if (this.#text) parts.push({ type: "text", text: this.#text });
    const reason = this.#finish ?? "";
    const finish: Finish = CUT.test(reason) ? "length" : this.#isRefusal || FILTERED.test(reason) ? "filtered" : "stop";
    return { parts: [...parts, ...this.#calls], finish, usage: this.#usage };
  }
}
