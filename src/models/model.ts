import type { JsonSchema } from "../definitions/schemas/common.ts";
import type { Finish, GivenFile, Part, Usage } from "../journal/events.ts";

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
  system: string;
  messages: Message[];
  tools: ToolOffer[];
  /** The tools are listed only so that the history stays valid. */
  forbidCalls?: boolean;
  maxOutputTokens: number;
  temperature?: number;
  reasoning?: "low" | "medium" | "high";
  outputSchema?: JsonSchema;
  signal: AbortSignal;
}

export interface ModelReply {
  parts: Part[];
  finish: Finish;
  usage?: Usage;
}

export type OnDelta = (type: "text" | "reasoning", chunk: string) => void;

/** One attempt at one reply. Retries, budgets and rails are the caller's. */
export interface Model {
  /** Its replies were written in advance. They cost nothing, and results say that they are scripted. */
  readonly scripted?: boolean;
  /** Every chunk of the reply's text goes to `onDelta`. What `onDelta` throws must end the attempt. */
  stream(request: ModelRequest, onDelta: OnDelta): Promise<ModelReply>;
}

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export class ModelError extends Error {
  /** For an `overflow` the request is too long, and for an `output_cap` it allows too long a reply. */
  readonly kind: "transient" | "rate_limit" | "overflow" | "output_cap" | "permanent";
  /** The provider may have done the work, and so may charge for it. */
  readonly billable: boolean;
  readonly retryAfterMs?: number;
  /** What the provider counted, if it said. */
  usage?: Usage;

  constructor(kind: ModelError["kind"], message: string, billable: boolean, retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.billable = billable;
    this.retryAfterMs = retryAfterMs;
  }
}
