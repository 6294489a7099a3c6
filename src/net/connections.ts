import { Agent, buildConnector, type Dispatcher } from "undici";
import { unlessAborted } from "../base/abort.ts";
import { tolerateContinue } from "./interim.ts";

const unconnected = new WeakSet<object>();

/** True for an error from before a connection existed, which proves that nothing was sent. */
export function neverConnected(error: unknown): boolean {
  return unconnected.has(error as object) || (error instanceof Error && neverConnected(error.cause));
}

/** A pool of HTTP/1.1 connections that follows no redirect, and whose errors `neverConnected` can tell apart. */
export function createAgent(options: Agent.Options, connection: buildConnector.BuildOptions = {}): Agent {
  const connect = buildConnector({ ...connection, allowH2: false });
  return new Agent({
    ...options,
    connect: (target, callback) =>
      connect(target, (...result) => {
        if (result[0]) unconnected.add(result[0]);
        else tolerateContinue(result[1]);
        callback(...result);
      }),
  });
}

/**
 * `onSend` is called just before the first byte is written, so a failure before it proves that nothing was sent.
 * undici checks a signal only once it is connected, so the wait for a connection is ended here.
 */
export function sendRequest(
  agent: Dispatcher,
  request: Dispatcher.RequestOptions,
  signal: AbortSignal,
  onSend: () => void,
): Promise<Dispatcher.ResponseData> {
  const watched = agent.compose((dispatch) => (options, handler) => {
    const start = handler.onRequestStart?.bind(handler);
    handler.onRequestStart = (controller, context) => {
      onSend();
      start?.(controller, context);
    };
    return dispatch(options, handler);
  });
  return unlessAborted(watched.request({ ...request, signal }), signal);
}
