import {
  Client,
  INTERNAL_ERROR,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import manifest from "../../../package.json" with { type: "json" };
import { unlessAborted } from "../../base/abort.ts";
import { getMessage } from "../../base/errors.ts";
import { McpFault, type McpLink } from "./link.ts";
import { StdioLink } from "./stdio.ts";

/** The JSON-RPC errors that say that a request was not understood, and so not acted on. */
const REFUSED_UNREAD = [-32700, -32600, -32601, -32602];

/** A time limit, with the setting that raises it. */
export interface Patience {
  setting: string;
  secs: number;
  /** What runs out of it is worth another try. */
  isRetryable?: boolean;
}

/** What a status means is as for an HTTP action. */
function classifyStatus({ status, data }: SdkHttpError, link: McpLink): McpFault {
  // The protocol says 404 for a session that is gone, and servers built on its examples say 400.
  const isStale = link.sessionId !== undefined && (status === 404 || status === 400);
  return new McpFault(`answered HTTP ${status}${data.text ? `: ${data.text}` : ""}`, {
    isStale,
    isAnswer: !isStale,
    isLost: status >= 500,
    isRetryable: isStale || status === 429 || status >= 500,
    hadNoEffect: status < 500,
    unauthorized: status === 401 || undefined,
  });
}

export type Exchange<T> = (client: Client, options: RequestOptions) => Promise<T>;

function tooSlow({ secs, setting, isRetryable }: Patience): McpFault {
  return new McpFault(`gave no answer in ${secs} s (${setting})`, { isLost: true, isRetryable });
}

/** Whatever is not known to be an answer, or to have stayed unsent, is lost. */
function classifyError(error: unknown, link: McpLink): McpFault {
  if (error instanceof McpFault) return error;
  if (error instanceof ProtocolError) {
    if (error.data instanceof McpFault) return error.data;
    const { code, message } = error;
    const traits = { isAnswer: true, isLost: code === INTERNAL_ERROR, hadNoEffect: REFUSED_UNREAD.includes(code) };
    return new McpFault(`answered with error ${code}: ${message}`, traits);
  }
  if (error instanceof SdkHttpError) return classifyStatus(error, link);
  if (error instanceof SdkError && error.cause) return classifyError(error.cause, link);
  if (error instanceof SdkError && error.code === SdkErrorCode.UnsupportedResultType) {
    return new McpFault("asked for input or a later call, which Dept does not give a server", { isAnswer: true });
  }
  // The parser's own message quotes a piece of the text, which may be half of a secret.
  if (error instanceof SyntaxError) return new McpFault("gave an answer that is not JSON", { isLost: true });
  const isMalformed = error instanceof SdkError && error.code === SdkErrorCode.InvalidResult;
  const traits = { isLost: true, isRetryable: !isMalformed };
  return link.fault ?? new McpFault(`gave no answer that can be read: ${getMessage(error)}`, traits);
}

const isNotUnderstood = (error: unknown): boolean =>
  error instanceof ProtocolError
    ? !(error.data instanceof McpFault)
    : error instanceof SdkHttpError && error.status === 400;

/** One process or session, from its handshake to its end. It offers the server no sampling, roots or elicitation. */
export class Connection {
  readonly #makeLink: () => McpLink;
  readonly #ready: Promise<Client>;
  #link: McpLink;
  #ending?: Promise<void>;
  /** It has shaken hands, and has shown no fault since. */
  #isSound = false;

  constructor(makeLink: () => McpLink, patience: Patience) {
    this.#makeLink = makeLink;
    this.#link = makeLink();
    const greet = (options: RequestOptions): Promise<Client> =>
      this.#link instanceof StdioLink ? this.#greetProgram(options) : this.#greetSession(options);
    this.#ready = this.#within(patience, greet).catch((fault: McpFault) => {
      // A program that did not start would only do the same again.
      const isRetryable = fault.traits.isRetryable && !(this.#link instanceof StdioLink);
      const { waitMs, unauthorized, signIn } = fault.traits;
      throw new McpFault(fault.message, { hadNoEffect: true, isRetryable, waitMs, unauthorized, signIn });
    });
    this.#ready.catch(() => {});
  }

  get isSound(): boolean {
    return this.#isSound && !this.#link.fault;
  }

  /** Its link closed with no request to notice it. */
  get hasClosed(): boolean {
    return this.#link.fault !== undefined && this.#isSound;
  }

  async #handshake(mode: "legacy" | "auto", options: RequestOptions): Promise<Client> {
    // A server that ignores the first greeting must leave time for the second.
    const probe = this.#link instanceof StdioLink ? {} : { timeoutMs: (options.timeout ?? 0) / 3 };
    const client = new Client(
      { name: "dept", version: manifest.version },
      { versionNegotiation: { mode, probe }, inputRequired: { autoFulfill: false } },
    );
    await client.connect(this.#link, options);
    this.#isSound = true;
    return client;
  }

  /** Greets it in the other way, on a new process or session. */
  async #startOver(mode: "legacy" | "auto", options: RequestOptions, error: unknown): Promise<Client> {
    await this.#link.end();
    if (this.#ending || options.signal?.aborted) throw error;
    this.#link = this.#makeLink();
    return this.#handshake(mode, options);
  }

  /** A program is greeted in the older way first, since some exit or stay silent on any other first request. */
  #greetProgram(options: RequestOptions): Promise<Client> {
    return this.#handshake("legacy", options).catch((error) =>
      error instanceof ProtocolError ? this.#startOver("auto", options, error) : Promise.reject(error),
    );
  }

  /** Older servers and their gateways fail in every way at `server/discover`, and the SDK goes on after only some. */
  #greetSession(options: RequestOptions): Promise<Client> {
    return this.#handshake("auto", options).catch((error) => {
      const { isAnswer, isLost, waitMs, unauthorized } = classifyError(error, this.#link).traits;
      if (!(isAnswer || isLost) || waitMs !== undefined || unauthorized) throw error;
      // A server that knows no `initialize` is a newer one after all, and the first failure was the real one.
      return this.#startOver("legacy", options, error).catch((later) =>
        Promise.reject(isNotUnderstood(later) ? error : later),
      );
    });
  }

  /** One clock for all the requests of `work`, which no news of progress sets back. */
  async #within<T>(
    patience: Patience,
    work: (options: RequestOptions) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const controller = new AbortController();
    const timeout = patience.secs * 1000;
    const timer = setTimeout(() => controller.abort(tooSlow(patience)), timeout);
    const cancel = (): void => controller.abort(new Error("The call was canceled."));
    signal?.addEventListener("abort", cancel);
    try {
      return await unlessAborted(work({ signal: controller.signal, timeout: timeout + 1000 }), controller.signal);
    } catch (error) {
      signal?.throwIfAborted();
      const { message, traits } = classifyError(error, this.#link);
      if (traits.isAnswer && this.#isSound) throw new McpFault(message, traits);
      this.#isSound = false;
      const stderr = this.#link.stderr?.();
      throw new McpFault(stderr ? `${message}. Its stderr ends: ${stderr}` : message, traits);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Throws a Fault, or the signal's reason. */
  async ask<T>(patience: Patience, signal: AbortSignal, work: Exchange<T>): Promise<T> {
    const client = await unlessAborted(this.#ready, signal);
    signal.throwIfAborted();
    return this.#within(patience, (options) => work(client, options), signal);
  }

  end(): Promise<void> {
    this.#ending ??= this.#link.end();
    return this.#ending;
  }
}
