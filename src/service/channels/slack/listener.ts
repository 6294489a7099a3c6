import { DeptError, refuse } from "../../../base/errors.ts";
import { parseIfJson } from "../../../base/exact-numbers.ts";
import { isRecord } from "../../../base/input-limits.ts";
import type { SlackSettings } from "../../../definitions/schemas/channels.ts";
import { decodeSecrets, readSignedBody, SCHEMES } from "../../triggers/signatures/verify.ts";
import type { SlackHost } from "./host.ts";
import type { SlackReceiver } from "./receiver.ts";

/** An event is JSON, and a click is a form with JSON in one field. */
function parseBody(bytes: Uint8Array): unknown {
  const text = new TextDecoder().decode(bytes);
  if (text.trimStart().startsWith("{")) return parseIfJson(text);
  const form = new URLSearchParams(text);
  return form.has("payload") ? parseIfJson(form.get("payload") ?? "") : Object.fromEntries(form);
}

/** Both ways in from Slack. The SDKs are loaded only in a project that has a Slack channel. */
export class SlackListener {
  readonly #host: SlackHost;
  /** By channel. `terms` has all that the socket was opened with. */
  readonly #sockets = new Map<string, { terms: string; closing: AbortController; closed: Promise<void> }>();
  #receiver?: Promise<SlackReceiver>;

  constructor(host: SlackHost) {
    this.#host = host;
  }

  #listChannels(): Map<string, SlackSettings> {
    const channels = Object.entries(this.#host.worker.project.catalog.project.value.channels ?? {});
    return new Map(channels.flatMap(([name, settings]) => (settings.type === "slack" ? [[name, settings]] : [])));
  }

  #loadReceiver(): Promise<SlackReceiver> {
    this.#receiver ??= import("./receiver.ts").then(({ SlackReceiver }) => new SlackReceiver(this.#host));
    return this.#receiver;
  }

  /** `onTried` hears that a connection has been made, or could not be. */
  async #keepOpen(channel: string, signal: AbortSignal, onTried: () => void): Promise<void> {
    const { log } = this.#host;
    const [receiver, { keepSocketOpen }] = await Promise.all([this.#loadReceiver(), import("./socket.ts")]);
    await keepSocketOpen({
      getContext: () => receiver.getContext(channel),
      receive: (payload) => receiver.receive(channel, payload),
      onConnected() {
        log.info({ channel }, "connected to Slack");
        onTried();
      },
      onFailure({ message }) {
        log.error({ channel, error: message }, "could not connect to Slack");
        onTried();
      },
      signal,
    });
  }

  /** Opens and closes sockets, so that each channel with an app token has one, on today's terms. */
  async followSettings(): Promise<void> {
    const { worker, log } = this.#host;
    const { env, project } = worker.project.catalog;
    const wanted = new Map<string, string>();
    for (const [name, { app_token_env, api_url }] of worker.isDraining ? [] : this.#listChannels()) {
      if (app_token_env) wanted.set(name, JSON.stringify([env[app_token_env], api_url, project.value.network]));
    }
    // Before the first click, which must be answered within three seconds.
    if (this.#listChannels().size > 0) await this.#loadReceiver();
    await this.#close((name) => !wanted.has(name));
    for (const [name, terms] of wanted) {
      const earlier = this.#sockets.get(name);
      if (earlier?.terms === terms || worker.isDraining) continue;
      const closing = new AbortController();
      // A click is lost while no socket is open, so the earlier one stays until this has had its try.
      const closeEarlier = (): void => earlier?.closing.abort();
      const closed = this.#keepOpen(name, closing.signal, closeEarlier)
        .catch(({ message }) => log.error({ channel: name, error: message }, "could not connect to Slack"))
        .then(closeEarlier)
        .then(() => earlier?.closed);
      this.#sockets.set(name, { terms, closing, closed });
    }
  }

  async #close(isUnwanted: (name: string) => boolean): Promise<void> {
    const unwanted = [...this.#sockets].filter(([name]) => isUnwanted(name));
    for (const [name, { closing }] of unwanted) {
      this.#sockets.delete(name);
      closing.abort();
    }
    await Promise.all(unwanted.map(([, { closed }]) => closed));
  }

  /** From now on, Slack sends everything to the other servers' sockets. */
  stop(): Promise<void> {
    return this.#close(() => true);
  }

  /** Gives the body of the answer to a request from Slack. It throws `unauthorized` unless that is properly signed. */
  async receiveRequest(
    name: string,
    headers: Headers,
    readBody: () => Promise<Uint8Array>,
  ): Promise<object | undefined> {
    const secret_env = this.#listChannels().get(name)?.signing_secret_env;
    if (!secret_env) {
      throw new DeptError("not_found", "There is no such channel.", "Give it signing_secret_env in dept.yaml.");
    }
    const webhook = { verify: "slack", secret_env } as const;
    const keys = decodeSecrets(webhook, [this.#host.worker.project.catalog.env[secret_env]?.trim()]);
    const payload = parseBody(await readSignedBody(webhook, keys, headers, readBody));
    if (!isRecord(payload)) refuse("The body is not JSON.", "Send it as Slack does.");
    const handshake = SCHEMES.slack.answerHandshake?.(payload);
    return handshake ? handshake.body : (await this.#loadReceiver()).receive(name, payload);
  }
}
