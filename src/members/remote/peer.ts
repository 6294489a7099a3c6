import type { Part } from "@a2a-js/sdk";
import { Role, SendMessageRequest } from "@a2a-js/sdk";
import { type Client, ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { A2AError, TaskNotFoundError } from "@a2a-js/sdk/errors";
import { DeptError, getMessage } from "../../base/errors.ts";
import { chooseInterface, legacyCompat } from "./card.ts";
import { type Access, guardedFetch } from "./guarded-fetch.ts";
import { LongStrings } from "./long-strings.ts";
import { PeerError } from "./peer-error.ts";

/** An agent that speaks A2A. Pass what its methods throw through `asPeerError`. */
export type Peer = Pick<
  Client,
  "sendMessage" | "sendMessageStream" | "resubscribeTask" | "getTask" | "cancelTask" | "listTasks"
>;

export interface Connected {
  peer: Peer;
  streams: boolean;
  /** It speaks 0.3. */
  isOld?: boolean;
}

export const CARD_PATH = ".well-known/agent-card.json";

/** An error that the peer gave is its answer. Any other failure may have come after the effect. */
export function asPeerError(thrown: unknown): PeerError {
  if (thrown instanceof PeerError) return thrown;
  // Only a local peer throws these.
  if (thrown instanceof DeptError) return Object.assign(new PeerError(thrown.message), { cause: thrown });
  const error = thrown instanceof Error && thrown.cause instanceof A2AError ? thrown.cause : thrown;
  if (!(error instanceof A2AError))
    return new PeerError(getMessage(error), { isOutcomeUnknown: true, isRetryable: true });
  const isGone: boolean = error instanceof TaskNotFoundError;
  const isInternal = error.reason === "INTERNAL_ERROR";
  return new PeerError(error.message, { isGone, isOutcomeUnknown: isInternal, isRetryable: isInternal });
}

/** The card as its server wrote it, in either version. */
export async function fetchCard(cardUrl: string, access: Access, signal: AbortSignal): Promise<object> {
  try {
    const response = await guardedFetch(access, signal)(cardUrl, { headers: { "a2a-version": "1.0" } });
    return (await response.json()) as object;
  } catch (thrown) {
    const { message, circumstances } = asPeerError(thrown);
    const { isRetryable, retryAfterMs, status, signIn } = circumstances;
    // The agent's own address is easily taken for its card's, and what the server says of that misleads.
    const isElsewhere = (status === 404 || status === 405) && !new URL(cardUrl).pathname.endsWith(".json");
    const cause = isElsewhere ? `HTTP ${status}.\nA card's URL usually ends in /${CARD_PATH}.` : message;
    throw new PeerError(`its card could not be read: ${cause}`, { isRetryable, retryAfterMs, status, signIn });
  }
}

/** Reads the card, and takes the interface that suits Dept best. */
export async function connect(cardUrl: string, access: Access, signal: AbortSignal): Promise<Connected> {
  const { card, chosen } = chooseInterface(await fetchCard(cardUrl, access, signal));
  const longStrings = new LongStrings();
  const options = { fetchImpl: guardedFetch(access, signal, longStrings), legacyCompat };
  const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
  const factory = new ClientFactory({ transports, clientConfig: { interceptors: [longStrings] } });
  const peer = await factory.createFromAgentCard({ ...card, supportedInterfaces: [chosen] });
  return { peer, streams: card.capabilities?.streaming === true, isOld: peer.protocolVersion === "0.3" };
}

export interface OutgoingMessage {
  messageId: string;
  parts: Part[];
  contextId?: string;
  taskId?: string;
  metadata?: object;
}

/**
 * Unless it is streamed, the answer is asked for at once, so that the task's id is known while it works. No history is
 * asked for, since that would bring the message's files back.
 */
export function buildSendRequest({ parts, ...ids }: OutgoingMessage, isStreamed: boolean): SendMessageRequest {
  const request = SendMessageRequest.fromJSON({
    message: { ...ids, role: Role.ROLE_USER },
    configuration: { returnImmediately: !isStreamed, historyLength: 0 },
  });
  request.message?.parts.push(...parts);
  return request;
}
