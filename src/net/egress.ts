import type { Dispatcher } from "undici";
import { getMessage } from "../base/errors.ts";
import { allowPrivateRemedy, coversHost, findAddressRefusal } from "../base/hosts.ts";
import { explainHowToSetKeys, getSlotLabel } from "../definitions/compile/slots.ts";
import type { CredentialSlot } from "../definitions/schemas/common.ts";
import type { Pools } from "./pools.ts";
import { Refusal } from "./refusal.ts";
import type { Secrets } from "./secrets.ts";

export interface Outgoing {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
}

export interface StreamOptions {
  slot?: CredentialSlot;
  /** A reused connection can fail in a way that looks like a lost answer, so a write gets a new one. */
  isWrite: boolean;
  signal: AbortSignal;
}

export interface SendOptions extends StreamOptions {
  timeoutMs: number;
  maxBytes: number;
}

type Answered<Body> = { answered: true; status: number; headers: Dispatcher.ResponseData["headers"]; body: Body };
type Unanswered = { answered: false; sent: boolean; refused?: boolean; error: string };

export type Opened = Answered<Dispatcher.ResponseData["body"]>;
export type HttpResult = (Answered<string> & { cut?: string }) | Unanswered;

function buildCredentialHeader(slot: CredentialSlot, url: URL, secrets: Secrets): [string, string] {
  if (!coversHost(slot.allowed_hosts ?? [], url))
    throw new Refusal(`The slot "${slot.ref}" does not cover ${url.host}.`);
  const secret = secrets.getForSlot(slot);
  const label = getSlotLabel(slot);
  if (!secret) throw new Refusal(`${label} is not set. ${explainHowToSetKeys([label])}`);
  if (/[^\x20-\x7e]/.test(secret)) throw new Refusal(`${label} holds characters that a header cannot carry.`);
  if (slot.header_name) return [slot.header_name.toLowerCase(), secret];
  if (slot.auth_scheme === "basic") return ["authorization", `Basic ${Buffer.from(secret).toString("base64")}`];
  return ["authorization", slot.auth_scheme === "raw" ? secret : `Bearer ${secret}`];
}

/** The only way out for tools, rails and remote agents. It checks the address, adds the credential and follows no redirect. */
export class Egress {
  readonly #allowPrivate: readonly string[];
  readonly #secrets: Secrets;
  readonly #pools: Pools;
  readonly #isClosed: boolean;

  constructor(allowPrivate: readonly string[], secrets: Secrets, pools: Pools, isClosed = false) {
    this.#isClosed = isClosed;
    this.#pools = pools;
    this.#allowPrivate = allowPrivate;
    this.#secrets = secrets;
  }

  /** Gives a response whose body is still to be read, and is not yet masked. The signal ends that too. */
  async open(request: Outgoing, { slot, isWrite, signal }: StreamOptions): Promise<Opened | Unanswered> {
    const url = new URL(request.url);
    const { ACCEPTED_ENCODINGS } = await import("./response-text.ts");
    const isGuarded = !coversHost(this.#allowPrivate, url);
    let sent = false;
    try {
      signal.throwIfAborted();
      if (this.#isClosed) throw new Refusal("A test sends no request.");
      const refusal = findAddressRefusal(url, this.#allowPrivate);
      if (refusal) throw new Refusal(`${refusal} ${allowPrivateRemedy(url.host)}`);
      const credential = slot ? [buildCredentialHeader(slot, url, this.#secrets)] : [];
      const defaults = { "user-agent": "dept-agents", "accept-encoding": ACCEPTED_ENCODINGS };
      const outgoing = {
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method,
        headers: { ...defaults, ...request.headers, ...Object.fromEntries(credential) },
        body: request.body,
      };
      const onSend = (): void => {
        sent = true;
      };
      const response = await this.#pools.send(outgoing, { isGuarded, isWrite, signal, onSend });
      return { answered: true, status: response.statusCode, headers: response.headers, body: response.body };
    } catch (error) {
      const refused = error instanceof Refusal;
      return { answered: false, sent, refused, error: getMessage(error) || String((error as { code?: string }).code) };
    }
  }

  /** Failures are values. An abort is one too: look at the signal to tell it apart. */
  async send(request: Outgoing, { timeoutMs, maxBytes, signal, ...options }: SendOptions): Promise<HttpResult> {
    const controller = new AbortController();
    const abort = (): void => controller.abort(new Error("it was canceled"));
    const [{ readResponse }] = await Promise.all([import("./response-text.ts"), import("./connections.ts")]);
    if (signal.aborted) abort();
    const timer = setTimeout(() => controller.abort(new Error(`no answer came in ${timeoutMs / 1000} s`)), timeoutMs);
    signal.addEventListener("abort", abort);
    try {
      const response = await this.open(request, { ...options, signal: controller.signal });
      if (!response.answered) return response;
      const { text, cut } = await readResponse(response.body, response.headers, maxBytes);
      // A cut may fall inside a secret, whose start is then left out too.
      const body = cut ? this.#secrets.maskSoFar(text).safe : this.#secrets.mask(text);
      return { ...response, body, cut };
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }
}
