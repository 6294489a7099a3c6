import { readFileSync } from "node:fs";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import manifest from "../../package.json" with { type: "json" };
import { pause } from "../base/abort.ts";
import { readRetryAfter } from "../net/retry-after.ts";
import { backoffMs } from "../policy/halt.ts";
import type { Destination } from "./settings.ts";

const MAX_TRIES = 5;
const MAX_ANSWER_BYTES = 64 * 1024;
const RETRYABLE_STATUSES = [429, 502, 503, 504];

export interface Ending {
  /** The process wants to end, so nothing is tried again. */
  begun: AbortSignal;
  /** It will wait no longer. */
  over: AbortSignal;
}

/** It never holds the collector's words, which might echo a header. */
interface Refusal {
  cause: string;
  isRetryable?: boolean;
  waitMs?: number;
}

/** How many items the collector's answer says that it has dropped. */
export type CountRejected = (answer: Uint8Array) => number;

/** Posts OTLP. The SDK's own transport cannot be stopped while it retries, and so would hold a command open. */
export class Collector {
  readonly #to: Destination;
  readonly #ending: Ending;
  readonly #countRejected: CountRejected;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(to: Destination, ending: Ending, countRejected: CountRejected) {
    const pems = Object.entries(to.tls).flatMap(([name, path]) => (path ? [[name, readFileSync(path)]] : []));
    this.#to = to;
    this.#ending = ending;
    this.#countRejected = countRejected;
    this.#client = to.url.protocol === "https:" ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true, ...Object.fromEntries(pems) });
    ending.over.addEventListener("abort", () => this.#agent.destroy());
  }

  #post(body: Uint8Array, signal: AbortSignal): Promise<[IncomingMessage, Buffer]> {
    const { url, headers: given, isJson, isGzipped } = this.#to;
    const headers = {
      "user-agent": `${manifest.name}/${manifest.version}`,
      ...given,
      "content-type": isJson ? "application/json" : "application/x-protobuf",
      ...(isGzipped && { "content-encoding": "gzip" }),
    };
    return new Promise((resolve, reject) => {
      const request = this.#client.request(url, { method: "POST", headers, agent: this.#agent, signal });
      request.on("response", (response) => {
        let answer = Buffer.alloc(0);
        response.on("data", (chunk: Buffer) => {
          if (answer.length < MAX_ANSWER_BYTES) answer = Buffer.concat([answer, chunk]);
        });
        response.once("close", () => resolve([response, answer]));
      });
      request.on("error", reject).end(body);
    });
  }

  async #try(body: Uint8Array, timeout: AbortSignal): Promise<Refusal | undefined> {
    const { over } = this.#ending;
    try {
      over.throwIfAborted();
      const [{ statusCode = 0, headers }, answer] = await this.#post(body, timeout);
      if (statusCode < 300) {
        // What was partly taken must not be sent again.
        const rejected = this.#countRejected(answer);
        return rejected > 0 ? { cause: `it rejected ${rejected}` } : undefined;
      }
      return {
        cause: `HTTP ${statusCode}`,
        isRetryable: RETRYABLE_STATUSES.includes(statusCode),
        waitMs: readRetryAfter(headers),
      };
    } catch (error) {
      if (timeout.aborted || over.aborted) return { cause: "no answer in time" };
      const { code = "no answer" } = error as NodeJS.ErrnoException;
      return { cause: code, isRetryable: !code.startsWith("ERR_") };
    }
  }

  /** Gives the cause when the data was given up. All its tries share one time limit. */
  async send(data: Uint8Array): Promise<string | undefined> {
    const { isGzipped, timeoutMs } = this.#to;
    const { begun } = this.#ending;
    const body = isGzipped ? await promisify(gzip)(data) : data;
    const timeout = AbortSignal.timeout(timeoutMs);
    const deadline = Date.now() + timeoutMs;
    for (let tries = 1; ; tries++) {
      const refusal = await this.#try(body, timeout);
      if (!refusal) return undefined;
      const waitMs = refusal.waitMs ?? backoffMs(tries);
      if (!refusal.isRetryable || begun.aborted || tries === MAX_TRIES || Date.now() + waitMs > deadline) {
        return refusal.cause;
      }
      // An end that cuts the pause short still gets one last try.
      await pause(waitMs, begun).catch(() => {});
    }
  }
}
