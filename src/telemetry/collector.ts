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

interface Ending {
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
type CountRejected = (answer: Uint8Array) => number;

/** Gives the cause when the data was given up. All its tries share one time limit. */
type Send = (data: Uint8Array) => Promise<string | undefined>;

/** Posts OTLP. The SDK's own transport cannot be stopped while it retries, and so would hold a command open. */
export function createSender(to: Destination, { begun, over }: Ending, countRejected: CountRejected): Send {
  const { url, isJson, isGzipped, timeoutMs } = to;
  const pems = Object.entries(to.tls).flatMap(([name, path]) => (path ? [[name, readFileSync(path)]] : []));
  const client = url.protocol === "https:" ? https : http;
  const agent = new client.Agent({ keepAlive: true, ...Object.fromEntries(pems) });
  over.addEventListener("abort", () => agent.destroy());

  function post(body: Uint8Array, signal: AbortSignal): Promise<[IncomingMessage, Buffer]> {
    const headers = {
      "user-agent": `${manifest.name}/${manifest.version}`,
      ...to.headers,
      "content-type": isJson ? "application/json" : "application/x-protobuf",
      ...(isGzipped && { "content-encoding": "gzip" }),
    };
    return new Promise((resolve, reject) => {
      const request = client.request(url, { method: "POST", headers, agent, signal });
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

  async function tryOnce(body: Uint8Array, timeout: AbortSignal): Promise<Refusal | undefined> {
    try {
      over.throwIfAborted();
      const [{ statusCode = 0, headers }, answer] = await post(body, timeout);
      if (statusCode < 300) {
        // What was partly taken must not be sent again.
        const rejected = countRejected(answer);
        return rejected > 0 ? { cause: `it rejected ${rejected}` } : undefined;
      }
      const isRetryable = RETRYABLE_STATUSES.includes(statusCode);
      return { cause: `HTTP ${statusCode}`, isRetryable, waitMs: readRetryAfter(headers) };
    } catch (error) {
      if (timeout.aborted || over.aborted) return { cause: "no answer in time" };
      const { code = "no answer" } = error as NodeJS.ErrnoException;
      return { cause: code, isRetryable: !code.startsWith("ERR_") };
    }
  }

  return async (data) => {
    const body = isGzipped ? await promisify(gzip)(data) : data;
    const timeout = AbortSignal.timeout(timeoutMs);
    const deadline = Date.now() + timeoutMs;
    for (let tries = 1; ; tries++) {
      const refusal = await tryOnce(body, timeout);
      if (!refusal) return undefined;
      const waitMs = refusal.waitMs ?? backoffMs(tries);
      if (!refusal.isRetryable || begun.aborted || tries === MAX_TRIES || Date.now() + waitMs > deadline) {
        return refusal.cause;
      }
      // An end that cuts the pause short still gets one last try.
      await pause(waitMs, begun).catch(() => {});
    }
  };
}
