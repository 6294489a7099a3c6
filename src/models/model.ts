import type { JsonSchema } from "../definitions/schemas/common.ts";
import type { Finish, GivenFile, Part, Usage } from "../journal/events.ts";
import type { Headers } from "../net/retry-after.ts";

export type Message =
  /** `files` are images and PDFs. A model is sent each with its `data`. */
  | { role: "user"; text: string; files?: (GivenFile & { data?: Uint8Array })[] }
  | { role: "assistant"; parts: Part[] }
  | { role: "tool"; results: { id: string; tool: string; ok: boolean; text: string }[] };

export interface ToolOffer {
  name: string;
  description: string;
  schema: JsonSchema;
}

export interface ModelRequest {
  /** The alias of the member that is asking. */
  member: string;
  /** The id of its task, which is the same whatever order tasks finish in. */
  task: string;
  /** How many replies this task has had. */
  turn: number;
  /** @internal For a scripted model: the inputs of the conversation's runs, with this run's last. */
  inputs?: unknown[];
  system: string;
  messages: Message[];
  tools: ToolOffer[];
  /** The tools are listed only so that the history stays valid. */
  forbidCalls?: boolean;
  maxOutputTokens: number;
  temperature?: number;
  reasoning?: "none" | "low" | "medium" | "high";
  outputSchema?: JsonSchema;
  /** The context window that the request was made to fit, in tokens, if one is known. */
  window?: number;
  /** The agent's `provider_options`, by provider. */
  providerOptions?: Record<string, Record<string, unknown>>;
  signal: AbortSignal;
  /** @internal Given the headers of each response, which may tell of the provider's rate limits. */
  onHeaders?(headers: Headers): void;
}

export interface ReportedUsage extends Usage {
  /** What the provider says that the call cost. It is charged in place of the price. */
  cost_usd?: number;
}

export interface ModelReply {
  parts: Part[];
  finish: Finish;
  usage?: ReportedUsage;
}

export type OnDelta = (type: "text" | "reasoning", chunk: string) => void;

/** One attempt at one reply. Retries, budgets and rails are the caller's. */
export interface Model {
  /** Its replies were written in advance. They cost nothing, and results say that they are scripted. */
  readonly scripted?: boolean;
  /** Every chunk of the reply's text goes to `onDelta`. What `onDelta` throws must end the attempt. */
  stream(request: ModelRequest, onDelta: OnDelta): Promise<ModelReply>;
}

/** What a model's server says of it. Each fact is absent when the server does not say. */
export interface ServerFacts {
  server?: "Ollama" | "llama.cpp";
  /** The context window that it runs with, in tokens. */
  window?: number;
  /** Set when a request can ask for another window, up to this one. */
  maxWindow?: number;
  takesTools?: boolean;
  takesImages?: boolean;
  thinks?: boolean;
}

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export class ModelError extends Error {
  /**
   * For an `overflow` the request is too long, and for an `output_cap` it allows too long a reply. For a `bad_call` the
   * server could not read a tool call that its model wrote. For `dropped` it leaves out a part of the request.
   */
  readonly kind: "transient" | "rate_limit" | "overflow" | "output_cap" | "bad_call" | "dropped" | "permanent";
  /** The provider may have done the work, and so may charge for it. */
  readonly billable: boolean;
  readonly retryAfterMs?: number;
  /** What the provider counted, if it said. */
  usage?: ReportedUsage;
  /** The HTTP status of the answer, or the one that an error inside a stream gave. */
  status?: number;
  /** All that the provider said, when it turned down the form of the request. Another form may pass. */
  refusal?: string;
  /** The context window, in tokens, when the error names it. */
  window?: number;
  /** For a `bad_call`: text that holds what the model wrote, by which its cost is estimated. */
  written?: string;

  constructor(kind: ModelError["kind"], message: string, billable: boolean, retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.billable = billable;
    this.retryAfterMs = retryAfterMs;
  }
}
