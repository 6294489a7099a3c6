import { setTimeout as sleep } from "node:timers/promises";
import { SocketModeClient } from "@slack/socket-mode";
import { createSocketDispatcher } from "../../../net/web-sockets.ts";
import { readVariable } from "../channel.ts";
import { explainError, getClientOptions, SILENT, type SlackContext } from "./client.ts";

const FIRST_WAIT_MS = 250;
const MAX_WAIT_MS = 60_000;
/** A connection that ends sooner than this counts as a failure, so that Slack is not asked again and again. */
const STEADY_MS = 5000;
/** How long Slack waits for an acknowledgement. */
const ACK_MS = 3000;

export interface SocketOptions {
  getContext(): SlackContext;
  /** Gives what the acknowledgement carries. If it throws there is none, and Slack sends an event again. */
  receive(payload: unknown): Promise<object | undefined>;
  onConnected(): void;
  onFailure(error: Error): void;
  signal: AbortSignal;
}

interface Envelope {
  body: unknown;
  ack(response?: object): Promise<void>;
}

/** Resolves when a connection that was made has ended. */
async function connect({ getContext, receive, onConnected, signal }: SocketOptions): Promise<void> {
  const context = getContext();
  const { catalog } = context.project;
  const appToken = readVariable(context, context.settings.app_token_env ?? "");
  const dispatcher = createSocketDispatcher(catalog.env, catalog.project.value.network?.allow_private ?? []);
  const clientOptions = getClientOptions(context, signal);
  // The SDK's own reconnection gives up on a network error, with a rejection that nothing can catch.
  const client = new SocketModeClient({
    appToken,
    clientOptions,
    dispatcher,
    logger: SILENT,
    autoReconnectEnabled: false,
  });
  const ended = new Promise((resolve) => client.once("disconnected", resolve));
  const unanswered = new Set<Promise<void>>();
  client.on("slack_event", ({ body, ack }: Envelope) => {
    const answered: Promise<void> = receive(body)
      .then(ack)
      .catch(() => {})
      .finally(() => unanswered.delete(answered));
    unanswered.add(answered);
  });
  // An acknowledgement can only go on the socket that brought its payload.
  const finishAnswers = async (): Promise<void> => {
    while (unanswered.size > 0) await Promise.all(unanswered);
  };
  const disconnect = (): void =>
    void Promise.race([finishAnswers(), sleep(ACK_MS, undefined, { ref: false })]).then(() => client.disconnect());
  signal.addEventListener("abort", disconnect);
  try {
    await client.start();
    onConnected();
    await ended;
  } catch (error) {
    throw error ?? dispatcher.getFailure() ?? new Error("it closed the socket at once. An app can have 10 at most");
  } finally {
    signal.removeEventListener("abort", disconnect);
    await dispatcher.destroy();
  }
}

/** Keeps one socket open until the signal aborts. Slack gives each payload to one of an app's sockets. It never rejects. */
export async function keepSocketOpen(options: SocketOptions): Promise<void> {
  const { signal, onFailure } = options;
  let waitMs = 0;
  while (!signal.aborted) {
    const startedAt = performance.now();
    const failure = await connect(options).catch(explainError);
    if (failure && !signal.aborted) onFailure(failure);
    const wasSteady = !failure && performance.now() - startedAt > STEADY_MS;
    waitMs = wasSteady ? 0 : Math.min(MAX_WAIT_MS, Math.max(FIRST_WAIT_MS, waitMs * 2));
    await sleep(Math.max(waitMs, failure?.waitMs ?? 0), undefined, { signal }).catch(() => {});
  }
}
